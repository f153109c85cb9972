"""Sensor corrections, and activation ranges for INT8."""

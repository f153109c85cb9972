"""Activation ranges for INT8."""

from sigedge.calibration.ranges.activations import Method, activation_ranges

__all__ = ["Method", "activation_ranges"]

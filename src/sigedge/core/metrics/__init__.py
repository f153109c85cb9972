"""Scores and timers."""

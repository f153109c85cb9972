"""Corrections and noise profiles of sensors."""

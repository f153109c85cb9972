"""Sigmoid-LMS: a fixed two-sided filter for spectra."""

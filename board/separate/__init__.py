"""Separation and deconvolution of one channel."""

"""Runners of the denoising models."""

"""Seeded NumPy simulators of signals and sensor noise."""

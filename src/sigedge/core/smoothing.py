"""Smoothing without SciPy, whose import would double a short run's time."""

import numpy as np

from sigedge.core.arrays import Array


def moving_mean(rows: Array, samples: int) -> Array:
    """The mean of an odd number of `samples` around each along the last axis, mirrored at the ends."""
    extended = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(samples // 2 + 1, samples // 2)], "symmetric")
    sums = np.cumsum(extended, axis=-1, dtype=np.float64)
    return (sums[..., samples:] - sums[..., :-samples]) / samples

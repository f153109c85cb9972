"""Smoothing without SciPy, whose import would double a short run's time."""

import numpy as np

from sigedge.core.arrays import Array


def moving_mean(rows: Array, samples: int) -> Array:
    """The mean of an odd number of `samples` around each along the last axis, mirrored at the ends."""
    length, sums = rows.shape[-1], rows.astype(np.result_type(rows, np.float32), copy=False)
    sums = np.pad(sums, [(0, 0)] * (rows.ndim - 1) + [(samples // 2, samples // 2)], "symmetric")
    # Sums of 2, 4, 8... samples add up to any count. Unlike a running sum they vectorise, and do not drift.
    total, width = sums[..., :length].copy(), 1
    while 2 * width <= samples:
        sums, width = sums[..., :-width] + sums[..., width:], 2 * width
        if samples & width:
            total += sums[..., samples % width :][..., :length]
    total /= samples
    return total

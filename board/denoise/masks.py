"""The frequency responses of the denoisers' bands."""

from collections.abc import Sequence

import numpy as np

from sigedge.core.arrays import Array


def pass_band(cycles: Array, edge: float) -> Array:
    """A low-pass response that is 1/2 at `edge`: flat enough to keep curvature, smooth enough not to ring."""
    return np.exp2(-np.minimum((cycles / edge) ** 4, 100))


def band_masks(cycles: Array, falling_edges: Sequence[float]) -> Array:
    """[edges, cycles]. With the pass band of the last edge, they add up to 1."""
    masks = -np.diff([np.ones(cycles.size), *(pass_band(cycles, edge) for edge in falling_edges)], axis=0)
    return np.where(masks > 1e-20, masks, 0)  # denormal numbers would slow every product

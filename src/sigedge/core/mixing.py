"""The separator's model of a mixture: each source passes a short filter, and the results add up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.core.arrays import Array

TAPS = {1: (7,), 2: (5, 5)}  # by the number of axes


def remix(sources: Array, filters: Array) -> Array:
    """[n, sources, *shape] and [n, sources, *taps] to [n, *shape]: "same" convolutions, summed.

    An image has black around it. A signal holds its first and last value, so that an offset stays an offset.
    """
    shape, taps = sources.shape[2:], filters.shape[2:]
    margins = [(0, 0), (0, 0), *((one // 2, one // 2) for one in taps)]
    padded = np.pad(sources, margins, "edge" if len(shape) == 1 else "constant")
    shifted = sliding_window_view(padded, shape, axis=tuple(range(2, sources.ndim)))
    tap_axes = "ab"[: len(taps)]
    flipped = np.flip(filters, tuple(range(2, filters.ndim)))
    return np.einsum(f"nk{tap_axes}...,nk{tap_axes}->n...", shifted, flipped)


def identity_filter(axes: int) -> Array:
    taps = np.zeros(TAPS[axes])
    taps.flat[taps.size // 2] = 1
    return taps

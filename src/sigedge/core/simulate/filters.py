"""Short blurs for images and signals, and the mixture that they make of several sources."""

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


def plain_filters(axes: int) -> Array:
    """Moving averages, [count, *taps]. For images, the nine lines, bands and box of Kong et al. (2019)."""
    if axes == 1:
        distance = np.abs(np.arange(TAPS[1][0]) - TAPS[1][0] // 2)
        return np.array([(distance <= reach) / (2 * reach + 1) for reach in range(distance[0] + 1)])
    down, across = np.indices(TAPS[2]) - 2
    distances = np.abs([down, across, down - across, down + across])
    return np.concatenate([(distances == 0) / 5, (distances <= 1) / 15, np.ones((1, 5, 5)) / 25])


def random_filters(rng: np.random.Generator, count: int, axes: int) -> Array:
    """[count, *taps], from smooth to spiky and from narrow to wide: symmetric, and of unit sum."""
    taps = TAPS[axes]
    squared_radius = np.sum((np.indices(taps) - taps[0] // 2) ** 2, axis=0).ravel()
    evenness = np.exp(rng.uniform(np.log(0.25), np.log(5), (count, 1)))
    narrowness = rng.random((count, 1)) ** 2 * (rng.random((count, 1)) < (0.3 if axes == 2 else 0.9))
    drawn = rng.gamma(evenness, size=(count, squared_radius.size)) * np.exp(-narrowness * squared_radius)
    drawn = drawn + drawn[:, ::-1]
    return (drawn / drawn.sum(axis=1, keepdims=True)).reshape(count, *taps)


def identity_filter(axes: int) -> Array:
    taps = np.zeros(TAPS[axes])
    taps.flat[taps.size // 2] = 1
    return taps

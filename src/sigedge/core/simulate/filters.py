"""Short blurs for simulated mixtures of images and signals."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.mixing import TAPS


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

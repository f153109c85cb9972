"""What an analyst reads off a peak, and how much a denoiser changes it."""

from typing import NamedTuple

import numpy as np

from sigedge.core.arrays import Array


class Peaks(NamedTuple):
    """Each field is [rows]."""

    height: Array
    area: Array  # in points
    position: Array  # in points
    width: Array  # in points, at half the height


def measure_peaks(rows: Array) -> Peaks:
    """The tallest peak of each of [rows, points], over a baseline of zero."""
    index, top = np.arange(len(rows)), rows.argmax(axis=1)
    height = rows[index, top]
    places, above_half = np.arange(rows.shape[1]), rows - height[:, None] / 2

    def crossing(outside: Array, inward: int) -> Array:
        below, above = above_half[index, outside], above_half[index, np.clip(outside + inward, 0, places[-1])]
        return outside + inward * np.clip(-below / np.where(above > below, above - below, np.inf), 0, 1)

    low = above_half <= 0
    left = crossing(np.where(low & (places < top[:, None]), places, 0).max(axis=1), 1)
    right = crossing(np.where(low & (places > top[:, None]), places, places[-1]).min(axis=1), -1)
    return Peaks(height, rows.sum(axis=1), (left + right) / 2, right - left)


def peak_errors(clean: Array, estimates: Array) -> dict[str, Array]:
    """[rows] of errors in each reading: as shares of the truth, and for position of the width."""
    true, found = measure_peaks(clean), measure_peaks(estimates)
    return {
        "height": found.height / true.height - 1,
        "area": found.area / true.area - 1,
        "position": (found.position - true.position) / true.width,
        "width": found.width / true.width - 1,
    }

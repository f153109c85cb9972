"""Sorts the segments of scans by liveliness, so that echoes and the noise between them are predicted apart."""

import numpy as np

from sigedge.board.codec.kernel import kernel
from sigedge.core.arrays import Array

SEGMENT = 32  # samples
MAX_CLASSES = 8
_SAMPLES_TO_A_CLASS = 16384  # fewer would not repay its weights


def classify(values: Array, bound: int) -> tuple[Array, int, Array]:
    """Of int32 [scans, samples]: each segment's class, the number of classes, and each segment's liveliness."""
    liveliness = _liveliness(values, 0.3 + bound / 2)
    if values.size < _SAMPLES_TO_A_CLASS:
        return np.zeros(liveliness.shape, np.int32), 1, liveliness
    octaves = np.log2(liveliness)
    ranked = np.sort(octaves, axis=None)
    quiet, loud = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 200]
    count = (
        int(min(values.size // _SAMPLES_TO_A_CLASS, max(1.5 * (loud - quiet - 1.5), 0), MAX_CLASSES - 1)) + 1
    )
    classes = np.clip((octaves - quiet) * (count / (loud - quiet + 1e-3)), 0, count - 1)
    return classes.astype(np.int32), count, liveliness


@kernel
def _liveliness(values: Array, floor: float) -> Array:
    """The mean step between neighbouring samples in each segment, plus `floor`."""
    scans, samples = values.shape
    means = np.empty((scans, -(-samples // SEGMENT)), np.float32)
    for scan in range(scans):
        for segment in range(means.shape[1]):
            part, total = values[scan, segment * SEGMENT : (segment + 1) * SEGMENT + 1], 0
            for index in range(len(part) - 1):
                total += abs(part[index + 1] - part[index])
            means[scan, segment] = total / len(part) + floor
    return means

"""Sorts the segments of scans into classes, so that echoes and the noise between them are predicted apart."""

from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.primitives.kernel import kernel
from sigedge.core.arrays import Array

SEGMENT = 32  # samples
MAX_CLASSES = 8
_SAMPLES_TO_A_CLASS = 16384  # fewer would not repay its weights


@dataclass(frozen=True)
class Classes:
    of_segments: Array  # int32 [scans, segments]
    liveliness: Array  # float32 [scans, segments]
    predicted: range  # the classes that need weights


def classify(values: Array, bound: int) -> Classes:
    """Of int32 [scans, samples], by liveliness.

    Segments that stay within `bound` of 0 cost nothing without a predictor, while one that is fed its own
    rounded output can ring. If they are common they get class 0.
    """
    liveliness = np.empty((len(values), -(-values.shape[1] // SEGMENT)), np.float32)
    silent = np.empty(liveliness.shape, bool)
    _survey(values, bound, liveliness, silent)
    first = int(np.count_nonzero(silent) > silent.size // 10)
    if values.size < _SAMPLES_TO_A_CLASS:
        return Classes((~silent * first).astype(np.int32), liveliness, range(first, first + 1))
    octaves = np.log2(liveliness)
    ranked = np.sort(octaves.ravel()[:: octaves.size // 2048 | 1])
    quiet, loud = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 200]
    # Steady noise alone spreads over an octave and a half.
    worthwhile = max(1.5 * (loud - quiet - 1.5), 0)
    count = int(min(values.size // _SAMPLES_TO_A_CLASS, worthwhile, MAX_CLASSES - 1 - first)) + 1
    classes = np.clip((octaves - quiet) * (count / (loud - quiet + 1e-3)), 0, count - 1).astype(np.int32)
    return Classes((classes + 1) * ~silent if first else classes, liveliness, range(first, first + count))


@kernel
def _survey(values: Array, bound: int, liveliness: Array, silent: Array) -> None:
    """For each segment, the mean step between its samples over a floor, and whether it is silent."""
    for scan in range(len(values)):
        for segment in range(liveliness.shape[1]):
            part = values[scan, segment * SEGMENT : (segment + 1) * SEGMENT + 1]
            total, largest = 0, abs(part[-1])
            for index in range(len(part) - 1):
                total += abs(part[index + 1] - part[index])
                largest = max(largest, abs(part[index]))
            liveliness[scan, segment] = total / len(part) + 0.3 + bound / 2
            silent[scan, segment] = largest <= bound

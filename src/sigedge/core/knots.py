"""The times of many frames as a few knots, between which time runs evenly.

Knots are float64 [knots, 2]: rising frame numbers, and their times in seconds.
"""

import numpy as np
from numpy.typing import ArrayLike

from sigedge.core.arrays import Array

_ROUNDS_WITHOUT_HALVING = 8


def knots_of(times_s: Array) -> Array:
    """A knot for each frame."""
    return np.column_stack([np.arange(len(times_s)), times_s])


def times_at(knots: Array, frames: ArrayLike) -> Array:
    return np.interp(np.asarray(frames, np.float64), knots[:, 0], knots[:, 1])


def knots_between(knots: Array, first: float, last: float) -> Array:
    """The knots that give the same times from frame `first` to frame `last`, and begin and end there."""
    inner = knots[np.searchsorted(knots[:, 0], first, "right") : np.searchsorted(knots[:, 0], last)]
    ends = np.column_stack([(first, last), times_at(knots, (first, last))])
    return np.concatenate([ends[:1], inner, ends[1:]]) if last > first else ends[:1]


def thinned(knots: Array, tolerance_s: float) -> Array:
    """Few of the knots, which give the times of all within the tolerance (Douglas-Peucker)."""
    kept, rounds = np.unique([0, len(knots) - 1]), 0
    while len(kept) < len(knots):
        errors_s = np.abs(times_at(knots[kept], knots[:, 0]) - knots[:, 1])
        worst_s = np.maximum.reduceat(errors_s, kept)
        if not (is_off := worst_s > tolerance_s).any():
            break
        spans = np.repeat(np.arange(len(kept)), np.diff(kept, append=len(knots)))
        added = np.flatnonzero(is_off[spans] & (errors_s == worst_s[spans]))
        # A staircase would otherwise take a round for each step.
        if (rounds := rounds + 1) > _ROUNDS_WITHOUT_HALVING:
            added = np.union1d(added, ((kept[:-1] + kept[1:]) // 2)[is_off[:-1]])
        kept = np.union1d(kept, added)
    return knots[kept]


def is_even(knots: Array, rate_hz: float | None, tolerance_s: float) -> bool:
    """Whether the first time and the rate give all times. Without a rate, whether all are the same."""
    rise = knots - knots[0]
    return bool(np.abs(rise[:, 1] - (rise[:, 0] / rate_hz if rate_hz else 0)).max() <= tolerance_s)

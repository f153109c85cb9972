"""Fits the integer predictor to a packet, by least squares on a sample of it."""

import math

import numpy as np

from sigedge.board.codec.prediction.classes import SEGMENT, classify
from sigedge.board.codec.prediction.predictor import (
    HELPERS,
    MAX_SHIFT,
    OWN_TAPS,
    TAPS,
    Prediction,
    Predictor,
    blank_rows,
    fill_open_loop,
    helping_rows,
)
from sigedge.board.codec.prediction.similarity import closest_scans
from sigedge.board.codec.primitives.kernel import kernel, summing_kernel, unsigned
from sigedge.board.codec.primitives.products import moments
from sigedge.core.arrays import Array

_MAX_WEIGHT = 2**26


class Fit:
    """For int32 [scans, samples] within ±`prediction.LIMIT`, that are to come back to within `bound`."""

    def __init__(self, values: Array, bound: int) -> None:
        self._values = values
        rows = blank_rows(*values.shape)
        fill_open_loop(values, rows, 2 * bound + 1)
        self._predictor, self._unused_rows = _fit(values, rows, bound), [rows]

    def encode(self, bound: int) -> Prediction:
        """Under the fitted bound or one near it, which may be 0 only if that one is."""
        residuals = self._values.copy()
        rows = self._unused_rows.pop() if self._unused_rows else blank_rows(*residuals.shape)
        return Prediction(
            self._predictor, bound, residuals, self._predictor.run(residuals, rows, bound, False)
        )


def _fit(values: Array, rows: Array, bound: int) -> Predictor:
    classes, backs = classify(values, bound), closest_scans(values)
    helpers, most = helping_rows(backs), 384 + values.size // (64 * len(classes.predicted))
    weights, gain = np.zeros((classes.predicted.stop, TAPS)), 1.0
    for chosen in classes.predicted:
        members = np.flatnonzero(classes.of_segments == chosen)
        seen = np.empty((min(len(members) * SEGMENT, most) // 128 * 128, TAPS + 1))
        if len(seen):
            _fill_equations(values, rows, helpers, members, classes.liveliness, seen)
            gain = max(gain, _least_squares(moments(seen), bound, weights[chosen]))
    # The more the weights cancel, the more bits they need.
    shift = min(round(math.log2(gain) / 2) + 7, MAX_SHIFT)
    stored = np.rint(np.fmin(np.fmax(weights * 2**shift, -_MAX_WEIGHT), _MAX_WEIGHT)).astype(np.int32)
    return Predictor(int(values.min()), int(values.max()), shift, stored, classes.of_segments, backs, helpers)


@kernel
def _fill_equations(
    values: Array, rows: Array, helpers: Array, members: Array, liveliness: Array, seen: Array
) -> None:
    """What each tap sees, and last what it should give, at samples spread over the member segments."""
    for index in range(len(seen)):
        scan, segment = divmod(members[index * len(members) // len(seen)], liveliness.shape[1])
        # Steps of 13 visit every place in a segment.
        place = min(segment * SEGMENT + 13 * index % SEGMENT, values.shape[1] - 1)
        scale = 1 / liveliness[scan, segment]  # else the loudest segments would outweigh their class
        for group in range(2 + HELPERS):
            row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], OWN_TAPS - 4)
            for tap in range(8):
                seen[index, 8 * group + tap] = scale * rows[unsigned(row), unsigned(place + first + tap)]
        seen[index, TAPS - 1], seen[index, TAPS] = scale, scale * values[scan, place]


@summing_kernel
def _least_squares(products: Array, bound: int, weights: Array) -> float:
    """Fill `weights` from the moments of the equations. Returns the power that they remove, as a ratio."""
    energy = products[TAPS, TAPS]
    # The decoder's rows will carry errors of their own, which large weights would amplify.
    noise = products[TAPS - 1, TAPS - 1] * bound * (bound + 1) / 4
    for tap in range(TAPS):
        # The running mean has a sixteenth of that noise, and counts in sixteenths. The constant has none.
        share = 1 if tap < TAPS - 9 else 16 if tap < TAPS - 1 else 0
        products[tap, tap] += share * noise + 1e-10 * products[tap, tap] + 0.1
    for tap in range(TAPS):  # Gaussian elimination; the matrix is positive definite, so it needs no pivoting
        pivot = products[tap, tap:]
        for row in range(tap + 1, TAPS + 1):
            factor, line = products[row, tap] / pivot[0], products[row, tap:]
            for column in range(len(line)):
                line[column] -= factor * pivot[column]
    for tap in range(TAPS - 1, -1, -1):
        rest = products[tap, TAPS]
        for other in range(tap + 1, TAPS):
            rest -= products[tap, other] * weights[other]
        weights[tap] = rest / products[tap, tap]
    return (energy + 1) / (abs(products[TAPS, TAPS]) + 1)

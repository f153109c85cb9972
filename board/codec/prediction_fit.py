"""Fits the integer predictor to a packet, by least squares on a sample of it."""

import math

import numpy as np

from sigedge.board.codec.classes import SEGMENT, classify
from sigedge.board.codec.kernel import kernel, summing_kernel
from sigedge.board.codec.prediction import (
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
from sigedge.board.codec.products import moments
from sigedge.board.codec.similarity import closest_scans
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
        seen = _equations(values, rows, helpers, classes.of_segments == chosen, classes.liveliness, most)
        if len(seen):
            weights[chosen], found_gain = _least_squares(moments(seen), bound)
            gain = max(gain, found_gain)
    # The more the weights cancel, the more bits they need.
    shift = min(round(math.log2(gain) / 2) + 7, MAX_SHIFT)
    stored = np.rint(np.fmin(np.fmax(weights * 2**shift, -_MAX_WEIGHT), _MAX_WEIGHT)).astype(np.int32)
    return Predictor(int(values.min()), int(values.max()), shift, stored, classes.of_segments, backs, helpers)


@kernel
def _equations(
    values: Array, rows: Array, helpers: Array, members: Array, liveliness: Array, most: int
) -> Array:
    """What each tap sees, and last what it should give, at samples spread over the member segments."""
    scans, segments = np.nonzero(members)
    wanted = min(len(scans) * SEGMENT, most) // 128 * 128
    seen = np.empty((wanted, TAPS + 1))
    for index in range(wanted):
        member = index * len(scans) // wanted
        scan, segment = scans[member], segments[member]
        # Steps of 13 visit every place in a segment.
        place = min(segment * SEGMENT + 13 * index % SEGMENT, values.shape[1] - 1)
        scale = 1 / liveliness[scan, segment]  # else the loudest segments would outweigh their class
        for group in range(2 + HELPERS):
            row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], OWN_TAPS - 4)
            for tap in range(8):
                seen[index, 8 * group + tap] = scale * rows[np.uint64(row), np.uint64(place + first + tap)]
        seen[index, TAPS - 1], seen[index, TAPS] = scale, scale * values[scan, place]
    return seen


@summing_kernel
def _least_squares(products: Array, bound: int) -> tuple[Array, float]:
    """The weights from the moments of `_equations`, and the power that they remove, as a ratio."""
    energy, weights = products[TAPS, TAPS], np.zeros(TAPS)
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
    return weights, (energy + 1) / (abs(products[TAPS, TAPS]) + 1)

"""Integer linear prediction of each sample from its own past and from scans like its own.

Echoes and the noise between them have different spectra, so each segment of a scan names one of a few
sets of weights. The encoder fits them by least squares; the decoder only applies them.
"""

import math
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from sigedge.board.codec.classes import MAX_CLASSES, SEGMENT, classify
from sigedge.board.codec.similarity import closest_scans
from sigedge.board.codec.kernel import kernel, summing_kernel
from sigedge.board.codec.planes import Layout, get_plane, put_plane
from sigedge.board.codec.products import moments
from sigedge.board.codec.wire import Reader, Writer, require
from sigedge.core.arrays import Array

LIMIT = 1 << 25  # of the values' magnitude, so that no sum overflows
_MAX_SHIFT = 20
_OWN_TAPS = 16
# Three other rows help, each with eight taps from four samples back to three ahead: the scan before,
# the closest of those before that, and a running mean of all, which has four fractional bits.
_HELPERS = 3
_TAPS = _OWN_TAPS + 8 * _HELPERS + 1  # the last is a constant


@dataclass(frozen=True)
class _Predictor:
    least: int
    most: int
    bound: int  # of the error; residuals count in steps of 2 * bound + 1
    shift: int  # fractional bits of the weights
    weights: Array  # int32 [classes, taps]
    classes: Array  # int32 [scans, segments]
    backs: Array  # int32 [scans]: how far back the closest scan lies; 0 for none
    helpers: Array  # the rows that `backs` and the format name

    def run(self, values: Array, rows: Array, decoding: bool) -> Array:
        """Turn `values` into residuals in place, or take them as residuals. Returns the decoded values."""
        limits = (self.least, self.most, self.bound, self.shift)
        _predict(values, rows, self.helpers, self.classes, self.weights, limits, decoding)
        return rows[1 : len(values) + 1, _OWN_TAPS : _OWN_TAPS + values.shape[1]]

    def groups(self, samples: int) -> Array:
        return np.repeat(self.classes.astype(np.uint8), SEGMENT, axis=1)[:, :samples]


class Prediction:
    """Integers [scans, samples] within ±`LIMIT`, as residuals that give them back to within `bound`."""

    def __init__(self, values: Array, bound: int) -> None:
        self._values = np.ascontiguousarray(values, np.int32)
        rows = _blank_rows(*values.shape)
        _open_loop_rows(self._values, rows, 2 * bound + 1)
        self._encode(_fit(self._values, rows, bound), rows)

    def with_bound(self, bound: int) -> "Prediction":
        """The same under a nearby bound above 0, without fitting again."""
        other = copy(self)
        other._encode(replace(self._predictor, bound=bound), _blank_rows(*self._values.shape))
        return other

    def _encode(self, predictor: _Predictor, rows: Array) -> None:
        self._predictor, self._residuals = predictor, self._values.copy()
        self.bound = predictor.bound
        self.decoded = predictor.run(self._residuals, rows, decoding=False)

    def put(self, out: Writer) -> None:
        one = self._predictor
        out.signed(one.least, one.most)
        out.count(one.bound, one.shift, len(one.weights))
        for plane in (one.weights, _differences(one.classes), one.backs[None]):
            put_plane(out, plane)
        put_plane(out, self._residuals, groups=one.groups(self._residuals.shape[1]))


def get_predicted(source: Reader, scans: int, samples: int) -> Array:
    """The `decoded` of the `Prediction` that was stored."""
    least, most = source.signed(LIMIT), source.signed(LIMIT)
    bound, shift, count = source.count(2 * LIMIT), source.count(_MAX_SHIFT, 1), source.count(MAX_CLASSES, 1)
    weights = get_plane(source, Layout(count, _TAPS))
    classes = get_plane(source, Layout(scans, -(-samples // SEGMENT))).cumsum(axis=0, dtype=np.int32)
    backs = get_plane(source, Layout(1, scans))[0]
    require(classes.min() >= 0 and classes.max() < count, "it names a predictor that it lacks")
    require(((backs >= 0) & (backs <= np.arange(scans))).all(), "it refers to a scan that it lacks")
    predictor = _Predictor(least, most, bound, shift, weights, classes, backs, _helpers(backs))
    residuals = get_plane(source, Layout(scans, samples), predictor.groups(samples))
    return predictor.run(residuals, _blank_rows(scans, samples), decoding=True)


def _differences(classes: Array) -> Array:
    changes = classes.copy()
    changes[1:] -= classes[:-1]
    return changes


def _blank_rows(scans: int, samples: int) -> Array:
    """A row of zeros, the scans, and the running mean before each; all with room for the taps."""
    return np.zeros((2 * scans + 2, _OWN_TAPS + samples + SEGMENT + 4), np.int32)


@kernel
def _helpers(backs: Array) -> Array:
    """For each scan, its helping rows among the `_blank_rows`."""
    helpers = np.empty((len(backs), _HELPERS), np.int64)
    for scan, back in enumerate(backs):
        helpers[scan, 0], helpers[scan, 2] = scan, scan + len(backs) + 1
        helpers[scan, 1] = scan + 1 - back if back else 0
    return helpers


@kernel
def _update_mean(rows: Array, scan: int) -> None:
    before = len(rows) // 2 + scan
    latest, old, new = rows[scan + 1], rows[before], rows[before + 1]
    shift = (scan > 0) + (scan > 2) + (scan > 5)
    for index in range(len(new)):
        new[index] = old[index] + (16 * latest[index] - old[index] >> shift)


@kernel
def _add_eight_taps(sums: Array, rows: Array, row: int, first: int, weights: Array, tap: int) -> None:
    # Spelt out, with unsigned indices, because only then does the compiler vectorise the loop.
    a, b, c, d = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
    e, f, g, h = weights[tap + 4], weights[tap + 5], weights[tap + 6], weights[tap + 7]
    line, u = np.uint64(row), np.uint64
    for index in range(len(sums)):
        at = u(first + index)
        total = a * rows[line, at] + b * rows[line, at + u(1)] + c * rows[line, at + u(2)]
        total += d * rows[line, at + u(3)] + e * rows[line, at + u(4)] + f * rows[line, at + u(5)]
        sums[index] += total + g * rows[line, at + u(6)] + h * rows[line, at + u(7)]


@kernel
def _predict(  # noqa: C901 - one loop for both directions, so that they cannot drift apart
    values: Array,
    rows: Array,
    helpers: Array,
    classes: Array,
    all_weights: Array,
    limits: tuple[int, int, int, int],
    decoding: bool,
) -> None:
    least, most, bound, shift = limits
    step, sums = 2 * bound + 1, np.empty(SEGMENT, np.int64)
    known = not decoding and bound == 0  # `rows` already holds what the decoder will find
    for scan in range(len(values)):
        for segment in range(classes.shape[1]):
            weights, start = all_weights[classes[scan, segment]], segment * SEGMENT
            part, own = values[scan, start : start + SEGMENT], rows[scan + 1, start:]
            for index in range(SEGMENT):
                sums[index] = weights[_TAPS - 1] + (1 << shift - 1)
            for group in range(0 if known else 2, 2 + _HELPERS):
                row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], _OWN_TAPS - 4)
                _add_eight_taps(sums, rows, row, start + first, weights, 8 * group)
            # Each sign is turned so that the side to which the guess was rounded is always the same.
            if known:
                for index in range(len(part)):
                    guess = min(max(sums[index] >> shift, least), most)
                    part[index] = (part[index] - guess) * ((sums[index] >> shift - 1 & 1) * 2 - 1)
                continue
            for index in range(len(part)):
                total = sums[index]
                for tap in range(_OWN_TAPS):
                    total += weights[tap] * own[index + tap]
                guess, sign = min(max(total >> shift, least), most), (total >> shift - 1 & 1) * 2 - 1
                if decoding:
                    steps = part[index] * sign
                else:
                    steps = 0
                    if abs(part[index] - guess) > bound:
                        steps = np.int64(np.rint((part[index] - guess) * (1 / step)))
                    part[index] = steps * sign
                own[index + _OWN_TAPS] = min(max(guess + steps * step, least), most)
        if not known:
            _update_mean(rows, scan)


@kernel
def _open_loop_rows(values: Array, rows: Array, step: int) -> None:
    """What the decoder will see, roughly: the values with an error of the right size."""
    for scan in range(len(values)):
        row, given = rows[scan + 1, _OWN_TAPS:], values[scan]
        for index in range(len(given)):
            row[index] = np.int32(np.rint(given[index] * (1 / step)) * step)
        _update_mean(rows, scan)


def _fit(values: Array, rows: Array, bound: int) -> _Predictor:
    classes, count, liveliness = classify(values, bound)
    backs = closest_scans(values)
    helpers = _helpers(backs)
    weights, gain = np.zeros((count, _TAPS)), 1.0
    for chosen in range(count):
        seen = _equations(
            values, rows, helpers, classes == chosen, liveliness, 512 + values.size // (64 * count)
        )
        if len(seen):
            weights[chosen], found_gain = _least_squares(moments(seen))
            gain = max(gain, found_gain)
    # The more the weights cancel, the more bits they need.
    shift = min(round(math.log2(gain) / 2) + 7, _MAX_SHIFT)
    stored = np.rint(weights * 2**shift).clip(-(2**26), 2**26).astype(np.int32)
    return _Predictor(int(values.min()), int(values.max()), bound, shift, stored, classes, backs, helpers)


@kernel
def _equations(
    values: Array, rows: Array, helpers: Array, members: Array, liveliness: Array, most: int
) -> Array:
    """For samples spread over the member segments, what each tap sees and what it should give: [n, taps + 1]."""
    scans, segments = np.nonzero(members)
    wanted = min(len(scans) * SEGMENT, most) // 128 * 128
    seen = np.empty((wanted, _TAPS + 1))
    for index in range(wanted):
        member = index * len(scans) // wanted
        scan, segment = scans[member], segments[member]
        # Steps of 13 visit every place in a segment. Lively segments would outweigh the rest of their class.
        place, scale = (
            min(segment * SEGMENT + 13 * index % SEGMENT, values.shape[1] - 1),
            1 / liveliness[scan, segment],
        )
        for group in range(2 + _HELPERS):
            row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], _OWN_TAPS - 4)
            for tap in range(8):
                seen[index, 8 * group + tap] = scale * rows[np.uint64(row), np.uint64(place + first + tap)]
        seen[index, _TAPS - 1], seen[index, _TAPS] = scale, scale * values[scan, place]
    return seen


@summing_kernel
def _least_squares(products: Array) -> tuple[Array, float]:
    """The weights from the moments of `_equations`, and the power that they remove, as a ratio."""
    energy, weights = products[_TAPS, _TAPS], np.zeros(_TAPS)
    for tap in range(_TAPS):
        products[tap, tap] += 1e-10 * products[tap, tap] + 0.1
    for tap in range(_TAPS):  # Gaussian elimination; the matrix is positive definite, so it needs no pivoting
        pivot = products[tap, tap:]
        for row in range(tap + 1, _TAPS + 1):
            factor, line = products[row, tap] / pivot[0], products[row, tap:]
            for column in range(len(line)):
                line[column] -= factor * pivot[column]
    for tap in range(_TAPS - 1, -1, -1):
        rest = products[tap, _TAPS]
        for other in range(tap + 1, _TAPS):
            rest -= products[tap, other] * weights[other]
        weights[tap] = rest / products[tap, tap]
    return weights, (energy + 1) / (abs(products[_TAPS, _TAPS]) + 1)

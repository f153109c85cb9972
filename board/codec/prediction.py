"""Integer linear prediction of each sample from its own past and from scans like its own.

Echoes and the noise between them have different spectra, so each segment of a scan names one of a few
sets of weights. The encoder fits them by least squares; the decoder only applies them.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from sigedge.board.codec import similarity
from sigedge.board.codec.kernel import kernel
from sigedge.board.codec.planes import Layout, get_plane, put_plane
from sigedge.board.codec.products import moments
from sigedge.board.codec.wire import Reader, Writer, require
from sigedge.core.arrays import Array

LIMIT = 1 << 25  # of the values' magnitude, so that no sum overflows
_SEGMENT = 32
_MAX_CLASSES = 8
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

    def run(self, values: Array, rows: Array, decoding: bool) -> Array:
        """Turn `values` into residuals in place, or take them as residuals. Returns the decoded values."""
        limits = (self.least, self.most, self.bound, self.shift)
        _predict(values, rows, _helpers(self.backs), self.classes, self.weights, limits, decoding)
        return rows[1 : len(values) + 1, _OWN_TAPS : _OWN_TAPS + values.shape[1]]

    def groups(self, samples: int) -> Array:
        return np.repeat(self.classes.astype(np.uint8), _SEGMENT, axis=1)[:, :samples]


class Prediction:
    """Integers [scans, samples] within ±`LIMIT`, as residuals that give them back to within `bound`."""

    def __init__(self, values: Array, bound: int) -> None:
        self._values = np.require(values, np.int32, "CW")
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
    bound, shift, count = source.count(2 * LIMIT), source.count(_MAX_SHIFT, 1), source.count(_MAX_CLASSES, 1)
    weights = get_plane(source, Layout(count, _TAPS))
    classes = get_plane(source, Layout(scans, -(-samples // _SEGMENT))).cumsum(axis=0, dtype=np.int32)
    backs = get_plane(source, Layout(1, scans))[0]
    require(classes.min() >= 0 and classes.max() < count, "it names a predictor that it lacks")
    require(((backs >= 0) & (backs <= np.arange(scans))).all(), "it refers to a scan that it lacks")
    predictor = _Predictor(least, most, bound, shift, weights, classes, backs)
    residuals = get_plane(source, Layout(scans, samples), predictor.groups(samples))
    return predictor.run(residuals, _blank_rows(scans, samples), decoding=True)


def _differences(classes: Array) -> Array:
    changes = classes.copy()
    changes[1:] -= classes[:-1]
    return changes


def _blank_rows(scans: int, samples: int) -> Array:
    """A row of zeros, the scans, and the running mean before each; all with room for the taps."""
    return np.zeros((2 * scans + 2, _OWN_TAPS + samples + _SEGMENT + 4), np.int32)


def _helpers(backs: Array) -> Array:
    """For each scan, its helping rows among the `_blank_rows`."""
    scans = np.arange(len(backs))
    return np.column_stack([scans, (scans + 1 - backs) * (backs > 0), scans + len(scans) + 1])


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
    step, sums = 2 * bound + 1, np.empty(_SEGMENT, np.int64)
    known = not decoding and bound == 0  # `rows` already holds what the decoder will find
    for scan in range(len(values)):
        for segment in range(classes.shape[1]):
            weights, start = all_weights[classes[scan, segment]], segment * _SEGMENT
            part, own = values[scan, start : start + _SEGMENT], rows[scan + 1, start:]
            for index in range(_SEGMENT):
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
                    steps = np.int64(np.rint((part[index] - guess) * (1 / step)))
                    part[index] = steps * sign
                own[index + _OWN_TAPS] = min(max(guess + steps * step, least), most)
        if not known:
            _update_mean(rows, scan)


@kernel
def _liveliness(values: Array) -> Array:
    """The mean step between neighbouring samples in each segment."""
    scans, samples = values.shape
    means = np.empty((scans, -(-samples // _SEGMENT)), np.float32)
    for scan in range(scans):
        for segment in range(means.shape[1]):
            part, total = values[scan, segment * _SEGMENT : (segment + 1) * _SEGMENT + 1], 0
            for index in range(len(part) - 1):
                total += abs(part[index + 1] - part[index])
            means[scan, segment] = total / len(part)
    return means


@kernel
def _open_loop_rows(values: Array, rows: Array, step: int) -> None:
    """What the decoder will see, roughly: the values with an error of the right size."""
    for scan in range(len(values)):
        row = rows[scan + 1, _OWN_TAPS:]
        for index in range(values.shape[1]):
            row[index] = np.rint(values[scan, index] / step) * step
        _update_mean(rows, scan)


@kernel
def _equations(
    values: Array, rows: Array, helpers: Array, scans: Array, places: Array, scales: Array
) -> Array:
    """What each tap sees at the given samples, and last the samples themselves: [n, taps + 1]."""
    seen = np.empty((len(scans), _TAPS + 1))
    for index in range(len(scans)):
        scan, place, scale = scans[index], places[index], scales[index]
        for tap in range(_OWN_TAPS):
            seen[index, tap] = scale * rows[scan + 1, place + tap]
        for helper in range(_HELPERS):
            row, first = helpers[scan, helper], place + _OWN_TAPS - 4
            for tap in range(8):
                seen[index, _OWN_TAPS + 8 * helper + tap] = scale * rows[row, first + tap]
        seen[index, _TAPS - 1], seen[index, _TAPS] = scale, scale * values[scan, place]
    return seen


def _closest_scans(values: Array) -> Array:
    scans, samples = values.shape
    if scans < 3:
        return np.zeros(scans, np.int32)
    spread = values[:: 1 + scans // 32].astype(np.float32).std(axis=0)
    # Where scans differ most, but not the transmit pulse alone.
    count = similarity.affordable_features(scans, samples)
    columns = np.sort(np.argsort(-spread)[: 2 * count : 2])
    return similarity.nearest_earlier(
        similarity.distances(values[:, columns].astype(np.float32) / np.sqrt(spread[columns] + 1))
    )


def _fit(values: Array, rows: Array, bound: int) -> _Predictor:
    scans, samples = values.shape
    liveliness = _liveliness(values) + np.float32(0.3 + bound / 2)
    loudness = np.log2(liveliness)
    ranked = np.sort(loudness, axis=None)
    quiet, loud = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 200]
    count = int(min(values.size // 16384, 1.2 * (loud - quiet), _MAX_CLASSES - 1)) + 1
    classes = np.clip((loudness - quiet) * (count / (loud - quiet + 1e-3)), 0, count - 1).astype(np.int32)

    backs = _closest_scans(values)
    helpers = _helpers(backs)
    weights, gain = np.zeros((count, _TAPS)), 1.0
    for chosen in range(count):
        segments = np.flatnonzero(classes == chosen)
        wanted = min(len(segments) * _SEGMENT, 512 + values.size // (48 * count)) // 128 * 128
        if not wanted:
            continue
        # An odd spacing visits every place within a segment.
        picked = np.arange(wanted) * (len(segments) * _SEGMENT // wanted - 1 | 1)
        picked += np.arange(wanted) * (len(segments) * _SEGMENT - 1 - picked[-1]) // wanted
        segment = segments[picked // _SEGMENT]
        scan, column = np.divmod(segment, classes.shape[1])
        places = np.minimum(column * _SEGMENT + picked % _SEGMENT, samples - 1)
        seen = _equations(values, rows, helpers, scan, places, 1 / liveliness.ravel()[segment])
        weights[chosen], found_gain = _least_squares(moments(seen))
        gain = max(gain, found_gain)
    shift = min(round(np.log2(gain) / 2) + 7, _MAX_SHIFT)
    stored = np.clip(np.rint(weights * 2**shift), -(2**26), 2**26).astype(np.int32)
    return _Predictor(int(values.min()), int(values.max()), bound, shift, stored, classes, backs)


def _least_squares(products: Array) -> tuple[Array, float]:
    """The weights from the inner products of `_equations`, and the power that they remove, as a ratio."""
    normal, target, energy = products[:-1, :-1], products[:-1, -1], products[-1, -1]
    weights = np.linalg.solve(normal + np.diag(1e-10 * normal.diagonal() + 0.1), target)
    return weights, (energy + 1) / (abs(energy - weights @ target) + 1)

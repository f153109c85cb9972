"""Integer linear prediction of each sample from its own past and from scans like its own.

Echoes and the noise between them have different spectra, so each segment of a scan names one of a few
sets of weights. The encoder fits and stores them; the decoder only applies them.
"""

from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.planes import get_plane, put_plane
from sigedge.board.codec.prediction.classes import MAX_CLASSES, SEGMENT
from sigedge.board.codec.primitives.kernel import int32, int64, kernel, subkernel, unsigned
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

LIMIT = 1 << 25  # of the values' magnitude, so that no sum overflows
MAX_SHIFT = 20
OWN_TAPS = 16
# Three other rows help, each with eight taps from four samples back to three ahead: the scan before,
# the closest of those before that, and a running mean of all, which has four fractional bits.
HELPERS = 3
TAPS = OWN_TAPS + 8 * HELPERS + 1  # the last is a constant
_TAP_SCALES = np.array([1] * (TAPS - 9) + [16] * 8 + [1])


@dataclass(frozen=True)
class Predictor:
    least: int
    most: int
    shift: int  # fractional bits of the weights
    weights: Array  # int32 [classes, taps]
    classes: Array  # int32 [scans, segments]
    backs: Array  # int32 [scans]: how far back the closest scan lies; 0 for none
    helpers: Array  # `helping_rows` of those

    def run(self, values: Array, rows: Array, bound: int, decoding: bool) -> Array:
        """Turn `values` into residuals in place, or take them as residuals. Returns the decoded values."""
        reach, sizes = max(-self.least, self.most, 1), np.abs(self.weights, dtype=np.int64)
        # Where int32 cannot overflow it gives the same sums, at several times the speed.
        fits = int((sizes @ _TAP_SCALES).max()) * reach + (1 << self.shift) < 1 << 31
        sums = np.empty(SEGMENT, np.int32 if fits else np.int64)
        limits, predicts = (self.least, self.most, bound, self.shift), sizes.sum(axis=1) > 0
        _predict(values, rows, self.helpers, self.classes, self.weights, predicts, limits, decoding, sums)
        return rows[1 : len(values) + 1, OWN_TAPS : OWN_TAPS + values.shape[1]]

    def groups(self, samples: int) -> Array:
        return self.classes.astype(np.uint8).repeat(SEGMENT, axis=1)[:, :samples]


@dataclass(frozen=True)
class Prediction:
    """Integers as residuals, in steps of 2 * bound + 1, that give them back to within `bound`."""

    predictor: Predictor
    bound: int
    residuals: Array  # int32 [scans, samples]
    decoded: Array  # int32 [scans, samples]

    def put(self, out: Writer) -> None:
        one, class_changes = self.predictor, self.predictor.classes.copy()
        class_changes[1:] -= one.classes[:-1]
        out.signed(one.least, one.most)
        out.count(self.bound, one.shift, len(one.weights))
        for plane in (one.weights, class_changes, one.backs[None]):
            put_plane(out, plane)
        put_plane(out, self.residuals, groups=one.groups(self.residuals.shape[1]))


def get_predicted(source: Reader, scans: int, samples: int) -> Array:
    """The int32 [scans, samples] of the `Prediction` that was stored."""
    least, most = source.signed(LIMIT), source.signed(LIMIT)
    bound, shift, count = source.count(2 * LIMIT), source.count(MAX_SHIFT, 1), source.count(MAX_CLASSES, 1)
    weights = get_plane(source, Layout(count, TAPS))
    classes = get_plane(source, Layout(scans, -(-samples // SEGMENT))).cumsum(axis=0, dtype=np.int32)
    backs = get_plane(source, Layout(1, scans))[0]
    require(least <= most, "its range is impossible")
    require(classes.min() >= 0 and classes.max() < count, "it names a predictor that it lacks")
    require(((backs >= 0) & (backs <= np.arange(scans))).all(), "it refers to a scan that it lacks")
    predictor = Predictor(least, most, shift, weights, classes, backs, helping_rows(backs))
    residuals = get_plane(source, Layout(scans, samples), predictor.groups(samples))
    return predictor.run(residuals, blank_rows(scans, samples), bound, decoding=True)


def blank_rows(scans: int, samples: int) -> Array:
    """A row of zeros, the scans, and the running mean before each; all with room for the taps."""
    return np.zeros((2 * scans + 2, OWN_TAPS + samples + SEGMENT + 4), np.int32)


def helping_rows(backs: Array) -> Array:
    """For each scan, its helping rows among the `blank_rows`."""
    scans = np.arange(len(backs))
    return np.column_stack([scans, (scans + 1 - backs) * (backs > 0), scans + len(backs) + 1])


@subkernel
def _update_mean(rows: Array, scan: int) -> None:
    before = len(rows) // 2 + scan
    latest, old, new = rows[scan + 1], rows[before], rows[before + 1]
    shift = (scan > 0) + (scan > 2) + (scan > 5)
    for index in range(len(new)):
        new[index] = old[index] + (int32(16 * latest[index] - old[index]) >> int32(shift))


@subkernel
def _add_eight_taps(sums: Array, rows: Array, row: int, first: int, weights: Array, tap: int) -> None:
    # Spelt out, with unsigned indices, because only then does the compiler vectorise the loop.
    a, b, c, d = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
    e, f, g, h = weights[tap + 4], weights[tap + 5], weights[tap + 6], weights[tap + 7]
    line, u = unsigned(row), unsigned
    for index in range(len(sums)):
        at = u(first + index)
        total = a * rows[line, at] + b * rows[line, at + u(1)] + c * rows[line, at + u(2)]
        total += d * rows[line, at + u(3)] + e * rows[line, at + u(4)] + f * rows[line, at + u(5)]
        sums[index] += total + g * rows[line, at + u(6)] + h * rows[line, at + u(7)]


@subkernel
def _clipped(value: int, least: int, most: int) -> int:
    # A loop is compiled to a branch, which the next sample need not wait for as it would for min and max.
    while unsigned(value - least) > unsigned(most - least):
        value = least if value < least else most
    return value


@kernel
def _predict(  # noqa: C901 - one loop for both directions, so that they cannot drift apart
    values: Array,
    rows: Array,
    helpers: Array,
    classes: Array,
    all_weights: Array,
    predicts: Array,
    limits: tuple[int, int, int, int],
    decoding: bool,
    sums: Array,
) -> None:
    least, most, bound, shift = limits
    step, half = 2 * bound + 1, 1 << shift - 1
    known = not decoding and bound == 0  # `rows` already holds what the decoder will find
    for scan in range(len(values)):
        for segment in range(classes.shape[1]):
            has_taps = predicts[classes[scan, segment]]
            weights, start = all_weights[classes[scan, segment]], segment * SEGMENT
            part, own = values[scan, start : start + SEGMENT], rows[scan + 1, start:]
            for index in range(SEGMENT):
                sums[index] = weights[TAPS - 1] + half
            for group in range(0 if known else 2, 2 + HELPERS if has_taps else 0):
                row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], OWN_TAPS - 4)
                _add_eight_taps(sums, rows, row, start + first, weights, 8 * group)
            # Each sign is turned so that the side to which the guess was rounded is always the same.
            if known:
                for index in range(len(part)):
                    guess = min(max(sums[index] >> shift, least), most)
                    part[index] = (part[index] - guess) * ((sums[index] >> shift - 1 & 1) * 2 - 1)
                continue
            # The latest four stay in registers, because a vector load would wait for their stores.
            a, b, c, d = int64(own[12]), int64(own[13]), int64(own[14]), int64(own[15])
            for index in range(len(part)):
                total = int64(sums[index])
                if has_taps:
                    for tap in range(OWN_TAPS - 4):
                        total += weights[tap] * own[unsigned(index + tap)]
                    total = int64(sums.dtype.type(total))
                    total += weights[12] * a + weights[13] * b + weights[14] * c + weights[15] * d
                guess, is_upper = _clipped(total >> shift, least, most), total & half != 0
                if decoding:
                    change = part[index] * step
                    change = change if is_upper else -change
                else:
                    steps = 0
                    if abs(part[index] - guess) > bound:
                        steps = int64(np.rint((part[index] - guess) * (1 / step)))
                    part[index], change = steps if is_upper else -steps, steps * step
                a, b, c, d = b, c, d, _clipped(guess + change, least, most)
                own[unsigned(index + OWN_TAPS)] = d
        if not known:
            _update_mean(rows, scan)


@kernel
def fill_open_loop(values: Array, rows: Array, step: int) -> None:
    """What the decoder will see, roughly: the values with an error of the right size."""
    for scan in range(len(values)):
        row, given = rows[scan + 1, OWN_TAPS:], values[scan]
        for index in range(len(given)):
            row[index] = int32(np.rint(given[index] * (1 / step)) * step)
        _update_mean(rows, scan)

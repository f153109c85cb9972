"""Integer linear prediction of each sample from its own past and from scans like its own.

Echoes and the noise between them have different spectra, so each segment of a scan names one of a few
sets of weights. The encoder fits and stores them; the decoder only applies them.
"""

from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.classes import MAX_CLASSES, SEGMENT
from sigedge.board.codec.kernel import kernel
from sigedge.board.codec.planes import Layout, get_plane, put_plane
from sigedge.board.codec.wire import Reader, Writer, require
from sigedge.core.arrays import Array

LIMIT = 1 << 25  # of the values' magnitude, so that no sum overflows
MAX_SHIFT = 20
OWN_TAPS = 16
# Three other rows help, each with eight taps from four samples back to three ahead: the scan before,
# the closest of those before that, and a running mean of all, which has four fractional bits.
HELPERS = 3
TAPS = OWN_TAPS + 8 * HELPERS + 1  # the last is a constant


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
        """Turn `values` into residuals in place, or take them as residuals.

        Returns the decoded values, as contiguous rows with padding after each scan.
        """
        limits = (self.least, self.most, bound, self.shift)
        _predict(values, rows, self.helpers, self.classes, self.weights, limits, decoding)
        width = rows.shape[1]
        return rows.ravel()[width + OWN_TAPS :][: len(values) * width].reshape(-1, width)

    def groups(self, samples: int) -> Array:
        return self.classes.astype(np.uint8).repeat(SEGMENT, axis=1)[:, :samples]


@dataclass(frozen=True)
class Prediction:
    """Integers as residuals, in steps of 2 * bound + 1, that give them back to within `bound`."""

    predictor: Predictor
    bound: int
    residuals: Array  # int32 [scans, samples]
    decoded: Array  # int32 [scans, padded samples]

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
    require(classes.min() >= 0 and classes.max() < count, "it names a predictor that it lacks")
    require(((backs >= 0) & (backs <= np.arange(scans))).all(), "it refers to a scan that it lacks")
    predictor = Predictor(least, most, shift, weights, classes, backs, helping_rows(backs))
    residuals = get_plane(source, Layout(scans, samples), predictor.groups(samples))
    return predictor.run(residuals, blank_rows(scans, samples), bound, decoding=True)[:, :samples]


def blank_rows(scans: int, samples: int) -> Array:
    """A row of zeros, the scans, and the running mean before each; all with room for the taps."""
    return np.zeros((2 * scans + 2, OWN_TAPS + samples + SEGMENT + 4), np.int32)


@kernel
def helping_rows(backs: Array) -> Array:
    """For each scan, its helping rows among the `blank_rows`."""
    helpers = np.empty((len(backs), HELPERS), np.int64)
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
    predicts = np.count_nonzero(all_weights, axis=1) > 0
    for scan in range(len(values)):
        for segment in range(classes.shape[1]):
            has_taps = predicts[classes[scan, segment]]
            weights, start = all_weights[classes[scan, segment]], segment * SEGMENT
            part, own = values[scan, start : start + SEGMENT], rows[scan + 1, start:]
            for index in range(SEGMENT):
                sums[index] = weights[TAPS - 1] + (1 << shift - 1)
            for group in range(0 if known else 2, 2 + HELPERS if has_taps else 0):
                row, first = (scan + 1, 8 * group) if group < 2 else (helpers[scan, group - 2], OWN_TAPS - 4)
                _add_eight_taps(sums, rows, row, start + first, weights, 8 * group)
            # Each sign is turned so that the side to which the guess was rounded is always the same.
            if known:
                for index in range(len(part)):
                    guess = min(max(sums[index] >> shift, least), most)
                    part[index] = (part[index] - guess) * ((sums[index] >> shift - 1 & 1) * 2 - 1)
                continue
            for index in range(len(part)):
                total = sums[index]
                if has_taps:
                    for tap in range(OWN_TAPS):
                        total += weights[tap] * own[index + tap]
                guess, sign = min(max(total >> shift, least), most), (total >> shift - 1 & 1) * 2 - 1
                if decoding:
                    steps = part[index] * sign
                else:
                    steps = 0
                    if abs(part[index] - guess) > bound:
                        steps = np.int64(np.rint((part[index] - guess) * (1 / step)))
                    part[index] = steps * sign
                own[index + OWN_TAPS] = min(max(guess + steps * step, least), most)
        if not known:
            _update_mean(rows, scan)


@kernel
def fill_open_loop(values: Array, rows: Array, step: int) -> None:
    """What the decoder will see, roughly: the values with an error of the right size."""
    for scan in range(len(values)):
        row, given = rows[scan + 1, OWN_TAPS:], values[scan]
        for index in range(len(given)):
            row[index] = np.int32(np.rint(given[index] * (1 / step)) * step)
        _update_mean(rows, scan)

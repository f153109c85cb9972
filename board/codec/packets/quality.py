"""What a lossy packet promised, and what it reached."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.packets.promise import MAX_SNR_DB, Promise
from sigedge.board.codec.primitives.kernel import kernel
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

STRETCH_SAMPLES = 64
_LOSSLESS, _SNR, _GATED_SNR, _BOUND, _PREVIEW = range(5)


@dataclass(frozen=True)
class Columns:
    """For each place in a scan, the statistics of a packet's finite samples there."""

    counts: Array
    means: Array
    scatters: Array  # sums of squared distances from those means

    @staticmethod
    def joined(parts: Sequence["Columns"]) -> "Columns":
        fields = zip(*((one.counts, one.means, one.scatters) for one in parts), strict=True)
        return Columns(*map(np.concatenate, fields)) if len(parts) > 1 else parts[0]

    def variance(self, start: int = 0, stop: int | None = None) -> float:
        return _variance(self.counts[start:stop], self.means[start:stop], self.scatters[start:stop])

    def snr_db(self, squared_errors: Array, start: int = 0, stop: int | None = None) -> float:
        error = squared_errors[start:stop].sum() / max(self.counts[start:stop].sum(), 1)
        return decibels(self.variance(start, stop), error)

    def worst_stretch(self, squared_errors: Array, start: int, stop: int) -> int:
        """Where, between `start` and `stop`, the stretch with the lowest SNR begins."""
        fields = (self.counts, self.means, self.scatters, squared_errors)
        return start + _worst_stretch(*(field[start:stop] for field in fields))


@kernel
def _variance(counts: Array, means: Array, scatters: Array) -> float:
    count = mean = scatter = 0.0
    for index in range(len(counts)):  # merged one by one, so that a large offset cancels nothing
        if counts[index]:
            count += counts[index]
            apart, share = means[index] - mean, counts[index] / count
            scatter += scatters[index] + apart * apart * share * (count - counts[index])
            mean += apart * share
    return scatter / max(count, 1)


@kernel
def _worst_stretch(counts: Array, means: Array, scatters: Array, squared_errors: Array) -> int:
    worst, most_lost = 0, (0.0, 0.0)
    for start in range(0, len(counts), STRETCH_SAMPLES):
        stop, count, error = min(start + STRETCH_SAMPLES, len(counts)), 0.0, 0.0
        for index in range(start, stop):
            count, error = count + counts[index], error + squared_errors[index]
        scatter = _variance(counts[start:stop], means[start:stop], scatters[start:stop]) * count
        # A stretch that holds no signal can lose none, so it counts only if no other has an error.
        lost = (error / scatter if scatter > 0 else 0.0, error)
        if lost > most_lost:
            worst, most_lost = start, lost
    return worst


def decibels(power: float, reference: float) -> float:
    if reference == 0:
        return math.inf
    return 10 * (math.log10(power) - math.log10(reference)) if power > 0 else -math.inf


@dataclass(frozen=True)
class Quality:
    """Of one packet. The figures are the worst that any decoder can reach."""

    promise: Promise
    snr_db: float = math.inf
    gate_snr_db: float = math.inf
    max_error: float = 0.0
    stretch_start: int = 0  # of the stretch of time with the lowest SNR; inside the gate, if there is one
    stretch_snr_db: float = math.inf
    stretch_level_db: float = 0.0  # its variance, over that of the whole packet

    @staticmethod
    def measured(promise: Promise, columns: Columns, squared_errors: Array, max_error: float) -> "Quality":
        start, stop = promise.gate or (0, len(squared_errors))
        worst = columns.worst_stretch(squared_errors, start, stop)
        stretch = worst, min(worst + STRETCH_SAMPLES, stop)
        snr_db = columns.snr_db(squared_errors)
        return Quality(
            promise,
            snr_db,
            columns.snr_db(squared_errors, start, stop) if promise.gate else snr_db,
            max_error,
            worst,
            columns.snr_db(squared_errors, *stretch),
            decibels(columns.variance(*stretch), columns.variance()),
        )

    @property
    def holds(self) -> bool:
        if self.promise.snr_db is not None:
            return self.snr_db >= self.promise.snr_db <= self.gate_snr_db
        return self.promise.preview or self.max_error <= (self.promise.max_error or 0)

    def put(self, out: Writer) -> None:
        promise = self.promise
        if promise.lossless:
            out.count(_LOSSLESS)
            return
        out.count(_PREVIEW if promise.preview else _BOUND if promise.max_error else _SNR + bool(promise.gate))
        out.array([promise.snr_db or promise.max_error or 0, self.max_error], np.float64)
        out.array([self.snr_db, self.gate_snr_db, self.stretch_snr_db, self.stretch_level_db], np.float32)
        out.count(self.stretch_start, *(promise.gate or ()))

    @staticmethod
    def get(source: Reader, samples: int) -> "Quality":
        mode = source.count(_PREVIEW)
        if mode == _LOSSLESS:
            return Quality(Promise())
        asked, max_error = source.finite(2, np.float64).tolist()
        snr_db, gate_snr_db, *stretch = source.array(4, np.float32).tolist()
        start = source.count(samples - 1)
        gate = (source.count(samples), source.count(samples)) if mode == _GATED_SNR else None
        is_possible = 0 <= asked <= (math.inf if mode == _BOUND else MAX_SNR_DB)
        require(is_possible and not (gate and gate[0] >= gate[1]), "its promise is impossible")
        if mode == _PREVIEW:
            promise = Promise(method="gan", preview=True)
        else:
            promise = Promise(max_error=asked) if mode == _BOUND else Promise(snr_db=asked, gate=gate)
        return Quality(promise, snr_db, gate_snr_db, max_error, start, *stretch)

"""Follows what a denoiser does as the data pass, and makes the report."""

import math
import threading
from collections import deque

import numpy as np

from sigedge.board.denoise.advice import Findings, warnings_for
from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.measurements import FRAME_SAMPLES, Measurements, Plane, joined, measure, ratio
from sigedge.board.denoise.report import Report, RowReport
from sigedge.board.denoise.windows import LEAST_FOR_FLOOR_SAMPLES
from sigedge.core.arrays import Array

_BAND_BINS = np.array([0, 2, 4, 8, 16, 32])  # the first of each octave
_MOST_DENSITY = 1.5  # over the usual, in the spectrum of what was removed; plus what chance allows
_PIECE_VALUES = 1 << 14  # what a stream remembers, and the most whose working arrays are quick to allocate
_RECENT_SPIKES = 100


class Meter:
    """Measures all that it is given. A stream's keeps the latest values, and measures them only when asked.

    `report` may be called from another thread than `add`.
    """

    def __init__(self, kind: str, colours: list[NoiseColour], rate_hz: float | None, is_stream: bool) -> None:
        """`kind` is the runner. `colours` has an entry for each channel, or one for all spectra."""
        self._kind, self._is_stream = kind, is_stream
        self._is_series = kind == "series"
        self._rate_hz = rate_hz if self._is_series else None
        self._axis = 2 if self._is_series else 1  # along which the pieces follow each other
        self._most_densities = np.array([colour.density.max() for colour in colours])
        self._total: Measurements | None = None
        self._recent: deque[Array] = deque()
        self._recent_length = self._added = 0  # in samples, or in spectra
        self._spikes: deque[tuple[int, int]] = deque(maxlen=_RECENT_SPIKES if is_stream else None)
        self._spike_counts = np.zeros(len(colours), dtype=np.int64)
        self._lock = threading.Lock()

    def add(self, planes: Array) -> None:
        """Take [planes, rows, samples], which the caller must not change afterwards."""
        if not planes.size:
            return
        with self._lock:
            if planes[Plane.IS_SPIKE].any():
                rows, samples = np.nonzero(planes[Plane.IS_SPIKE] > 0)
                self._spikes.extend(map(tuple, (np.c_[rows, samples] + self._origin(self._added)).tolist()))
                np.add.at(self._spike_counts, rows * self._is_series, 1)
            if self._is_stream:
                self._remember(planes)
            else:
                length, step = planes.shape[self._axis], self._piece_length(planes)
                for index, piece in enumerate(np.split(planes, range(step, length, step), self._axis)):
                    self._total = self._with(self._total, piece, self._added + index * step)
            self._added += planes.shape[self._axis]

    def report(self) -> Report:
        with self._lock:
            total, recent, added = self._total, list(self._recent), self._added
            spikes, counts = sorted(self._spikes), self._spike_counts.tolist()
        if recent:
            planes = np.concatenate(recent, axis=self._axis)
            total = self._with(total, planes, added - planes.shape[self._axis])
        rows = [
            self._row_report(Measurements(*fields), row, counts[row])
            for row, fields in enumerate(zip(*total or (), strict=True))
        ]
        edges = np.append(_BAND_BINS / FRAME_SAMPLES, 0.5) * (self._rate_hz or 1)
        unit = "Hz" if self._rate_hz else "cycles a sample" if self._is_series else "cycles a point"
        return Report(rows=tuple(rows), band_edges=edges.tolist(), band_unit=unit, spikes=tuple(spikes))

    def _remember(self, planes: Array) -> None:
        recent, length = self._recent, planes.shape[self._axis]
        width = planes.shape[3 - self._axis]
        if recent and recent[0].shape[3 - self._axis] != width:  # a stream of spectra may change their length
            recent.clear()
            self._recent_length = 0
        most = self._piece_length(planes)
        recent.append(planes if length <= most else planes.take(range(length - most, length), self._axis))
        self._recent_length += min(length, most)
        while self._recent_length - recent[0].shape[self._axis] >= most:
            self._recent_length -= recent.popleft().shape[self._axis]

    def _piece_length(self, planes: Array) -> int:
        """The samples or spectra that make about _PIECE_VALUES; for a time series, in whole frames."""
        unit = FRAME_SAMPLES if self._is_series else 1
        return unit * max(1, _PIECE_VALUES // (unit * planes.shape[3 - self._axis]))

    def _origin(self, first: int) -> Array:
        """The row and sample at which a piece starts, given its first sample or spectrum."""
        return np.array([0, first] if self._is_series else [first, 0])

    def _with(self, total: Measurements | None, planes: Array, first: int) -> Measurements:
        found = measure(planes, self._origin(first), self._most_densities)
        if not self._is_series:  # all spectra make one row, in which their differing means do not count
            found = joined(
                Measurements(*(field[:, None] for field in found._replace(mean=np.zeros_like(found.mean))))
            )
        return joined(Measurements(*map(np.stack, zip(total, found, strict=True)))) if total else found

    def _row_report(self, total: Measurements, row: int, spike_count: int) -> RowReport:
        samples, floored = max(int(total.samples), 1), max(int(total.floored_samples), 1)
        variation = float(total.variation)
        before, after = (np.add.reduceat(one, _BAND_BINS) for one in (total.before, total.after))
        frames = floored / FRAME_SAMPLES
        usual_density = max(self._most_densities[row], np.median(total.noise) / frames)
        most_density = _MOST_DENSITY * usual_density * (1 + 3 / np.sqrt(frames)) ** 2
        peak = total.noise.argmax()
        numbers = RowReport(
            noise_rms=math.sqrt(total.floor / floored) if total.floor and self._kind != "fir" else None,
            quietest_rms=math.sqrt(total.quietest / samples),
            denoised_share=int(total.floored_samples) / samples,
            removed_rms=math.sqrt(total.removed / samples),
            removed_share=float(total.removed) / variation if variation else 0,
            gains_db=(10 * np.log10(np.maximum(ratio(after, before, 1), 1e-12))).tolist(),
            spike_count=spike_count,
            warnings=(),
        )
        findings = Findings(
            kind=self._kind,
            noise_share=float(total.removed_noise) / variation if variation else 0,
            is_short=self._is_series and samples < LEAST_FOR_FLOOR_SAMPLES,
            is_white=self._most_densities[row] == 1,
            excess_at=tuple(total.excess_at) if total.excess > 1 else None,
            ripple_cycles=peak / FRAME_SAMPLES if total.noise[peak] / frames > most_density else None,
            floor_rise=float(total.highest_floor / total.lowest_floor),
            highest_floor_at=total.highest_floor_at[1],
        )
        return numbers.model_copy(update={"warnings": warnings_for(numbers, findings, self._rate_hz)})

"""A time series on its way through a denoiser: its hops, a band to keep, the report and a calibration."""

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise import keep
from sigedge.board.denoise.measurements import Plane
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.report import Report
from sigedge.core.arrays import Array
from sigedge.core.hops import Stream


class SeriesStream:
    """Denoises [channels, n] pieces. The pieces that it returns, joined, equal `denoise` of the whole."""

    def __init__(
        self,
        hops: Stream,
        shape: tuple[int, int],
        keeper: keep.BandKeeper | None,
        meter: Meter | None,
        correction: Stream | None,
        delay_cost_db: float,
    ) -> None:
        """`hops` gives a row for each plane of each channel; `shape` has the two counts."""
        self.delay_samples = hops.delay_samples + (keep.DELAY_SAMPLES if keeper else 0)
        self.delay_samples += correction.delay_samples if correction else 0
        self.delay_cost_db = delay_cost_db  # SNR given up against the longest delay
        self._hops, self._shape, self._keeper, self._meter = hops, shape, keeper, meter
        # Correcting comes last: it colours the noise, which is white as the sensor gives it.
        self._correction = correction

    def push(self, chunk: ArrayLike) -> Array:
        """Take [channels, n], and return the [channels, m] that it finishes."""
        return self._result(self._kept(self._hops.push(chunk)))

    def flush(self) -> Array:
        """Return the rest. The next push starts a new recording."""
        parts = [self._result(self._kept(self._hops.flush()))]
        parts += [self._result(self._keeper.flush())] if self._keeper else []
        return np.hstack([*parts, self._correction.flush()] if self._correction else parts)

    def report(self) -> Report:
        """What it has removed lately. Samples are counted from the first push."""
        assert self._meter  # only `denoise` makes a stream without one
        return self._meter.report()

    def _kept(self, rows: Array) -> Array:
        planes = rows.reshape(*self._shape, rows.shape[1])
        return self._keeper.push(planes) if self._keeper else planes

    def _result(self, planes: Array) -> Array:
        if self._meter:
            self._meter.add(planes)
        result = planes[Plane.RESULT].copy()  # the caller may change it, or keep it for long
        return self._correction.push(result) if self._correction else result

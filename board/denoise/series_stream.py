"""A time series on its way through a denoiser: its hops, a band to keep, the report and a calibration."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.measurements import Plane
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.report import Report
from sigedge.core.arrays import Array
from sigedge.core.streams import Stream, flush_through, push_through


class ResultPlane:
    """A stream that shows all planes to the meter, and passes on the result alone."""

    delay_samples = 0

    def __init__(self, planes: int, channels: int, meter: Meter | None) -> None:
        self._shape, self._meter = (planes, channels), meter

    def push(self, chunk: Array) -> Array:
        planes = chunk.reshape(*self._shape, chunk.shape[1])
        if self._meter:
            self._meter.add(planes)
        return planes[Plane.RESULT].copy()  # the caller may change it, or keep it for long

    def flush(self) -> Array:
        return np.empty((self._shape[1], 0))


class SeriesStream:
    """Denoises [channels, n] pieces. The pieces that it returns, joined, equal `denoise` of the whole."""

    def __init__(self, parts: Sequence[Stream], meter: Meter | None, delay_cost_db: float) -> None:
        self.delay_samples = sum(part.delay_samples for part in parts)
        self.delay_cost_db = delay_cost_db  # SNR given up against the longest delay
        self._parts, self._meter = parts, meter

    def push(self, chunk: ArrayLike) -> Array:
        """Take [channels, n], and return the [channels, m] that it finishes."""
        return push_through(self._parts, chunk)

    def flush(self) -> Array:
        """Return the rest. The next push starts a new recording."""
        return np.hstack(flush_through(self._parts))

    def report(self) -> Report:
        """What it has removed lately. Samples are counted from the first push."""
        assert self._meter  # only `denoise` makes a stream without one
        return self._meter.report()

"""A denoiser as a stage of a pipeline."""

from typing import Any

from sigedge.board.denoise.meter import Meter
from sigedge.board.pipeline.stage import FrameStage, Stage, StreamStage
from sigedge.core.signal import Signal


class _Reporting(Stage):
    meter: Meter
    seen: Signal  # as the model sees it, which gives the report its names and units

    def remarks(self) -> list[str]:
        report = self.meter.report()
        return report.summary(self.seen.names, self.seen.units) + report.remarks(self.seen.names)

    def figures(self) -> dict[str, Any]:
        return {"denoising": self.meter.report().model_dump()}


class SeriesStage(_Reporting, StreamStage):
    """Denoises a time series, and reports what it removes."""


class SpectrumStage(_Reporting, FrameStage):
    """Denoises each spectrum, and reports what it removes."""

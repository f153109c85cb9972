"""A denoiser as a stage of a pipeline."""

from sigedge.board.denoise.meter import Meter
from sigedge.board.pipeline.stage import Findings, FrameStage, Stage, StreamStage
from sigedge.core.signal import Signal


class _Reporting(Stage):
    meter: Meter
    seen: Signal  # as the model sees it, which gives the report its names and units

    def findings(self) -> Findings:
        report, names = self.meter.report(), self.seen.names
        remarks = report.summary(names, self.seen.units) + report.remarks(names)
        return Findings(remarks, {"denoising": report.model_dump()})


class SeriesStage(_Reporting, StreamStage):
    """Denoises a time series, and reports what it removes."""


class SpectrumStage(_Reporting, FrameStage):
    """Denoises each spectrum, and reports what it removes."""

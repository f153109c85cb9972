"""A daemon's pipeline on a file, to try at the desk what the board will do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.devices.replay import ReadingSource, read_as_configured
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress
from sigedge.core.rates import rates_differ
from sigedge.core.recording import Recording
from sigedge.core.storage import whole_file
from sigedge.io import check_output, write


def chosen_pipeline(path: Path, name: str | None) -> PipelineConfig:
    configs = read_config(path, is_served=False).pipelines
    chosen = [config for config in configs if name in (None, config.settings.name)]
    if len(chosen) != 1:
        names = ", ".join(config.settings.name for config in configs)
        raise SigedgeError(f"{path} has the pipelines {names}. Name one of them with --pipeline.")
    return chosen[0]


def run_file(
    config: PipelineConfig, pipeline: Pipeline, source: Path, target: Path, progress: Progress, **reading: Any
) -> list[str]:
    """Write the result for the file `source`, and return what the user should know of it."""
    if pipeline.gives_packets != (target.suffix.lower() == ".sgz"):
        suffix = ".sgz" if pipeline.gives_packets else "the suffix of a recording, such as .csv"
        raise SigedgeError(
            f"Only a pipeline that ends in the codec gives an archive. End {target} in {suffix}."
        )
    if not pipeline.gives_packets:
        check_output(target)
    recording = _read(config, pipeline, source, reading)
    result, remarks = pipeline.run(recording, progress=progress, report=True)
    if isinstance(result, Recording):
        write(target, result)
    else:
        with whole_file(target) as scratch:
            scratch.write_bytes(result)
    return [*recording.source.notes, *remarks]


def _read(config: PipelineConfig, pipeline: Pipeline, path: Path, reading: dict[str, Any]) -> Recording:
    settings = config.source
    kind = reading.get("kind") or settings.kind or next(iter(pipeline.takes), None)
    # A file source's rate is meant to replace its files' own. An instrument's says nothing of this file.
    if isinstance(settings, ReadingSource.Settings) or "rate_hz" in reading:
        return read_as_configured(path, settings, kind, measured=True, **reading)
    recording = read_as_configured(path, settings, kind, measured=True, rate_hz=None, **reading)
    if recording.kind != "time":
        return recording
    if rates_differ(recording.rate_hz, settings.rate_hz):
        raise SigedgeError(
            f"{path} is at {recording.rate_hz:g} Hz, and {config.key}.source at {settings.rate_hz:g}. "
            "Give the true rate with --rate."
        )
    return replace(recording, rate_hz=recording.rate_hz or settings.rate_hz)

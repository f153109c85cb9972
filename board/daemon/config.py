"""The configuration file."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PositiveFloat

from sigedge.board.daemon.monitor.status import DEFAULT_PORT
from sigedge.board.daemon.settings import QueueMegabytes, read_toml
from sigedge.board.daemon.sinks import sink_class
from sigedge.board.daemon.sinks.base import Sink
from sigedge.board.devices import source_settings
from sigedge.board.devices.addresses import LOOPBACK, ConfiguredPath, HostName, service_state_folder
from sigedge.board.devices.base import Source
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.options import unknown_key, validated
from sigedge.core.records import Record

MAX_PIPELINES = 64
_UNSERVED = {"name": "pipeline", "source": {"type": "file", "path": ""}}


class MonitorSettings(Record):
    enabled: bool = True
    host: HostName = LOOPBACK
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT  # 0: any free one


class PipelineSettings(Record):
    """In the short form, `model`, `calibration` and all other keys make up the one entry of its stages."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=64)]
    stages: list[dict[str, Any]] | None = None
    model: str | None = None
    calibration: str | None = None
    threads: Annotated[int, Field(ge=1, le=64)] = 1
    budget_ms: PositiveFloat | None = None
    overload: Literal["wait", "drop", "pass"] = "wait"
    max_lag_ms: PositiveFloat = 500
    queue_mb: QueueMegabytes = 16
    packet_wait_s: PositiveFloat = 0.5
    state_directory: ConfiguredPath | None = None
    source: dict[str, Any]
    sinks: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=16)]


class _File(Record):
    monitor: MonitorSettings = MonitorSettings()
    pipeline: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MAX_PIPELINES)]


@dataclass(frozen=True)
class PipelineConfig:
    key: str  # its place in the file, for errors
    settings: PipelineSettings
    path: Path  # of the file
    stages: dict[str, dict[str, Any]]  # by their places in the file
    source: Source.Settings
    sinks: tuple[Sink.Settings, ...]

    @property
    def fixed(self) -> dict[str, Any]:
        """What a reload does not change."""
        options = self.settings.model_extra or {}
        return self.settings.model_dump(exclude={"stages", "model", "calibration", "threads", *options})

    @property
    def state_folder(self) -> Path:
        """Where it keeps what waits for the model or for a broker. systemd names a folder for such things."""
        usual = service_state_folder() or self.path.parent
        return self.settings.state_directory or usual / f".sigedge-{self.path.stem}-{self.settings.name}"

    @property
    def written_folders(self) -> list[Path]:
        of_sinks = [folder for sink in self.sinks for folder in sink.written_folders()]
        return [self.state_folder, *self.source.written_folders(), *of_sinks]

    def load(self, threads: int | None) -> Pipeline:
        return Pipeline([*self.stages.values()], threads, folder=self.path.parent, places=[*self.stages])


@dataclass(frozen=True)
class Config:
    monitor: MonitorSettings
    pipelines: tuple[PipelineConfig, ...]


def read_config(path: Path, is_served: bool = True) -> Config:
    """Unless it `is_served`, a pipeline needs no name or source, and its sinks are not read."""
    content, folder = read_toml(path), path.absolute().parent
    with blaming(str(path)):
        file = validated(_File, content, "", folder)
        pipelines = [
            _pipeline(table, f"pipeline[{number}]", path.absolute(), is_served)
            for number, table in enumerate(file.pipeline, 1)
        ]
        if is_served:
            _refuse_sharing(pipelines)
    return Config(file.monitor, tuple(pipelines))


def _pipeline(table: dict[str, Any], key: str, path: Path, is_served: bool) -> PipelineConfig:
    folder = path.parent
    table = table if is_served else _UNSERVED | table | {"sinks": [{}]}
    settings = validated(PipelineSettings, table, key, folder)
    options, source_table = dict(settings.model_extra or {}), dict(settings.source)
    rate_hz = options.pop("rate_hz", None)
    if rate_hz is not None and source_table.setdefault("rate_hz", rate_hz) != rate_hz:
        raise SigedgeError(f"The keys {key}.rate_hz and {key}.source.rate_hz differ. Keep one.")
    source = source_settings(source_table, f"{key}.source", folder)
    sinks = []
    for number, sink_table in enumerate(settings.sinks if is_served else (), 1):
        with blaming(f"{key}.sinks[{number}].type"):
            sink_type = sink_class(sink_table.get("type"))
        sinks.append(validated(sink_type.Settings, sink_table, f"{key}.sinks[{number}]", folder))
    return PipelineConfig(key, settings, path, _stages(settings, options, key), source, tuple(sinks))


def _stages(settings: PipelineSettings, options: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    for name in options:
        is_misspelt = get_close_matches(name, PipelineSettings.model_fields, cutoff=0.8) and name != "sources"
        if settings.model is None or is_misspelt:
            raise unknown_key(f"{key}.{name}", PipelineSettings.model_fields)
    short = settings.model_dump(include={"model", "calibration"}, exclude_none=True) | options
    if settings.stages is None:
        return {key: short} if short else {}
    if short:
        raise SigedgeError(f"{key} has both stages and {next(iter(short))}. Move that into stages.")
    return {f"{key}.stages[{number}]": stage for number, stage in enumerate(settings.stages, 1)}


def _refuse_sharing(pipelines: list[PipelineConfig]) -> None:
    claims: Counter[str] = Counter()
    for pipeline in pipelines:
        wanted = [("name", f"the name {pipeline.settings.name}")]
        wanted += [("state_directory", f"the folder {pipeline.state_folder.resolve()}")]
        wanted += [("source", claim) for claim in pipeline.source.claims()]
        wanted += [(f"sinks[{n}]", one) for n, sink in enumerate(pipeline.sinks, 1) for one in sink.claims()]
        for key, claim in wanted:
            claims[claim] += 1
            if claims[claim] > 1:
                raise SigedgeError(
                    f"{pipeline.key}.{key} uses {claim}, which is taken already. Pick another."
                )

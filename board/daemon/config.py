"""The configuration file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PositiveFloat

from sigedge.board.daemon.monitor.status import DEFAULT_PORT
from sigedge.board.daemon.settings import (
    LOOPBACK,
    ConfiguredPath,
    HostName,
    QueueMegabytes,
    blaming,
    read_toml,
    validated,
)
from sigedge.board.daemon.sinks import sink_class
from sigedge.board.daemon.sinks.base import Sink
from sigedge.board.daemon.sources import Source, source_class
from sigedge.board.registry import builtin_paths
from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError

MAX_PIPELINES = 64


class MonitorSettings(Record):
    enabled: bool = True
    host: HostName = LOOPBACK
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT  # 0: any free one


class PipelineSettings(Record):
    """Every other key is an option of the model's `stream`."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=64)]
    model: str | None = None
    calibration: ConfiguredPath | None = None
    threads: Annotated[int, Field(ge=1, le=64)] = 1
    budget_ms: PositiveFloat | None = None
    overload: Literal["pass", "drop"] = "pass"
    max_lag_ms: PositiveFloat = 500
    queue_mb: QueueMegabytes = 16
    source: dict[str, Any]
    sinks: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=16)]


class _File(Record):
    monitor: MonitorSettings = MonitorSettings()
    pipeline: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MAX_PIPELINES)]


@dataclass(frozen=True)
class PipelineConfig:
    key: str  # its place in the file, for errors
    settings: PipelineSettings
    model: str | Path | None
    options: dict[str, Any]
    source: Source.Settings
    sinks: tuple[Sink.Settings, ...]

    @property
    def fixed(self) -> dict[str, Any]:
        """What a reload does not change."""
        return self.settings.model_dump(exclude={"model", "calibration", "threads", *self.options})


@dataclass(frozen=True)
class Config:
    monitor: MonitorSettings
    pipelines: tuple[PipelineConfig, ...]


def read_config(path: Path) -> Config:
    content, folder = read_toml(path), path.absolute().parent
    with blaming(str(path)):
        file = validated(_File, content, "", folder)
        pipelines = [_pipeline(table, f"pipeline[{n}]", folder) for n, table in enumerate(file.pipeline, 1)]
        _refuse_sharing(pipelines)
    return Config(file.monitor, tuple(pipelines))


def _pipeline(table: dict[str, Any], key: str, folder: Path) -> PipelineConfig:
    settings = validated(PipelineSettings, table, key, folder)
    options, source_table = dict(settings.model_extra or {}), dict(settings.source)
    rate_hz = options.pop("rate_hz", None)
    if rate_hz is not None and source_table.setdefault("rate_hz", rate_hz) != rate_hz:
        raise SigedgeError(f"The keys {key}.rate_hz and {key}.source.rate_hz differ. Keep one.")
    with blaming(f"{key}.source.type"):
        source_type = source_class(source_table.get("type"))
    source = validated(source_type.Settings, source_table, f"{key}.source", folder)
    sinks = []
    for number, sink_table in enumerate(settings.sinks, 1):
        with blaming(f"{key}.sinks[{number}].type"):
            sink_type = sink_class(sink_table.get("type"))
        sinks.append(validated(sink_type.Settings, sink_table, f"{key}.sinks[{number}]", folder))
    model = settings.model
    named = model if model is None or model in builtin_paths() else folder / Path(model).expanduser()
    return PipelineConfig(key, settings, named, options, source, tuple(sinks))


def _refuse_sharing(pipelines: list[PipelineConfig]) -> None:
    claims: Counter[str] = Counter()
    for pipeline in pipelines:
        wanted = [("name", f"the name {pipeline.settings.name}")]
        wanted += [("source", claim) for claim in pipeline.source.claims()]
        wanted += [(f"sinks[{n}]", one) for n, sink in enumerate(pipeline.sinks, 1) for one in sink.claims()]
        for key, claim in wanted:
            claims[claim] += 1
            if claims[claim] > 1:
                raise SigedgeError(
                    f"{pipeline.key}.{key} uses {claim}, which is taken already. Pick another."
                )

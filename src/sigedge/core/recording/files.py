"""Reading and writing recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sigedge.core.recording.formats import format_to_read, format_to_write
from sigedge.core.recording.options import Options
from sigedge.core.recording.recording import Kind, Recording
from sigedge.core.storage import PathLike, whole_file


def read(
    path: PathLike,
    *,
    columns: Sequence[str | int] | str | None = None,
    rate_hz: float | None = None,
    variable: str | None = None,
    kind: Kind | None = None,
    dtype: str | None = None,
    channels: int | None = None,
    axis_column: str | int | None = None,
    decimal: Literal[".", ","] | None = None,
    time_format: str | None = None,
    encoding: str | None = None,
) -> Recording:
    options = Options(
        columns, rate_hz, variable, kind, dtype, channels, axis_column, decimal, time_format, encoding
    )
    return format_to_read(Path(path)).module.read(Path(path), options)


def check_output(path: PathLike, recording: Recording | None = None) -> None:
    format_to_write(path)


def write(path: PathLike, recording: Recording) -> None:
    with whole_file(path) as scratch:
        format_to_write(path).module.write(scratch, recording)

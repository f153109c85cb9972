"""Reading whatever a user names: a file, a folder or pattern of spectra, or a daemon's recording.

The daemon's files can hold codec packets, which is why this lies above the other formats, in core.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from sigedge.core.recording import Recording
from sigedge.core.signal import Kind
from sigedge.core.storage import PathLike
from sigedge.io.files import load_file, naming, read_file
from sigedge.io.named.layout import variables_of
from sigedge.io.named.variables import Variables
from sigedge.io.options import Options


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
    """The recording in a file, in a folder or pattern of spectra, or in a daemon's folder.

    The format is told from the content. The options settle what a file leaves open; see docs/files.md.
    """
    options = Options(
        columns, rate_hz, variable, kind, dtype, channels, axis_column, decimal, time_format, encoding
    )
    return _read_journal(Path(path), options, measured=False) or read_file(Path(path), options)


def read_measured(path: PathLike, **reading: Any) -> Recording:
    """As `read`, for training, calibrating and scoring: of a daemon's results, the input kept beside them."""
    options = Options(**reading)
    return _read_journal(Path(path), options, measured=True) or read_file(Path(path), options)


def read_variables(path: PathLike, *, measured: bool = False, **reading: Any) -> Variables:
    """All arrays of a file in their stored type and rank. `measured` is as for `read_measured`."""
    options = Options(**reading)
    recording = _read_journal(Path(path), options, measured)
    return variables_of(recording) if recording else load_file(Path(path), options)


def is_journal(path: Path) -> bool:
    """Whether `path` is a daemon's folder, one of its files, or a pattern of them."""
    if path.is_file():
        with path.open("rb") as file:
            return file.read(4) == b"\x89SGR"
    return any(path.glob("*.sgr")) if path.is_dir() else path.suffix == ".sgr"


def _read_journal(path: Path, options: Options, measured: bool) -> Recording | None:
    with naming(path):
        if not is_journal(path):
            return None
        from sigedge.board.journal.to_recording import read_journal  # loads pydantic

        return read_journal(path, options, measured)

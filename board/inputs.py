"""Reading whatever a user names: a file, a folder or pattern of spectra, or a daemon's recording.

The daemon's files can hold codec packets, which is why this lies above the other formats.
"""

import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sigedge.core.errors import OtherRunsWarning, SigedgeError
from sigedge.core.parts import between, part
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind
from sigedge.core.storage import PathLike
from sigedge.io.files import load_file, naming, read_file
from sigedge.io.named.layout import variables_of
from sigedge.io.named.variables import Variables
from sigedge.io.options import Options
from sigedge.io.selection import apply_options

if TYPE_CHECKING:
    from sigedge.board.journal.timeline import Timeline

PIECE_VALUES = 1 << 20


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
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    run: int | None = None,
) -> Recording:
    """The recording in a file, in a folder or pattern of spectra, or in a daemon's folder.

    The format is told from the content. The options settle what a file leaves open; see docs/files.md.
    """
    layout = (columns, rate_hz, variable, kind, dtype, channels, axis_column, decimal, time_format, encoding)
    return _recordings(Path(path), Options(*layout, since, until, run), measured=False, runs="newest")[0]


def read_pieces(path: PathLike, frames: int | None = None, **reading: Any) -> Iterator[Recording]:
    """What `read` gives, that many frames at a time. Of a daemon's folder, only one piece is in memory."""
    if frames is not None and not (isinstance(frames, int) and frames > 0):
        raise SigedgeError(f"frames is {frames!r}. Give a whole number from 1 up.")
    path, options = Path(path), Options(**reading)
    timelines = journal_timelines(path, options, measured=False, runs="newest")
    if timelines and timelines[0].signal.kind != "table":
        return journal_pieces(path, timelines[0], options, frames)
    whole = _recordings(path, options, measured=False, runs="newest")[0]
    size = frames or max(1, PIECE_VALUES * whole.frames // whole.values.size)
    return (part(whole, first, first + size) for first in range(0, whole.frames, size))


def read_one_run(path: PathLike, **reading: Any) -> Recording:
    """As `read`, but it refuses to choose among several runs."""
    return _recordings(Path(path), Options(**reading), measured=False, runs="one")[0]


def read_measured(path: PathLike, **reading: Any) -> Recording:
    """As `read`, but of a daemon's results it gives the input kept beside them, which must be one run."""
    return _recordings(Path(path), Options(**reading), measured=True, runs="one")[0]


def read_measured_runs(path: PathLike, **reading: Any) -> list[Recording]:
    """As `read_measured`, with every run: for training, calibrating and scoring."""
    return _recordings(Path(path), Options(**reading), measured=True, runs="all")


def read_variables(path: PathLike, *, measured: bool = False, **reading: Any) -> Variables:
    """All arrays of a file in their stored type and rank. `measured` is as for `read_measured`."""
    path, options = Path(path), Options(**reading)
    with naming(path):
        if is_journal(path) or options.has_span or options.run:
            return variables_of(_recordings(path, options, measured, runs="one")[0])
    return load_file(path, options)


def is_journal(path: Path) -> bool:
    """Whether `path` is a daemon's folder, one of its files, or a pattern of them."""
    if path.is_file():
        with path.open("rb") as file:
            return file.read(4) == b"\x89SGR"
    return any(path.glob("*.sgr")) or any(path.glob("raw/*.sgr")) if path.is_dir() else path.suffix == ".sgr"


def journal_timelines(
    path: Path, options: Options, measured: bool, runs: Literal["newest", "one", "all"]
) -> list["Timeline"]:
    """Those of a daemon's recording, or none for another file. `runs` says which, if it has several."""
    with naming(path):
        if not is_journal(path):
            if options.run:
                raise SigedgeError("Only a daemon's folder has runs. Leave out --run.")
            return []
        from sigedge.board.journal.timeline import chosen_timelines  # loads pydantic

        timelines, others = chosen_timelines(path, options, measured)
        if len(timelines) == 1 or runs == "all":
            return timelines
        if runs == "one":
            raise SigedgeError(f"It holds several runs. Pick one with --run N (run=N). {others}.")
    note = f"It holds several runs, and this is the newest. --run N (run=N) reads another. {others}."
    timelines[-1].notes.append(note)
    warnings.warn(f"{path}: {note}", OtherRunsWarning, stacklevel=4)
    return timelines[-1:]


def journal_pieces(
    path: Path, timeline: "Timeline", options: Options, frames: int | None
) -> Iterator[Recording]:
    from sigedge.board.journal.to_recording import read_pieces

    with naming(path):
        for piece in read_pieces(timeline, frames or max(1, PIECE_VALUES // timeline.signal.width)):
            yield apply_options(piece, options)


def _recordings(
    path: Path, options: Options, measured: bool, runs: Literal["newest", "one", "all"]
) -> list[Recording]:
    timelines = journal_timelines(path, options, measured, runs)
    found = [next(journal_pieces(path, one, options, one.frames)) for one in timelines]
    found = found or [read_file(path, options)]
    if not options.has_span or (timelines and found[0].kind != "table"):
        return found
    with naming(path):
        return [between(recording, *options.span_s) for recording in found]

"""The files of a daemon's folder, grouped into runs: those that hold one signal, and make one recording."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path

from sigedge.board.journal.layout import (
    RAW_FOLDER,
    SUFFIX,
    DamagedHeaderError,
    Header,
    opened,
    read_ends,
    read_header,
)
from sigedge.board.pipeline.blocks import End, Flag
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal
from sigedge.io.formats import files_of

_FILE_NAME = re.compile(r"(\d{8,})-.*\.sgr")
_MEASURED_TASKS = ("", "calibrate", "compress")
_MARGIN_S = 60.0  # far more than a frame's time can differ from that of its arrival
_RUNS_LISTED = 10


@dataclass(frozen=True, eq=False)
class File:
    """What its header, first block and last block say."""

    path: Path
    header: Header
    time_s: float
    flags: Flag
    end: End
    place: int = 0  # among the files that were listed with it


@dataclass
class Run:
    files: list[File]  # as they were written
    notes: list[str] = field(default_factory=list)

    @property
    def signal(self) -> Signal:
        return self.files[0].header.signal

    def __str__(self) -> str:
        signal, start_s = self.signal, min(file.time_s for file in self.files)
        details = (" ".join(signal.names[:8]), " ".join(dict.fromkeys(signal.units)), signal.task)
        return (
            f"{', '.join([str(signal), *filter(None, details)])}, from {date_of(start_s):%Y-%m-%d %H:%M:%S}"
        )

    def takes(self, signal: Signal) -> bool:
        own = self.signal
        return (own.task, own.raw_fits) == (signal.task, signal.raw_fits) and bool(own.places_in(signal))

    def files_between(self, since_s: float, until_s: float) -> list[File]:
        """Those that may hold such times. In version 1, a file's ends do not tell."""
        if self.signal.kind == "table":
            return self.files
        kept, redated = [], ""
        for file in reversed(self.files):
            numbering = file.header.signal.numbering
            redated = numbering if file.flags & Flag.CLOCK_JUMP else redated
            first_s, last_s = sorted((file.time_s, file.end.time_s))
            is_near = first_s - _MARGIN_S < until_s and since_s < last_s + _MARGIN_S
            if is_near or file.header.version == 1 or numbering == redated:
                kept.append(file)
        return kept[::-1]


def date_of(time_s: float) -> datetime:
    try:
        return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=time_s)
    except OverflowError:
        raise SigedgeError(f"It has the impossible time {time_s:g} s. Copy it again.") from None


def numbered_files(folder: Path) -> list[tuple[int, Path]]:
    """The daemon's files in a folder, oldest first. Numbers give the order, as clocks can be set back."""
    matches = (_FILE_NAME.fullmatch(path.name) for path in folder.iterdir())
    return sorted((int(match[1]), folder / match[0]) for match in matches if match)


def read_file(path: Path, place: int = 0) -> File | None:
    """None if it holds no whole block."""
    with opened(path) as data:
        header = read_header(data)
        ends = read_ends(data, header)
    return File(path, header, *ends, place) if ends else None


def last_file(folder: Path, numbering: str | None = None) -> File | None:
    """The newest that has a block, and that numbering if one is given."""
    for _, path in reversed(numbered_files(folder) if folder.is_dir() else []):
        with suppress(SigedgeError, FileNotFoundError):
            if (file := read_file(path)) and numbering in (None, file.header.signal.numbering):
                return file
    return None


def find_runs(path: Path, measured: bool) -> list[Run]:
    """In the order in which they began. If `measured`, the input alone, wherever it was kept."""
    notes: list[str] = []
    if path.is_dir() and path.resolve().name == RAW_FOLDER and any(path.resolve().parent.glob(f"*{SUFFIX}")):
        files = _input_files(path.resolve().parent, notes)
    elif measured and path.is_dir():
        files = _input_files(path, notes)
    else:
        files = _listed(path, notes)
        files = _require_input(files, _measured(files), notes) if measured else files
    if not files:
        raise SigedgeError("It holds no whole block of samples. Copy it again.")
    runs: list[Run] = []
    for file in files:
        if run := next((run for run in reversed(runs) if run.takes(file.header.signal)), None):
            run.files.append(file)
        else:
            runs.append(Run([file], notes.copy()))
    return runs


def listed_runs(runs: list[Run]) -> str:
    named = [f"Run {number}: {run}" for number, run in enumerate(runs, 1)]
    return ". ".join(named if len(named) <= _RUNS_LISTED else ["..", *named[-_RUNS_LISTED:]])


def _listed(path: Path, notes: list[str]) -> list[File]:
    paths = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else files_of(path)
    if not paths and not path.is_dir():
        raise SigedgeError("No such file. Check the name.")
    files: list[File] = []
    for one in paths:
        try:
            files += filter(None, [read_file(one, len(files))])
        except FileNotFoundError:  # a running daemon has deleted it
            continue
        except DamagedHeaderError:
            if len(paths) == 1:
                raise
            notes.append(f"{one.name} has a damaged header, and was left out.")
    return files


def _measured(files: list[File]) -> list[File]:
    return [file for file in files if file.header.signal.task in _MEASURED_TASKS]


def _input_files(folder: Path, notes: list[str]) -> list[File]:
    """Those of raw/, and those beside it that hold input which it lacks, as from before a model was added."""
    raw = _listed(folder / RAW_FOLDER, notes) if (folder / RAW_FOLDER).is_dir() else []
    spans: list[list[float]] = []  # of the raw files, joined where they touch
    for first_s, last_s in sorted(sorted((file.time_s, file.end.time_s)) for file in raw):
        if spans and first_s <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], last_s)
        else:
            spans.append([first_s, last_s])
    numberings = {file.header.signal.numbering for file in raw}

    def is_in_raw(file: File) -> bool:
        if not file.header.signal.task:
            return False
        if file.header.version > 1:
            return file.header.signal.numbering.partition("/")[0] in numberings
        return any(first_s <= file.end.time_s and file.time_s <= last_s for first_s, last_s in spans)

    beside = [file for file in _listed(folder, notes) if not is_in_raw(file)]
    if not raw:
        return _require_input(beside, _measured(beside), notes)
    kept = _require_input([*beside, *raw], [*_measured(beside), *raw], notes)
    # Each folder keeps its own order. Their frame numbers rise together, but their places do not compare.
    files = sorted(kept, key=lambda file: file.end.stop) if len(kept) > len(raw) else raw
    return [File(one.path, one.header, one.time_s, one.flags, one.end, at) for at, one in enumerate(files)]


def _require_input(files: list[File], kept: list[File], notes: list[str]) -> list[File]:
    if files and not kept:
        raise SigedgeError(
            "It holds a pipeline's results, not what the sensor measured. "
            f"Record with keep_raw = true, and give the whole folder or files of its {RAW_FOLDER}/."
        )
    if len(kept) < len(files):
        notes.append(f"{len(files) - len(kept):,} files of results were left out, whose input was not kept.")
    return kept

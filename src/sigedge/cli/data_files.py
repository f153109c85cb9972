"""What all commands that take data share: the reader's options, and the naming of outputs."""

import functools
import glob
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigedge.cli.options import POSITIVE
from sigedge.core.errors import SigedgeError

if TYPE_CHECKING:
    from sigedge.core.recording import Recording

_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "columns": ("--columns", {"metavar": "A,B", "help": "The signals, by name or by number from 1."}),
    "rate_hz": ("--rate", {"type": POSITIVE, "metavar": "HZ", "help": "Sample rate; overrides the file's."}),
    "variable": ("--variable", {"metavar": "NAME", "help": "The array, group, sheet or block to read."}),
    "kind": ("--kind", {"type": click.Choice(["time", "spectrum"]), "help": "What the file holds."}),
    "axis_column": (
        "--axis-column",
        {"metavar": "NAME", "help": "The column of times or of the spectral axis, or 'none'."},
    ),
    "time_format": ("--time-format", {"metavar": "FORMAT", "help": "Such as '%d/%m/%Y %H:%M:%S'."}),
    "decimal": ("--decimal", {"type": click.Choice([".", ","]), "help": "The decimal mark of text."}),
    "encoding": ("--encoding", {"metavar": "NAME", "help": "The encoding of text, such as cp1251."}),
    "dtype": ("--dtype", {"metavar": "TYPE", "help": "Read raw binary of this type, such as int16."}),
    "channels": (
        "--raw-channels",
        {"type": click.IntRange(1), "metavar": "N", "help": "Interleaved in raw binary."},
    ),
    "since": ("--since", {"metavar": "TIME", "help": "Read from then on, such as 2026-01-31T12:00 (UTC)."}),
    "until": ("--until", {"metavar": "TIME", "help": "Read up to then."}),
    "run": ("--run", {"type": click.IntRange(1), "metavar": "N", "help": "That run of a daemon's folder."}),
}


def reading_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the reader's options to a command, which gets those given as `reading`, the keywords of `read`."""

    @functools.wraps(function)
    def gather(*arguments: Any, **keywords: Any) -> Any:
        given = {keyword: keywords.pop(f"read_{keyword}") for keyword in _OPTIONS}
        reading = {keyword: value for keyword, value in given.items() if value is not None}
        return function(*arguments, reading=reading, **keywords)

    for keyword, (flag, settings) in reversed(_OPTIONS.items()):
        flags = (flag, "--rate-hz") if keyword == "rate_hz" else (flag,)
        click.option(*flags, f"read_{keyword}", **settings)(gather)
    return gather


def read_data(
    paths: Iterable[str | Path], reading: dict[str, Any], one_run: bool = False
) -> list["Recording"]:
    """The measured input in each path, and each run of it. What the reader assumed goes to standard error."""
    from sigedge.board.inputs import read_measured, read_measured_runs

    recordings = []
    for path in paths:
        runs = [read_measured(path, **reading)] if one_run else read_measured_runs(path, **reading)
        recordings += runs
        if len(runs) > 1:
            click.echo(f"{path}: All of its {len(runs)} runs are used. --run N picks one.", err=True)
        for note in dict.fromkeys(note for run in runs for note in run.source.notes):
            click.echo(f"{path}: {note}", err=True)
    return recordings


def pair_outputs(
    inputs: Sequence[str | Path], output: str | Path, suffix: str | None = None
) -> list[tuple[Path, Path]]:
    """Each input with the file to write for it.

    `output` is a folder if there are several inputs, if it is one already or if it ends in a slash. Files
    in it are named after their inputs, with `suffix`, else the input's own if it can be written, else .csv.
    """
    from sigedge.core.storage import refuse_overwriting
    from sigedge.io.formats import WRITTEN_SUFFIXES, files_of

    sources, target = [Path(one) for one in inputs], Path(output)
    if len(sources) == 1 and not target.is_dir() and not str(output).endswith(os.sep):
        pairs = [(sources[0], target)]
    elif not target.is_dir() and (target.exists() or target.suffix.lower() in WRITTEN_SUFFIXES):
        raise SigedgeError(f"{len(sources)} inputs need a folder as their output, and {target} names a file.")
    else:
        pairs = [(source, target / _output_name(source, suffix, WRITTEN_SUFFIXES)) for source in sources]

    files_read = {_identity(file): file for source in sources for file in files_of(source)}
    source_of: dict[Path, Path] = {}
    for source, written in pairs:
        if written in source_of:
            raise SigedgeError(
                f"{source_of[written]} and {source} would both be written to {written}. "
                "Rename one, or run them into separate folders."
            )
        source_of[written] = source
        if written.exists():
            refuse_overwriting(written, filter(None, [files_read.get(_identity(written))]))
    return pairs


def _identity(path: Path) -> tuple[int, int]:
    """The same under any name, so that thousands of files need not be compared in pairs."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _output_name(source: Path, suffix: str | None, written_suffixes: Sequence[str]) -> str:
    is_pattern = not source.exists() and glob.escape(source.name) != source.name
    stem = source.resolve().parent.name if is_pattern else source.absolute().stem
    if suffix:
        return f"{stem}.{suffix.removeprefix('.')}"
    return stem + (source.suffix if source.suffix.lower() in written_suffixes else ".csv")

"""Writing a recording that comes in pieces, because it may be too long for memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sigedge.core.errors import SigedgeError
from sigedge.core.parts import elapsed_since, joined
from sigedge.core.recording import Recording
from sigedge.core.storage import whole_file
from sigedge.io.files import check_output, write
from sigedge.io.formats import format_to_write
from sigedge.io.limits import MAX_VALUES
from sigedge.io.named.layout import ELAPSED, INSERTED, variables_of
from sigedge.io.named.spooled import Spooled
from sigedge.io.named.variables import Variables
from sigedge.io.protocols import ArraySaver
from sigedge.io.text.writing import write_rows

_SPOOLED_FORMATS = ("npy", "npz", "hdf5")


def write_pieces(path: Path, pieces: Iterable[Recording]) -> None:
    """As `write` of the joined pieces. Where the format allows it, only one is in memory at a time."""
    rest = iter(pieces)
    first_two = list(islice(rest, 2))
    head, entry, pieces = first_two[0], format_to_write(path), chain(first_two, rest)
    check_output(path, head)
    if len(first_two) > 1 and entry.module_name == "text" and head.has_channels:
        with whole_file(path) as scratch:
            write_rows(scratch, pieces)
    elif len(first_two) > 1 and entry.module_name in _SPOOLED_FORMATS:
        module = entry.module
        assert isinstance(module, ArraySaver)
        with whole_file(path) as scratch, ExitStack() as spools:
            module.save(scratch, _spooled(head, pieces, scratch.parent, spools))
    else:
        write(path, joined_within_limit(pieces, f"{entry.name} is written at once"))


def joined_within_limit(pieces: Iterable[Recording], reason: str) -> Recording:
    held, values = [], 0
    for piece in pieces:
        held.append(piece)
        if (values := values + piece.values.size) > MAX_VALUES:
            raise SigedgeError(
                f"{reason}, and the result has over {MAX_VALUES:,} values. Write .sgr, or give --until."
            )
    return joined(held)


def _spooled(head: Recording, pieces: Iterator[Recording], folder: Path, spools: ExitStack) -> Variables:
    """The variables of the first piece, of which those with a value for each frame hold all pieces."""
    variables, frames = variables_of(head), 0
    growing = {variables.main, ELAPSED, INSERTED, *head.source.variables}
    growing |= {name for name in variables.arrays if name.startswith("extras/") and head.has_channels}
    arrays: dict[str, Any] = dict(variables.arrays)
    for piece in pieces:
        for name, values in variables_of(piece).arrays.items():
            if name not in growing:
                continue
            if name in (ELAPSED, INSERTED):
                values = elapsed_since(piece, head) if name == ELAPSED else values + frames
            if isinstance(arrays.get(name), Spooled):
                arrays[name].append(values)
            else:
                scratch = spools.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
                arrays[name] = Spooled(scratch, values, int(name == variables.main and head.has_channels))
        frames += piece.frames
    return Variables(arrays, main=variables.main)

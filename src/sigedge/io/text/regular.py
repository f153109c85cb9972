"""The fast way through a table: NumPy or pandas, wherever every line is a plain row."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import Column
from sigedge.io.limits import MAX_VALUES
from sigedge.io.table.table import has_value
from sigedge.io.text import cells
from sigedge.io.text.cells import COMMA_AND_SPACE, EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.io.text.headings import unguarded
from sigedge.io.text.layout import Layout, is_data, types_of

_TAIL_BYTES = 100_000
_SHORT_CHARACTERS = 1_500_000  # NumPy reads this many in a tenth of the time that pandas takes to load
_SPARE_STAMP_BYTES = 8  # for a fraction of a second that the last row of a block lacks


def file_columns(path: Path, encoding: str, layout: Layout) -> list[Array] | None:
    """As `regular_columns`, of a whole file, which pandas can share out among threads."""
    with path.open("rb") as file:
        size_bytes = file.seek(0, os.SEEK_END)
        file.seek(max(0, size_bytes - _TAIL_BYTES))
        tail = file.read().decode(encoding, "replace").replace("\r\n", "\n").removesuffix("\n")
    values = size_bytes / _TAIL_BYTES * tail.count("\n") * layout.width
    if values > MAX_VALUES or layout.delimiter == COMMA_AND_SPACE or not _may_be_regular(tail, layout):
        return None
    source = {"skiprows": layout.first_line, "encoding": encoding, "encoding_errors": "replace"}
    columns = _by_pandas(source | {"filepath_or_buffer": path, "compression": None}, tail, layout)
    return columns if columns and not _rows_without_numbers(columns, layout).size else None


def regular_columns(text: str, layout: Layout) -> list[Array] | None:
    """A row for each line of `text`, whose last has no line end; nothing if any needs a closer look."""
    if not _may_be_regular(text, layout):
        return None
    columns = _by_numpy(text, layout)
    if not columns:
        tabbed = text.replace(COMMA_AND_SPACE, "\t") if layout.delimiter == COMMA_AND_SPACE else text
        columns = _by_pandas({"filepath_or_buffer": io.BytesIO(tabbed.encode())}, text, layout)
    if not columns or len(columns[0]) != text.count("\n") + 1:
        return None
    hollow = _rows_without_numbers(columns, layout)
    lines = text.split("\n") if hollow.size else []
    return columns if all(_is_gap(lines[at], layout) for at in hollow) else None


def as_text(values: Array) -> Array:
    """Of a column that holds text, and perhaps numbers and gaps."""
    import pandas as pd

    codes, distinct = pd.factorize(values)
    texts = [unguarded(one.strip()) if isinstance(one, str) else f"{one:.15g}" for one in distinct]
    return np.array([*texts, ""], dtype=object)[codes]


def _last_line(text: str) -> str:
    return text[text.rfind("\n") + 1 :]


def _may_be_regular(text: str, layout: Layout) -> bool:
    last = cells.split(_last_line(text), layout.delimiter)
    is_plain = not any(layout.cell_units) and not {".", ","} <= set(layout.decimals)
    return is_plain and len(last) == layout.width and is_data(last, types_of(last), layout.types)


def _by_numpy(text: str, layout: Layout) -> list[Array] | None:
    """Takes short tables of nothing but numbers."""
    if len(text) > _SHORT_CHARACTERS or set(layout.types) != {NUMBER} or layout.long_integers:
        return None
    if "," in layout.decimals or "\n\n" in f"\n{text}":
        return None
    delimiter = None if layout.delimiter == WHITESPACE else layout.delimiter[0]
    with suppress(ValueError):
        columns = np.loadtxt(text.split("\n"), delimiter=delimiter, comments=None, ndmin=2).T
        return list(np.ascontiguousarray(columns))
    return None


def _by_pandas(source: dict[str, Any], tail: str, layout: Layout) -> list[Array] | None:
    import pandas as pd

    line = _last_line(tail)
    last = cells.split(line, layout.delimiter)
    # Stamps as bytes take a third of the time that Python's strings do.
    stamp_dtypes = [f"S{max(len(cell), 19) + _SPARE_STAMP_BYTES}" for cell in last]
    dtypes = {
        at: {NUMBER: "f8", STAMPED: stamp_dtypes[at]}.get(one, "O") for at, one in enumerate(layout.types)
    }
    dtypes |= dict.fromkeys(layout.long_integers, "i8")
    gaps = {at: cells.MISSING for at, one in enumerate(layout.types) if one in (NUMBER, EMPTY)}
    try:
        frame = pd.read_csv(
            **source,
            sep={WHITESPACE: r"\s+", COMMA_AND_SPACE: "\t"}.get(layout.delimiter, layout.delimiter),
            header=None,
            # Given one type, pandas fills a single array, whose rows can become the recording's.
            dtype="f8" if set(dtypes.values()) == {"f8"} else dtypes,
            decimal="," if "," in layout.decimals else ".",
            na_values=cells.MISSING if len(gaps) == layout.width else gaps,
            keep_default_na=False,
            skipinitialspace=f"{layout.delimiter} " in line or line.startswith(" "),
            skip_blank_lines=False,
        )
        if frame.shape[1] != layout.width:
            return None
        columns = [_tidy(frame[at].to_numpy(), dtype, at, layout) for at, dtype in dtypes.items()]
    except (ValueError, OverflowError):
        return None
    has_short_rows = layout.delimiter == WHITESPACE and not has_value(Column("", columns[-1])).all()
    return None if has_short_rows else columns


def _tidy(values: Array, dtype: str, at: int, layout: Layout) -> Array:
    """Raises ValueError if the column needs a closer look."""
    import pandas as pd

    if layout.types[at] == STAMPED:
        stamps = np.ascontiguousarray(values, dtype)  # older pandas gives objects
        if stamps.view(np.uint8).reshape(len(stamps), -1)[:, -1].any():
            raise ValueError("a stamp may be cut")
        return stamps
    if dtype != "O":
        return values
    if layout.types[at] == EMPTY:
        codes, distinct = pd.factorize(values)
        if all(cells.type_of(one.strip()) not in (TEXT, STAMPED) for one in distinct):
            numbers = [cells.to_number(one.strip(), layout.decimals[at]) for one in distinct]
            return np.array([*numbers, np.nan])[codes]
    return as_text(values)


def _rows_without_numbers(columns: list[Array], layout: Layout) -> Array:
    """Blank lines and remarks come back as such rows, and so do true gaps."""
    first, *others = (column for column, one in zip(columns, layout.types, strict=True) if one == NUMBER)
    rows = np.flatnonzero(np.isnan(first))
    for column in others:
        rows = rows[np.isnan(column[rows])]
    return rows


def _is_gap(line: str, layout: Layout) -> bool:
    row = cells.split(line, layout.delimiter)
    found = types_of(row)
    is_marked = found == EMPTY * layout.width and STAMPED not in layout.types
    return is_marked or not any(row) or is_data(row, found, layout.types)

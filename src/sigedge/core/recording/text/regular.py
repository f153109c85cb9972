"""The fast way through a table: pandas, wherever every line is a plain row."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigedge.core.arrays import Array
from sigedge.core.recording.limits import MAX_VALUES
from sigedge.core.recording.recording import Column
from sigedge.core.recording.table.table import has_value
from sigedge.core.recording.text import cells
from sigedge.core.recording.text.cells import COMMA_AND_SPACE, EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.core.recording.text.headings import unguarded
from sigedge.core.recording.text.layout import Layout, is_data, types_of

_TAIL_BYTES = 100_000
_USUAL_GAPS = ("", "NaN", "nan", "NA", "N/A", "#N/A", "null")
_SPARE_STAMP_BYTES = 8  # for a fraction of a second that the last row of a block lacks


def file_columns(path: Path, encoding: str, layout: Layout) -> list[Array] | None:
    """As `regular_columns`, of a whole file, which pandas can share out among threads."""
    with path.open("rb") as file:
        size_bytes = file.seek(0, os.SEEK_END)
        file.seek(max(0, size_bytes - _TAIL_BYTES))
        tail = file.read().decode(encoding, "replace").replace("\r\n", "\n")
    values = size_bytes / _TAIL_BYTES * tail.count("\n") * layout.width
    if values > MAX_VALUES or layout.delimiter == COMMA_AND_SPACE:
        return None
    source = {"skiprows": layout.first_line, "encoding": encoding, "encoding_errors": "replace"}
    return _columns(tail, layout, source | {"filepath_or_buffer": path, "compression": None})


def regular_columns(block: str, layout: Layout) -> list[Array] | None:
    """A row for each line of `block`; nothing if any line needs a closer look."""
    text = block.replace(COMMA_AND_SPACE, "\t") if layout.delimiter == COMMA_AND_SPACE else block
    return _columns(block, layout, {"filepath_or_buffer": io.BytesIO(text.encode())})


def _columns(tail: str, layout: Layout, source: dict[str, Any]) -> list[Array] | None:
    last_line = tail[tail.rfind("\n", 0, -1) + 1 :].rstrip("\n")
    last = cells.split(last_line, layout.delimiter)
    if len(last) != layout.width or not is_data(last, types_of(last), layout.types):
        return None
    if any(layout.cell_units) or {".", ","} <= set(layout.decimals):
        return None
    try:
        frame = _frame(source, layout, last, f"{layout.delimiter} " in last_line or last_line.startswith(" "))
    except (ValueError, OverflowError):
        return None
    if frame.shape[1] != layout.width:
        return None
    columns = [_tidy(frame[at].to_numpy(), one, last[at]) for at, one in enumerate(layout.types)]
    # Blank lines, comments and short rows all come back as rows with holes.
    first, *others = (column for column, one in zip(columns, layout.types, strict=True) if one == NUMBER)
    holes = np.flatnonzero(np.isnan(first))
    if holes.size and np.all([np.isnan(column[holes]) for column in others], axis=0).any():
        return None
    if layout.delimiter == WHITESPACE and not has_value(Column("", columns[-1])).all():
        return None
    stamps = (column for column, one in zip(columns, layout.types, strict=True) if one == STAMPED)
    return None if any(map(_may_be_cut, stamps)) else columns


def as_text(values: Array) -> Array:
    """Of a column that holds text, and perhaps numbers and gaps."""
    codes, distinct = pd.factorize(values)
    texts = [unguarded(one.strip()) if isinstance(one, str) else f"{one:.15g}" for one in distinct]
    return np.array([*texts, ""], dtype=object)[codes]


def _frame(source: dict[str, Any], layout: Layout, row: list[str], is_padded: bool) -> pd.DataFrame:
    dtypes: dict[int, Any] = {}
    for at, one in enumerate(layout.types):
        # Stamps as bytes take a third of the time that Python's strings do.
        dtypes[at] = {STAMPED: _stamp_dtype(row[at]), TEXT: object}.get(one, np.float64)
    dtypes |= dict.fromkeys(layout.long_integers, np.int64)
    return pd.read_csv(
        **source,
        sep={WHITESPACE: r"\s+", COMMA_AND_SPACE: "\t"}.get(layout.delimiter, layout.delimiter),
        header=None,
        # Given one type, pandas fills a single array, whose rows can become the recording's.
        dtype=np.float64 if set(dtypes.values()) == {np.float64} else dtypes,
        decimal="," if "," in layout.decimals else ".",
        # Rarer marks of a gap make the block irregular.
        na_values={at: _USUAL_GAPS for at, one in enumerate(layout.types) if one in (NUMBER, EMPTY)},
        keep_default_na=False,
        skipinitialspace=is_padded,
        skip_blank_lines=False,
    )


def _stamp_dtype(example: str) -> str:
    return f"S{max(len(example), 19) + _SPARE_STAMP_BYTES}"


def _tidy(values: Array, kind: str, example: str) -> Array:
    if kind == STAMPED:  # older pandas gives objects
        return np.ascontiguousarray(values, _stamp_dtype(example))
    return as_text(values) if kind == TEXT else values


def _may_be_cut(stamps: Array) -> bool:
    return bool(stamps.view(np.uint8).reshape(len(stamps), -1)[:, -1].any())

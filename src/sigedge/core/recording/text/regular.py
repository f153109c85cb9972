"""The fast way through a table: pandas, on blocks of lines in which every line is a plain row."""

import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from sigedge.core.arrays import Array
from sigedge.core.recording.recording import Column
from sigedge.core.recording.table.table import has_value
from sigedge.core.recording.text import cells
from sigedge.core.recording.text.cells import COMMA_AND_SPACE, EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.core.recording.text.headings import unguarded
from sigedge.core.recording.text.layout import Layout, is_data, types_of

_THREADS = min(4, os.cpu_count() or 1)
_SPARE_STAMP_BYTES = 8  # for a fraction of a second that the last row of a block lacks


def with_columns(blocks: Iterable[str], layout: Layout) -> Iterator[tuple[str, list[Array] | None]]:
    """Each block with its `regular_columns`, which are parsed a few blocks ahead."""
    ahead: deque[tuple[str, Future[list[Array] | None]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in blocks:
            ahead.append((block, pool.submit(regular_columns, block, layout)))
            if len(ahead) > _THREADS:
                oldest, columns = ahead.popleft()
                yield oldest, columns.result()
        yield from ((block, columns.result()) for block, columns in ahead)


def regular_columns(block: str, layout: Layout) -> list[Array] | None:
    """A row for each line of `block`; nothing if any line needs a closer look."""
    last_line = block[block.rfind("\n", 0, -1) + 1 :].rstrip("\n")
    last = cells.split(last_line, layout.delimiter)
    if len(last) != layout.width or not is_data(last, types_of(last), layout.types):
        return None
    if any(layout.cell_units) or {".", ","} <= set(layout.decimals):
        return None
    try:
        frame = _frame(block, layout, last)
    except (ValueError, OverflowError):
        return None
    if frame.shape[1] != layout.width:
        return None
    columns = [_tidy(frame[at].to_numpy(), one, last[at]) for at, one in enumerate(layout.types)]
    # Blank lines, comments and short rows all come back as rows with holes.
    holes = [np.isnan(column) for column, one in zip(columns, layout.types, strict=True) if one == NUMBER]
    if np.logical_and.reduce(holes).any():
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


def _frame(block: str, layout: Layout, row: list[str]) -> pd.DataFrame:
    dtypes: dict[int, Any] = {}
    for at, one in enumerate(layout.types):
        # Stamps as bytes take a third of the time that Python's strings do.
        dtypes[at] = {STAMPED: _stamp_dtype(row[at]), TEXT: object}.get(one, np.float64)
    if layout.delimiter == COMMA_AND_SPACE:
        block = block.replace(COMMA_AND_SPACE, "\t")
    return pd.read_csv(
        io.BytesIO(block.encode()),
        sep={WHITESPACE: r"\s+", COMMA_AND_SPACE: "\t"}.get(layout.delimiter, layout.delimiter),
        header=None,
        dtype=dtypes | dict.fromkeys(layout.long_integers, np.int64),
        decimal="," if "," in layout.decimals else ".",
        # Rarer marks of a gap make the block irregular.
        na_values={at: ["", "NaN", "nan"] for at, one in enumerate(layout.types) if one in (NUMBER, EMPTY)},
        keep_default_na=False,
        skipinitialspace=f"{layout.delimiter} " in block[:1000] or block.startswith(" "),
        skip_blank_lines=False,
        low_memory=False,
    )


def _stamp_dtype(example: str) -> str:
    return f"S{max(len(example), 19) + _SPARE_STAMP_BYTES}"


def _tidy(values: Array, kind: str, example: str) -> Array:
    if kind == STAMPED:  # older pandas gives objects
        return np.ascontiguousarray(values, _stamp_dtype(example))
    return as_text(values) if kind == TEXT else values


def _may_be_cut(stamps: Array) -> bool:
    return bool(stamps.view(np.uint8).reshape(len(stamps), -1)[:, -1].any())

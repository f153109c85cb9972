"""From a text file to a table."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording
from sigedge.io.limits import MAX_LINE_CHARACTERS, check_limit
from sigedge.io.options import Options
from sigedge.io.table.table import Table, has_value
from sigedge.io.table.to_recording import recording_of_table
from sigedge.io.table.wide import turned_if_wide
from sigedge.io.text import cells
from sigedge.io.text.body import Body
from sigedge.io.text.decoding import open_text
from sigedge.io.text.headings import find_headings, settings_in
from sigedge.io.text.layout import DAMAGED_NUMBER, Layout, find_layout
from sigedge.io.text.regular import file_columns

_BLOCK_CHARACTERS = 2_000_000
_HEAD_LINES = 3000
_HEAD_ROWS = 400
_HEAD_CHARACTERS = 100_000
_WORD = re.compile(r"[^\W\d]{3}")
_WITHIN_QUOTES = r'[^"\n]{0,500}(?:""[^"\n]{0,500}){0,20}'
_WRAPPED_CELL = re.compile(rf'"(?<![^,;\t\n]"){_WITHIN_QUOTES}(?:\n{_WITHIN_QUOTES}){{1,20}}"(?=[,;\t\n])')
_MAX_SETTINGS_BESIDE = 60  # rows
_MAX_COLUMNS_WITH_SETTINGS = 50


def read(path: Path, options: Options) -> Recording:
    with open_text(path, options.encoding) as file:
        return recording_of_text(file, options)


def recording_of_text(file: TextIO, options: Options, delimiter: str | None = None) -> Recording:
    return recording_of_table(turned_if_wide(table_of_text(file, options, delimiter)), options)


def table_of_text(file: TextIO, options: Options, delimiter: str | None = None) -> Table:
    blocks = _blocks(file)
    first_block = next(blocks, "")
    if not first_block.strip():
        raise SigedgeError("It is empty. Export the data again.")
    # Some loggers end lines with CR CR LF, which reads as a blank line after each.
    if first_block.count("\n\n") > 0.45 * first_block.count("\n") > 2:
        blocks = (block.lstrip("\n").replace("\n\n", "\n") for block in blocks)
        first_block = first_block.replace("\n\n", "\n")
    lines = _head(first_block)
    try:
        layout = find_layout(
            lines, delimiter or cells.find_delimiter(lines, options.decimal), options.decimal
        )
        headings = find_headings(lines, layout)
        body = Body(layout, lines[headings.first_line : layout.first_line])
        # pandas would take an open quotation mark in the preamble to run on into the rows.
        is_skippable = not _leave_a_quote_open(lines[: layout.first_line])
        is_long = isinstance(file, io.TextIOWrapper) and len(first_block) >= _BLOCK_CHARACTERS
        if is_long and is_skippable and (values := file_columns(Path(file.name), file.encoding, layout)):
            line_numbers = np.arange(len(values[0]), dtype=np.int32)
            line_numbers += layout.first_line + 1
        else:
            rest = first_block[sum(len(line) + 1 for line in lines[: layout.first_line]) :]
            values, line_numbers = body.read(itertools.chain([rest], blocks))
    except csv.Error as error:
        raise SigedgeError(
            f"Its quoted cells cannot be read ({error}). Check its quotation marks."
        ) from error
    units = [unit or typed for unit, typed in zip(headings.units, layout.cell_units, strict=True)]
    preamble = lines[: headings.first_line]
    table = Table(
        list(map(Column, headings.names, values, units)),
        headings.spelled,
        "\n".join(preamble),
        settings_in(preamble) | headings.settings,
        line_numbers,
        notes=body.notes,
    )
    _lift_settings_beside(table)
    table.notes += [
        f"Column {column.name!r} holds text such as {column.values[0]!r}, so it is not a signal."
        for column in table.named()
        if column.values.dtype == object and _holds_readings(column.values)
    ]
    if not delimiter:
        table.notes += _doubt_of_points(lines[layout.first_line], layout)
    return table


def _doubt_of_points(line: str, layout: Layout) -> list[str]:
    """Those who separate with semicolons may write 46.876 for a whole number."""
    row = cells.split(line, ";") if layout.delimiter == ";" and not any(layout.decimals) else []
    doubtful = [cell for cell in row if "." in cell and cells.type_of(cell) == cells.NUMBER]
    return [
        f"The point in {cell!r} was taken as a decimal mark. If not, give --decimal ','."
        for cell in doubtful[:1]
    ]


def _holds_readings(texts: Array) -> bool:
    """True of '<1.5', and of '46.9*3F' where a checksum or the next number stands too close."""
    first, last = texts[0], texts[-1]
    return bool(
        DAMAGED_NUMBER.fullmatch(first) or (first != last and re.match(r"[-+]?\d+\.\d+[^.\d]", first))
    )


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole lines."""
    while block := file.read(_BLOCK_CHARACTERS):
        end = file.readline(MAX_LINE_CHARACTERS)
        check_limit(len(end) + 1, MAX_LINE_CHARACTERS, "or more characters in one line")
        block += end
        # Instruments pad with NUL, and old programs end a file with Ctrl-Z.
        for mark in filter(block.__contains__, "\0\x1a\ufeff"):
            block = block.replace(mark, "")
        # A quoted cell can hold line breaks, as in a spreadsheet's two-line heading.
        if '"' in block and _leave_a_quote_open(block.split("\n")):
            block = _WRAPPED_CELL.sub(lambda cell: cell[0].replace("\n", " "), block)
        yield block


def _leave_a_quote_open(lines: list[str]) -> bool:
    return any(line.count('"') % 2 for line in lines)


def _head(block: str) -> list[str]:
    """Enough lines to hold the preamble and a sample of the rows."""
    lines = block.removesuffix("\n").split("\n", _HEAD_LINES)[:_HEAD_LINES]
    check_limit(max(map(len, lines)), MAX_LINE_CHARACTERS, "characters in one line")
    characters = wordless = 0
    for count, line in enumerate(lines, 1):
        characters += len(line)
        wordless = 0 if _WORD.search(line) else wordless + bool(line.strip())
        if (
            wordless > _HEAD_ROWS
            or (characters > _HEAD_CHARACTERS and wordless > 3)
            or characters > 4 * _HEAD_CHARACTERS
        ):
            return lines[:count]
    return lines


def _lift_settings_beside(table: Table) -> None:
    """Oscilloscopes put their settings in short columns, before each pair of time and signal."""
    columns, rows = table.columns, len(table.columns[0].values)
    top = min(_MAX_SETTINGS_BESIDE, rows - 1)
    if all(column.name for column in columns[1:]):
        return
    is_short = [not has_value(column)[top:].any() for column in columns[:_MAX_COLUMNS_WITH_SETTINGS]]
    for at in range(len(is_short) - 1):
        keys = columns[at]
        if (
            keys.values.dtype != object
            or not (is_short[at] and is_short[at + 1])
            or np.count_nonzero(has_value(keys)) < 2
        ):
            continue
        found = {
            key: str(one) for key, one in zip(keys.values[:top], columns[at + 1].values, strict=False) if key
        }
        table.header = found | table.header
        table.preamble += "\n".join(["", *found])
        end = next((later for later in range(at, len(is_short)) if not is_short[later]), len(is_short))
        columns[at:end] = [Column("", np.full(rows, np.nan))] * (end - at)
        if "Origin" in found and end + 1 < len(columns) and not columns[end].name:
            columns[end] = Column("time", columns[end].values, found.get("Horizontal Units", ""))
            columns[end + 1] = Column(
                found["Origin"], columns[end + 1].values, found.get("Vertical Units", "")
            )

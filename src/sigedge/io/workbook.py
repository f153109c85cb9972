"""Excel workbooks. A sheet is read as the text that it would be exported as."""

import csv
import io
import re
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit
from sigedge.io.options import Options
from sigedge.io.selection import listing
from sigedge.io.text.to_table import recording_of_text

_CELL_ADDRESS = re.compile(rb"""[<:]c\s[^>]{0,200}?\br=["']([A-Z]{1,3})(\d{1,9})["'][^>/]{0,200}>""")
_CHUNK_BYTES = 1 << 22


def read(path: Path, options: Options) -> Recording:
    with parsing("an Excel workbook"):
        _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.variable is not None and options.variable not in book.sheet_names:
            raise SigedgeError(
                f"It has no sheet {options.variable!r}. Give --variable one of {listing(book.sheet_names)}."
            )
        names = book.sheet_names if options.variable is None else [options.variable]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    rows = _pick(sheets)
    text = io.StringIO()
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(map(_text, row) for row in rows)
    text.seek(0)
    return recording_of_text(text, options, ";")


def _pick(sheets: dict[str, list[list[Any]]]) -> list[list[Any]]:
    """The one sheet of data, among those of notes and settings."""
    sizes = {
        name: sum(any(not isinstance(cell, str) or cell[-1:].isdigit() for cell in row) for row in rows)
        for name, rows in sheets.items()
    }
    most = max(sizes.values(), default=0)
    tables = [name for name, size in sizes.items() if size == most or size > max(most / 2, 8) or size > 200]
    if len(tables) != 1 and most:
        raise SigedgeError(f"Several sheets hold data: {listing(tables)}. Pick one with --variable.")
    return sheets[tables[0]] if tables else []


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A fourth decimal keeps '1.234' from being taken for a thousand among text with decimal commas.
        text = repr(cell)
        return f"{text}0" if text[-4:-3] == "." else text.removesuffix(".0")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return " ".join(str(cell).split())


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
        return
    with zipfile.ZipFile(path) as archive:
        check_limit(
            sum(one.file_size for one in archive.infolist()), MAX_WORKBOOK_BYTES, "bytes when unpacked"
        )
        # A sheet is loaded as a full rectangle, so one stray cell far out could take all memory.
        cells = sum(_rectangle(archive, name) for name in archive.namelist())
        check_limit(cells, MAX_WORKBOOK_CELLS, "cells up to the last one used")


def _rectangle(archive: zipfile.ZipFile, name: str) -> int:
    rows = columns = 0
    with archive.open(name) as file:
        tail = b""
        while chunk := file.read(_CHUNK_BYTES):
            addresses = _CELL_ADDRESS.findall(tail + chunk)
            tail = chunk[-500:]
            rows = max([rows, *map(int, {row for _, row in addresses})])
            for letters in {letters for letters, _ in addresses}:
                columns = max(columns, sum(26**at * (code - 64) for at, code in enumerate(reversed(letters))))
    return rows * columns

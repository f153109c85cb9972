"""Reading the rows of a table. pandas takes each block of lines that is regular; the rest go line by line."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording.limits import MAX_VALUES, check_limit
from sigedge.core.recording.text import cells
from sigedge.core.recording.text.cells import COMMA_AND_SPACE, EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.core.recording.text.headings import unguarded
from sigedge.core.recording.text.layout import Layout, is_comment, is_data, types_of

_SMALL_BLOCK_CHARACTERS = 20_000
_PIECES = 8
_MAX_ROWS_IN_FOOTER = 8  # more that look like data are a second table


class Body:
    """Gathers the columns, and knows when the footer has begun."""

    def __init__(self, layout: Layout, heading_lines: Iterable[str]) -> None:
        self.notes: list[str] = []
        self._layout = layout
        self._heading_lines = {line.strip() for line in heading_lines}
        self._numeric = [at for at, one in enumerate(layout.types) if one == NUMBER]
        self._parts: list[list[Array]] = []  # the columns of each block, then its line numbers
        self._rows = 0
        self._line = layout.first_line  # the last one read, from 1
        self._blanks: list[int] = []  # lines that are gaps if more rows follow
        self._footer: tuple[int, str] | None = None
        self._rows_in_footer = 0

    def add(self, block: str) -> None:
        """Takes whole lines."""
        if not self._footer and self._add_regular(block):
            return
        pieces = list(_pieces(block))
        if len(pieces) == 1 or self._footer:
            self._add_by_line(block)
            return
        for piece in pieces:
            if self._footer or not self._add_regular(piece):
                self._add_by_line(piece)

    def finish(self) -> tuple[list[Array], Array]:
        """The columns, and the line of each row."""
        if self._footer and any(map(str.isdigit, self._footer[1])):
            line, text = self._footer
            self.notes.append(f"Line {line}, {text[:40]!r}, and all below it were taken as a footer.")
        if not self._parts:
            raise SigedgeError("It holds no whole row of numbers. Export the data again.")
        *columns, lines = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        return [
            _as_text(one) if one.dtype == object and kind == EMPTY else one
            for one, kind in zip(columns, self._layout.types, strict=True)
        ], lines

    def _add_regular(self, block: str) -> bool:
        layout = self._layout
        if any(layout.cell_units) or not self._ends_with_whole_row(block):
            return False
        dtypes: dict[int, Any] = {
            at: object if one in (STAMPED, TEXT) else np.float64 for at, one in enumerate(layout.types)
        }
        separator = {WHITESPACE: r"\s+", COMMA_AND_SPACE: "\t"}.get(layout.delimiter, layout.delimiter)
        if layout.delimiter == COMMA_AND_SPACE:
            block = block.replace(COMMA_AND_SPACE, "\t")
        try:
            frame = pd.read_csv(
                io.BytesIO(block.encode()),
                sep=separator,
                header=None,
                dtype=dtypes | dict.fromkeys(layout.long_integers, np.int64),
                decimal="," if "," in layout.decimals else ".",
                na_values={at: cells.MISSING for at, dtype in dtypes.items() if dtype is not object},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except (ValueError, OverflowError):
            return False
        if frame.shape[1] != layout.width:
            return False
        columns = [column.to_numpy() for _, column in frame.items()]
        # Blank lines, comments and short rows all come back as rows with holes.
        holes = np.logical_and.reduce([np.isnan(columns[at]) for at in self._numeric])
        if holes.any() or (
            layout.delimiter == WHITESPACE and frame.iloc[:, -1].replace("", np.nan).isna().any()
        ):
            return False
        for at, one in enumerate(layout.types):
            if one == TEXT or (one == STAMPED and columns[at][0] != columns[at][0].strip()):
                columns[at] = _as_text(columns[at])
        self._close_gap()
        self._keep(columns, np.arange(self._line + 1, self._line + 1 + len(frame)))
        self._line += len(frame)
        return True

    def _ends_with_whole_row(self, block: str) -> bool:
        row = cells.split(block[block.rfind("\n", 0, -1) + 1 :].rstrip("\n"), self._layout.delimiter)
        return len(row) == self._layout.width and is_data(row, types_of(row), self._layout.types)

    def _add_by_line(self, block: str) -> None:
        layout = self._layout
        rows, numbers = [], []
        lines = block.removesuffix("\n").split("\n")
        for position, line in enumerate(lines):
            self._line += 1
            row = cells.split(line, layout.delimiter)
            if not self._is_row(line, row):
                continue
            if (
                position == len(lines) - 1
                and not block.endswith("\n")
                and len(row) < len(layout.types.rstrip(EMPTY))
            ):
                self.notes.append(f"The last line, {self._line}, is cut short and was left out.")
                continue
            for blank in self._take_blanks():
                rows.append(self._parsed([]))
                numbers.append(blank)
            self._check_width(row)
            rows.append(self._parsed(row))
            numbers.append(self._line)
        if rows:
            self._keep([_column(values) for values in zip(*rows, strict=True)], np.array(numbers))

    def _is_row(self, line: str, row: list[str]) -> bool:
        """Also notes blank lines, and where the footer begins."""
        usual = self._layout.types
        if not any(row):
            if len(row) > 1 or len(usual) == 1:
                self._blanks.append(self._line)
            return False
        if is_comment(line) or line.strip() in self._heading_lines:
            return False
        found = types_of(row)
        if self._footer:
            if found.rstrip(EMPTY) == usual.rstrip(EMPTY):
                self._rows_in_footer += 1
                if self._line <= self._footer[0] + 1 or self._rows_in_footer > _MAX_ROWS_IN_FOOTER:
                    raise SigedgeError(
                        f"Line {self._footer[0]}, {self._footer[1][:60]!r}, is not a row of numbers, but more rows "
                        "follow it. Correct or remove it; if a second table starts there, split the file."
                    )
            return False
        is_gap = len(row) >= len(usual.rstrip(EMPTY)) and all(found[at] == EMPTY for at in self._numeric)
        if is_data(row, found, usual) or (
            is_gap and (TEXT not in found or (TEXT in usual and found.startswith(STAMPED)))
        ):
            return True
        self._footer = (self._line, line.strip())
        return False

    def _check_width(self, row: list[str]) -> None:
        layout = self._layout
        surplus = types_of(row[layout.width :])
        is_short = layout.delimiter == WHITESPACE and len(row) < layout.width
        if is_short or (NUMBER in surplus and TEXT not in surplus):
            raise SigedgeError(
                f"Line {self._line} has {len(row)} cells where the others have {layout.width}, so its values "
                "cannot be placed. Correct or remove it."
            )
        if TEXT in surplus and not any(note.startswith("Text to the right") for note in self.notes):
            self.notes.append(f"Text to the right of the table was left out, first in line {self._line}.")

    def _parsed(self, row: list[str]) -> list[Any]:
        layout, parsed = self._layout, list[Any]()
        for at, one in enumerate(layout.types):
            cell = row[at] if at < len(row) else ""
            if one in (STAMPED, TEXT):
                parsed.append(unguarded(cell))
            elif at in layout.long_integers and cell.isdigit() and int(cell) < 2**63:
                parsed.append(int(cell))
            else:
                try:
                    number = (
                        cell.removesuffix(layout.cell_units[at]).rstrip() if cell not in cells.MISSING else ""
                    )
                    parsed.append(cells.to_number(number, layout.decimals[at]))
                except ValueError:
                    if one == NUMBER:
                        raise self._not_a_number(cell, at) from None
                    parsed.append(unguarded(cell))
        return parsed

    def _not_a_number(self, cell: str, position: int) -> SigedgeError:
        hint = (
            " If the decimal mark was mistaken, give --decimal."
            if "," in cell or ("." in cell and cells.type_of(cell) == NUMBER)
            else ""
        )
        return SigedgeError(
            f"Line {self._line}, column {position + 1}, holds {cell[:40]!r}, which is not a plain number. "
            f"Correct it, or empty the cell to mark a gap.{hint}"
        )

    def _take_blanks(self) -> list[int]:
        blanks, self._blanks = self._blanks, []
        return blanks

    def _close_gap(self) -> None:
        if blanks := self._take_blanks():
            self._keep([np.repeat(_column([one]), len(blanks)) for one in self._parsed([])], np.array(blanks))

    def _keep(self, columns: list[Array], lines: Array) -> None:
        self._rows += len(lines)
        check_limit(self._rows * self._layout.width, MAX_VALUES, "or more values")
        self._parts.append([*columns, lines])


def _pieces(block: str) -> Iterator[str]:
    size, start = max(_SMALL_BLOCK_CHARACTERS, len(block) // _PIECES**2), 0
    while start < len(block):
        end = block.find("\n", start + size) + 1 or len(block)
        yield block[start:end]
        start = end


def _column(values: Iterable[Any]) -> Array:
    listed = list(values)
    return np.array(listed, dtype=object if any(isinstance(one, str) for one in listed) else None)


def _as_text(values: Array) -> Array:
    texts = [
        unguarded(one.strip()) if isinstance(one, str) else "" if one != one else f"{one:.15g}"
        for one in values
    ]
    return np.array(texts, dtype=object)

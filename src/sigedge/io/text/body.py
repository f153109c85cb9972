"""Reading the rows of a table, line by line wherever a block of them is not regular."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.text import cells
from sigedge.io.text.cells import EMPTY, NUMBER, STAMPED, TEXT, WHITESPACE
from sigedge.io.text.headings import unguarded
from sigedge.io.text.layout import COMMENT, Layout, is_comment, is_data, types_of
from sigedge.io.text.regular import as_text, regular_columns

_LEAST_HALVED_CHARACTERS = 4000
_MAX_ROWS_IN_FOOTER = 8  # more that look like data are a second table
_LONGEST_STAMP = 64


class Body:
    """Gathers the columns, and knows when the footer has begun."""

    def __init__(self, layout: Layout, heading_lines: Iterable[str]) -> None:
        self.notes: list[str] = []
        self._layout = layout
        self._heading_lines = {line.strip() for line in heading_lines}
        self._numeric = [at for at, one in enumerate(layout.types) if one == NUMBER]
        blank = "| *" if layout.width > 1 else ""  # in a single column, a blank line is a gap
        self._aside = re.compile(rf"\n(?:{COMMENT.pattern}{blank})(?![^\n])")
        self._least_cells = len(layout.types.rstrip(EMPTY))
        self._parts: list[list[Array]] = []  # the columns of each block, then its line numbers
        self._rows = 0
        self._line = layout.first_line  # the last one read, from 1
        self._blanks: list[int] = []  # lines that are gaps if more rows follow
        self._footer: tuple[int, str] | None = None
        self._rows_in_footer = 0

    def read(self, blocks: Iterable[str]) -> tuple[list[Array], Array]:
        """The columns of blocks of whole lines, and the line of each row."""
        for block in blocks:
            self._add(block)
        if self._footer and (self._rows_in_footer or any(map(str.isdigit, self._footer[1]))):
            line, text = self._footer
            self.notes.append(f"Line {line}, {text[:40]!r}, and all below it were taken as a footer.")
        if not self._parts:
            raise SigedgeError("It holds no whole row of numbers. Export the data again.")
        *joined, lines = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        for at, one in enumerate(self._layout.types):
            if one == EMPTY and joined[at].dtype == object:
                joined[at] = as_text(joined[at])
        return joined, lines

    def _add(self, block: str) -> None:
        """Halves a block that is not regular, so that only the lines near an odd one are read slowly."""
        if not self._footer and self._add_regular(block):
            return
        middle = block.find("\n", len(block) // 2, -1) + 1
        if middle and len(block) > _LEAST_HALVED_CHARACTERS:
            self._add(block[:middle])
            self._add(block[middle:])
        else:
            self._add_by_line(block)

    def _add_regular(self, block: str) -> bool:
        runs = self._aside.split("\n" + block.removesuffix("\n"))  # of rows, between comments and blank lines
        columns = regular_columns("".join(runs)[1:], self._layout)
        if not columns:
            return False
        self._keep_rows([self._parsed([])] * len(self._blanks), self._blanks)
        self._blanks = []
        skipped = np.repeat(np.arange(len(runs), dtype=np.int32), [run.count("\n") for run in runs])
        self._keep(columns, self._line + 1 + np.arange(len(skipped), dtype=np.int32) + skipped)
        self._line += len(skipped) + len(runs) - 1
        return True

    def _add_by_line(self, block: str) -> None:
        rows: list[list[Any]] = []
        numbers: list[int] = []
        lines = block.removesuffix("\n").split("\n")
        open_line = None if block.endswith("\n") else self._line + len(lines)
        for line in lines:
            self._line += 1
            row = cells.split(line, self._layout.delimiter)
            if not self._is_row(line, row):
                continue
            if self._line == open_line and len(row) < self._least_cells:
                self.notes.append(f"The last line, {self._line}, is cut short and was left out.")
                continue
            self._check_width(row)
            rows += [self._parsed([]) for _ in self._blanks] + [self._parsed(row)]
            numbers += [*self._blanks, self._line]
            self._blanks = []
        self._keep_rows(rows, numbers)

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
        of_numbers = [found[at] for at in self._numeric if at < len(found)]
        if self._footer:
            if TEXT not in of_numbers and of_numbers.count(NUMBER) >= min(2, len(self._numeric)):
                self._count_row_in_footer(*self._footer)
            return False
        is_gap = len(row) >= self._least_cells and set(of_numbers) == {EMPTY} and TEXT not in found
        if is_gap or is_data(row, found, usual):
            return True
        self._footer = (self._line, line.strip())
        return False

    def _count_row_in_footer(self, first_line: int, text: str) -> None:
        self._rows_in_footer += 1
        if self._line == first_line + 1 or self._rows_in_footer > _MAX_ROWS_IN_FOOTER:
            raise SigedgeError(
                f"Line {first_line}, {text[:60]!r}, is not a row of numbers, but more rows follow it. "
                "Correct or remove it; if a second table starts there, split the file."
            )

    def _check_width(self, row: list[str]) -> None:
        layout = self._layout
        surplus = types_of(row[layout.width :])
        is_short = layout.delimiter == WHITESPACE and len(row) < layout.width
        if is_short or (NUMBER in surplus and TEXT not in surplus):
            raise SigedgeError(
                f"Line {self._line} has {len(row)} cells where the others have {layout.width}, so its values "
                "cannot be placed. Correct or remove it."
            )
        if TEXT in surplus and not self.notes:
            self.notes.append(f"Text to the right of the table was left out, first in line {self._line}.")

    def _parsed(self, row: list[str]) -> list[Any]:
        return [self._value(row[at] if at < len(row) else "", at) for at in range(self._layout.width)]

    def _value(self, cell: str, at: int) -> str | bytes | float:
        layout = self._layout
        if layout.types[at] == STAMPED:
            return b"" if cell in cells.MISSING else cell[:_LONGEST_STAMP].encode()
        if layout.types[at] == TEXT:
            return unguarded(cell)
        if at in layout.long_integers and cell.isdecimal() and len(cell) < 20 and int(cell) < 2**63:
            return int(cell)
        try:
            number = "" if cell in cells.MISSING else cell.removesuffix(layout.cell_units[at]).rstrip()
            return cells.to_number(number, layout.decimals[at])
        except ValueError:
            if layout.types[at] == EMPTY:
                return cell
        hint = (
            " If the decimal mark was mistaken, give --decimal."
            if cell.strip("+-0123456789") in (".", ",")
            else ""
        )
        raise SigedgeError(
            f"Line {self._line}, column {at + 1}, holds {cell[:40]!r}, which is not a plain number. "
            f"Correct it, or empty the cell to mark a gap.{hint}"
        )

    def _keep_rows(self, rows: list[list[Any]], lines: list[int]) -> None:
        if rows:
            columns = zip(*rows, strict=True)
            arrays = [np.array(one, object if str in map(type, one) else None) for one in columns]
            self._keep(arrays, np.array(lines, np.int32))

    def _keep(self, columns: list[Array], lines: Array) -> None:
        self._rows += len(lines)
        check_limit(self._rows * self._layout.width, MAX_VALUES, "or more values")
        self._parts.append([*columns, lines])

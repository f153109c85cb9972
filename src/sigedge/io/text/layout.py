"""Finding the table among the first lines of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sigedge.core.errors import SigedgeError
from sigedge.io.limits import MAX_COLUMNS, check_limit
from sigedge.io.text import cells
from sigedge.io.text.cells import EMPTY, NUMBER, STAMPED, TEXT

COMMENT = re.compile(r"[^\S\n]*(?:%|//|!|#(?![A-Z/0]+[!?]|N/A)).*")  # not a spreadsheet's #DIV/0!
DAMAGED_NUMBER = re.compile(r"\D{0,8}(\d+[.,]\d[-+eE\d]*|\b\d{3,})\D{0,8}")
_ROWS_STUDIED = 300
_MIN_POINTS_ACROSS = 16
_EXACT_DIGITS = 15  # longer whole numbers, such as times in nanoseconds, do not fit in float64


@dataclass(frozen=True)
class Layout:
    delimiter: str
    first_line: int  # of the rows, from 0
    types: str  # of each column's usual cell. EMPTY: numbers if it turns out to hold no text
    decimals: list[str]
    cell_units: list[str]  # typed after each number
    long_integers: frozenset[int]

    @property
    def width(self) -> int:
        return len(self.types)


def is_comment(line: str) -> bool:
    return bool(COMMENT.match(line))


def types_of(row: Sequence[str]) -> str:
    return "".join(map(cells.type_of, row))


def is_data(row: Sequence[str], found: str, usual: str) -> bool:
    """Whether a row with cells of the types `found` is one of the table, even if a cell is damaged."""
    pairs = [
        (cell, one)
        for cell, one, wanted in zip(row, found, usual, strict=False)
        if wanted in (NUMBER, STAMPED)
    ]
    good = [cell for cell, one in pairs if one in (NUMBER, STAMPED)]
    bad = [cell for cell, one in pairs if one == TEXT]
    if not good or not bad:
        return bool(good)
    return pairs[0][1] in (NUMBER, STAMPED) or (
        len(good) >= len(bad) and all(map(DAMAGED_NUMBER.fullmatch, bad))
    )


def find_layout(lines: Sequence[str], delimiter: str, decimal: str | None) -> Layout:
    rows = [[] if is_comment(line) else cells.split(line, delimiter) for line in lines]
    check_limit(max(map(len, rows)), MAX_COLUMNS, "columns")
    found = [types_of(row) for row in rows]
    usual = _usual_types(found, lines)
    first = _first_row(rows, found, usual, lines)
    body = [row for row, types in zip(rows[first:], found[first:], strict=True) if is_data(row, types, usual)]
    body = body[:: max(1, len(body) // _ROWS_STUDIED)]
    width = Counter(map(len, body)).most_common(1)[0][0]
    types = usual.ljust(max(width, len(usual)), EMPTY)
    columns = list(zip_longest(*body, fillvalue=""))
    numbers = [
        [cell for cell in column if cells.type_of(cell) == NUMBER] if one in (NUMBER, EMPTY) else []
        for column, one in zip(columns, types, strict=False)
    ]
    return Layout(
        delimiter,
        first,
        types,
        [decimal] * len(types) if decimal else cells.find_decimals(numbers, delimiter),
        [cells.unit_in(column[0]) if column else "" for column in numbers],
        frozenset(
            at
            for at, column in enumerate(numbers)
            if column
            and all(cell.isdigit() and _EXACT_DIGITS < len(cell) < 20 and cell < "9" for cell in column)
        ),
    )


def _usual_types(found: Sequence[str], lines: Sequence[str]) -> str:
    """Rows of a table outweigh settings, which have a word for each number."""
    weights: Counter[str] = Counter()
    for types, count in Counter(types.rstrip(EMPTY) for types in found if NUMBER in types).items():
        weights[types] = count * max(1, 10 * (types.count(NUMBER) + types.count(STAMPED) - types.count(TEXT)))
    if not weights:
        filled = [(at, line) for at, line in enumerate(lines) if line.strip()] or [(0, "")]
        at, line = filled[min(1, len(filled) - 1)]
        raise SigedgeError(
            f"It holds no rows of numbers; line {at + 1} reads {line[:60]!r}. "
            "Export the data again as a table."
        )
    return weights.most_common(1)[0][0]


def _first_row(rows: Sequence[list[str]], found: Sequence[str], usual: str, lines: Sequence[str]) -> int:
    is_usual = [types.rstrip(EMPTY) == usual for types in found]
    starts = [at for at in range(len(rows)) if is_usual[at]]
    # A preamble can have a line or two that look like data.
    first = next((at for at, later in zip(starts, starts[3:], strict=False) if later - at <= 6), starts[0])
    interrupted = False  # by one line of text. With rows above it, that is reported and not lost
    for at in range(first - 1, -1, -1):
        if not any(rows[at]):
            if is_comment(lines[at]) and usual == NUMBER:
                break
            continue
        is_whole = len(rows[at]) >= len(usual) or (len(rows[at]) > 1 and at > 0 and is_usual[at - 1])
        if interrupted:
            is_whole = is_usual[at] and (len(usual) > 1 or not rows[at][0].isdigit())
        if (is_whole and is_data(rows[at], found[at], usual)) or (
            set(found[at]) == {EMPTY} and not _is_rule(rows[at])
        ):
            first, interrupted = at, False
        elif interrupted or (len(usual) > 1 and len(rows[at]) >= len(usual)):
            break
        else:
            interrupted = True
    return first + 1 if _heads_with_numbers(rows[first:]) else first


def _is_rule(row: Sequence[str]) -> bool:
    return all(set(cell) <= {"-"} for cell in row)


def _heads_with_numbers(rows: Sequence[list[str]]) -> bool:
    """True of ',400,401,402' over labelled rows, and of the '0,1,2' that pandas writes for no names."""
    top, below = rows[0], [row for row in rows[1:20] if row]
    filled = [cell for cell in top if cell]
    if not below or not filled:
        return False
    counts_up = filled == [str(at) for at in range(len(filled))]
    if not top[0] and all(row[0] for row in below):
        return counts_up or len(filled) >= _MIN_POINTS_ACROSS
    is_placed = _rises([row[0] for row in (top, *below)])  # then the 0 is the first time
    return counts_up and len(filled) > 1 and not is_placed and not any(map(str.isdigit, below[0]))


def _rises(row: Sequence[str]) -> bool:
    try:
        numbers = [float(cell) for cell in row if cell]
    except ValueError:
        return False
    return numbers == sorted(set(numbers))

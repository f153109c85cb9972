"""The two forms of a JCAMP-DX table: pairs, and runs of ordinates that may be compressed."""

import math
import re
from collections.abc import Sequence

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

# Compression replaces the first digit and the sign of a number by a letter, which also says what it is.
_VALUE_DIGITS = dict(
    zip("@ABCDEFGHIabcdefghi", [*"0123456789", *(f"-{n}" for n in range(1, 10))], strict=True)
)
_DIFFERENCE_DIGITS = dict(zip("%JKLMNOPQRjklmnopqr", _VALUE_DIGITS.values(), strict=True))
_REPEAT_DIGITS = dict(zip("STUVWXYZs", "123456789", strict=True))
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\?")
_COMPRESSED = re.compile(r"[-+@%A-Za-s]?[\d.]+|[@%A-Za-s?]")
_ONLY_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]|[eE]\d*[eE]|(?<![\d.])[eE]")


def pairs(lines: Sequence[str]) -> tuple[Array, Array]:
    """x and y of (XY..XY)."""
    text = "\n".join(lines)
    if "." not in text and re.search(r"\d,\d+,?[ \t;]+[-+]?\d+,\d", text) and re.search(r"\d, |\d\t", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)  # programs in some languages write decimal commas
    numbers = np.array(list(map(_number, text.replace(",", " ").replace(";", " ").split())))
    if len(numbers) % 2:
        raise SigedgeError("Its table of x and y has an odd count of numbers. Export it again.")
    return numbers[::2], numbers[1::2]


def ordinates(lines: Sequence[str], points: int) -> Array:
    """y of (X++(Y..Y)), which must come to `points`."""
    is_compressed = any(map(_ONLY_COMPRESSED.search, lines)) or not any(
        re.search(r"\d[-+ \t,]+[\d.?]|\?", line) for line in lines
    )
    values: list[float] = []
    repeats_last = False  # after a difference, the next line starts with the same value as a check
    for line in lines:
        if is_compressed:
            row, ends_in_difference = _expanded(_COMPRESSED.findall(line)[1:], points + 1 - len(values))
        else:
            row, ends_in_difference = (
                [_number(token) for token in _PLAIN.findall(_with_points(line))[1:]],
                False,
            )
        if repeats_last and row:
            is_closing = line is lines[-1] and len(row) == 1  # which some writers leave at zero
            if not (math.isclose(row[0], values[-1], abs_tol=1e-6) or is_closing):
                raise SigedgeError(
                    f"Its line {line[:30]!r} fails the check value of the line before. Copy it again."
                )
            del row[0]
        values += row
        repeats_last = ends_in_difference
    if len(values) != points:
        raise SigedgeError(f"It states {points:,} points but holds {len(values):,}. Copy or export it again.")
    return np.array(values)


def _with_points(line: str) -> str:
    return line.replace(",", ".") if "." not in line and re.search(r"\d,\d+\s+[-\d]", line) else line


def _expanded(tokens: Sequence[str], room: int) -> tuple[list[float], bool]:
    row: list[float] = []
    difference: float | None = None
    for token in tokens:
        mark, rest = token[0], token[1:]
        if not row and (mark in _REPEAT_DIGITS or mark in _DIFFERENCE_DIGITS):
            raise SigedgeError(
                f"A line of its table starts with {token!r}, not with a value. Export it again."
            )
        if mark in _REPEAT_DIGITS:
            count = _number(_REPEAT_DIGITS[mark] + rest) - 1
            if len(row) + count > room:
                raise SigedgeError("It holds more points than it states. Copy or export it again.")
            row += [row[-1] + step * (difference or 0) for step in range(1, int(count) + 1)]
        elif mark in _DIFFERENCE_DIGITS:
            difference = _number(_DIFFERENCE_DIGITS[mark] + rest)
            row.append(row[-1] + difference)
        else:
            difference = None
            row.append(_number(_VALUE_DIGITS.get(mark, mark) + rest))
    return row, difference is not None


def _number(token: str) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise SigedgeError(
            f"Its table holds {token[:30]!r}, which is not a number. Export it again."
        ) from None

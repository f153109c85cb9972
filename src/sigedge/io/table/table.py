"""Columns as a file holds them, before they are understood."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import Column


@dataclass
class Table:
    columns: list[Column]  # of equal length; a name may be empty or repeated
    headings: list[str] = field(default_factory=list)  # one per column as the file spells it, or none
    preamble: str = ""
    header: dict[str, str] = field(default_factory=dict)  # the settings in the preamble
    lines: Array | None = None  # the line of each row
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"sample {row + 1:,}" if self.lines is None else f"line {self.lines[row]}"

    def named(self) -> list[Column]:
        """The columns, each under a name of its own."""
        names = distinct([column.name or f"column {at + 1}" for at, column in enumerate(self.columns)])
        return [replace(column, name=name) for column, name in zip(self.columns, names, strict=True)]


def distinct(names: Sequence[str]) -> list[str]:
    """`names`, with a number after each repeat."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} {seen[name]}" in taken:
            seen[name] += 1
        result.append(f"{name} {seen[name]}" if seen[name] > 1 else name)
    return result


def is_numeric(column: Column) -> bool:
    return column.values.dtype.kind in "iuf"


def has_value(column: Column) -> Array:
    if is_numeric(column):
        return np.isfinite(column.values)
    return column.values != (b"" if column.values.dtype.kind == "S" else "")

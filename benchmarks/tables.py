"""Figures as a header and rows of text."""

from collections.abc import Mapping

Table = tuple[list[str], list[list[str]]]


def figures_table(figures: Mapping[str, Mapping[str, float]], corner: str = "method") -> Table:
    """One row for each key of `figures`, and a column for each name that any of them has."""
    names = list(dict.fromkeys(name for row in figures.values() for name in row))
    rows = [
        [label, *(_number(row[name]) if name in row else "" for name in names)]
        for label, row in figures.items()
    ]
    return [corner, *names], rows


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 0.1 or value == 0 else f"{value:.2g}"

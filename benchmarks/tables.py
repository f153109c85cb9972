"""Figures as a header and rows of text."""

from collections.abc import Mapping

from sigedge.core.tables import Table

Figures = dict[str, dict[str, float]]  # by method, then by the figure's name


def figures_table(figures: Mapping[str, Mapping[str, float]], corner: str = "method") -> Table:
    """One row for each key of `figures`, and a column for each name that any of them has."""
    names = list(dict.fromkeys(name for row in figures.values() for name in row))
    rows = [
        [label, *(number_text(row[name]) if name in row else "" for name in names)]
        for label, row in figures.items()
    ]
    return [corner, *names], rows


def number_text(value: float) -> str:
    return (
        f"{value:.2f}" if 0.1 <= abs(value) < 100 else f"{value:.0f}" if abs(value) >= 100 else f"{value:.2g}"
    )

"""Figures as a header and rows of text."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from sigedge.core.tables import TextTable

Figures = dict[str, dict[str, float]]  # by method, then by the figure's name


def figures_table(figures: Mapping[str, Mapping[str, float]], corner: str = "method") -> TextTable:
    """One row for each key of `figures`, and a column for each name that any of them has."""
    names = list(dict.fromkeys(name for row in figures.values() for name in row))
    rows = [
        [label, *(number_text(row[name]) if name in row else "" for name in names)]
        for label, row in figures.items()
    ]
    return [corner, *names], rows


def mean_figures(cases: Sequence[Figures], mean: Callable[[list[float]], float] = fmean) -> Figures:
    """Each figure's mean over those of `cases` that have it."""
    return {
        method: {
            name: float(mean([case[method][name] for case in cases if name in case[method]]))
            for name in dict.fromkeys(name for case in cases for name in case[method])
        }
        for method in cases[0]
    }


def number_text(value: float) -> str:
    return (
        f"{value:.0f}"
        if abs(value) >= 100
        else f"{value:.2f}"
        if abs(value) >= 1
        else f"{value:#.3g}"
        if value
        else "0"
    )

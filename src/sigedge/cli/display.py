"""Progress bars and tables."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from sigedge.core.progress import Progress

_BAR_STEPS = 1000


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error; where that is no terminal, a line for each tenth of the job."""
    if not sys.stderr.isatty():
        yield _progress_lines(label)
        return
    bar: Any = click.progressbar(length=_BAR_STEPS, label=label, file=sys.stderr, item_show_func=lambda s: s)
    with bar:
        yield lambda share_done, status: bar.update(int(share_done * _BAR_STEPS) - bar.pos, status)


def _progress_lines(label: str) -> Progress:
    tenths_shown = 0

    def show(share_done: float, status: str) -> None:
        nonlocal tenths_shown
        # A job that is done at its first report needs no line.
        if int(10 * share_done) > tenths_shown and (tenths_shown or share_done < 1):
            tenths_shown = int(10 * share_done)
            click.echo(f"{label}: {share_done:.0%} {status}".rstrip(), err=True)

    return show


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on standard output. An empty `header` prints none."""
    lines = [[str(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())

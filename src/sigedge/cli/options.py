"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

POSITIVE = click.FloatRange(0, min_open=True)

threads_option = click.option("--threads", type=click.IntRange(1, 1024), help="CPU threads; all by default.")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="Picks the random draws.")


def output_option(description: str) -> Decorator:
    return click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help=description)

"""`sigedge experiment separation`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import Decorator

if TYPE_CHECKING:
    from sigedge.benchmarks.separation import Score

_PATH = click.Path(exists=True, path_type=Path)
_images_option = click.option(
    "--data", required=True, type=_PATH, help="Images that no model was trained on."
)
_variable_option = click.option("--variable", help="The array to read from each file.")
_prior_option = click.option("--prior", required=True, help="A bundle of `train scbdc --preset paper`.")


def _model_option(default: str) -> Decorator:
    return click.option("--model", default=default, help="The edge separator to score.")


def _mixtures_option(default: int) -> Decorator:
    return click.option("--mixtures", type=click.IntRange(1, 1000), default=default, help="In each case.")


@click.group()
def command() -> None:
    """Score the separators against known sources and the published search."""


@command.command()
@_model_option("digits")
@_images_option
@_variable_option
@_mixtures_option(200)
def images(model: str, data: Path, variable: str | None, mixtures: int) -> None:
    """PSNR in dB on mixtures of 2 to 4 images."""
    from sigedge.benchmarks.separation import score_images
    from sigedge.board.loading import load
    from sigedge.board.separate.images import read_images

    _print_scores(score_images(load(model), read_images(data, variable), mixtures))


@command.command()
@_model_option("signals")
@click.option("--data", type=_PATH, help="A folder of measured recordings to mix as well.")
@_variable_option
@_mixtures_option(60)
def signals(model: str, data: Path | None, variable: str | None, mixtures: int) -> None:
    """SI-SDR gain in dB on mixtures of signals."""
    from sigedge.benchmarks.separation import score_signals
    from sigedge.board.loading import load
    from sigedge.board.reading import read_measured
    from sigedge.board.separate.images import files_in

    recordings = [read_measured(path, variable=variable) for path in files_in(data)] if data else []
    _print_scores(score_signals(load(model), recordings, mixtures))


@command.command()
@_prior_option
@_model_option("hanzi")
@_mixtures_option(20)
@click.option("--steps", type=click.IntRange(0), default=5000, help="Of the best start, after the first 200.")
def paper(prior: str, model: str, mixtures: int, steps: int) -> None:
    """The paper's four sources, characters and occlusions, with 1, 15 and 50 restarts."""
    from sigedge.benchmarks.separation_search import PUBLISHED_PSNR_DB, four_sources
    from sigedge.board.loading import load

    outcomes = four_sources(load(prior), load(model), mixtures, steps)
    rows = [(name, f"{one.psnr_db:.1f}", f"{one.cross_correlation:.2f}") for name, one in outcomes.items()]
    print_table(
        ("method", "PSNR, dB", "cross-correlation"), [*rows, ("published", f"{PUBLISHED_PSNR_DB}", "")]
    )


@command.command()
@_prior_option
@_model_option("digits")
@_images_option
@_variable_option
@_mixtures_option(20)
def speed(prior: str, model: str, data: Path, variable: str | None, mixtures: int) -> None:
    """The time and PSNR of the search and of the edge path, for two sources on one thread."""
    from sigedge.benchmarks.separation_search import race
    from sigedge.board.loading import load
    from sigedge.board.separate.images import read_images

    search, edge = race(load(prior, 1), load(model, 1), read_images(data, variable), mixtures)
    rows = ((one.method, f"{one.psnr_db:.1f}", f"{one.milliseconds:,.2f}") for one in (search, edge))
    print_table(("method", "PSNR, dB", "ms"), rows)
    click.echo(f"The edge path is {search.milliseconds / edge.milliseconds:,.0f} times faster.")


def _print_scores(scores: Iterable["Score"]) -> None:
    print_table(
        ("case", "even split", "estimate", "refined", "remix, dB", "warned"),
        ((one.case, *(f"{db:.1f}" for db in one[1:5]), f"{one.warned_share:.0%}") for one in scores),
    )

"""`sigedge experiment magnetic`."""

from pathlib import Path

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import seed_option


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--decimation", type=click.IntRange(1, 1000), default=1, help="For loggers that repeat samples."
)
@seed_option
def command(files: tuple[Path, ...], decimation: int, seed: int) -> None:
    """The magnetic model beside classical filters, on FILES with noise added."""
    from sigedge.benchmarks.magnetic import accuracy
    from sigedge.benchmarks.tables import figures_table
    from sigedge.board.reading import read_measured

    print_table(
        *figures_table(accuracy({path.stem: read_measured(path) for path in files}, decimation, seed))
    )

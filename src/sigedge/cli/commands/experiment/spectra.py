"""`sigedge experiment spectra`."""

from pathlib import Path

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import seed_option
from sigedge.cli.roles import FileRoles


@click.command(cls=FileRoles)
@click.option("--clean", multiple=True, metavar="FILES", help="Libraries of spectra, to add noise to.")
@click.option("--repeats", multiple=True, metavar="FILES", help="Each file holds scans of one sample.")
@seed_option
def command(clean: tuple[str, ...], repeats: tuple[str, ...], seed: int) -> None:
    """The spectrum models beside classical filters, on measured spectra."""
    from sigedge.benchmarks.spectra import library_accuracy, repeats_accuracy
    from sigedge.benchmarks.tables import figures_table
    from sigedge.board.reading import read_measured

    if not (clean or repeats):
        raise click.UsageError("Give --clean or --repeats files.")
    libraries, scans = (
        {Path(path).stem: read_measured(path) for path in paths} for paths in (clean, repeats)
    )
    if libraries:
        print_table(*figures_table(library_accuracy(libraries, seed), "library"))
    if scans:
        print_table(*figures_table(repeats_accuracy(scans), "dB over raw scans"))

"""`sigedge experiment interfaces`."""

import click

from sigedge.cli.display import print_table, progress_bar


@click.command()
@click.argument("jobs", nargs=-1)
def command(jobs: tuple[str, ...]) -> None:
    """Time JOBS, by default all, through the API, the command and the daemon, at three sizes."""
    from sigedge.benchmarks.interfaces import time_interfaces
    from sigedge.benchmarks.tables import figures_table

    with progress_bar("Timing") as progress:
        figures = time_interfaces(jobs, progress)
    print_table(*figures_table(figures, "ms"))

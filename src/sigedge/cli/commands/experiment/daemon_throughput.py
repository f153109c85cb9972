"""`sigedge experiment daemon-throughput`."""

import logging

import click

from sigedge.cli.display import print_table, progress_bar


@click.command()
@click.option("--scale", type=click.FloatRange(0.001, 10), default=1.0, help="Times the usual input.")
@click.option("--threads", type=click.IntRange(1, 64), default=1, help="For the model.")
def command(scale: float, threads: int) -> None:
    """Time the daemon on an unpaced file and socket, beside the bare API call."""
    from sigedge.benchmarks.daemon_throughput import time_unpaced
    from sigedge.benchmarks.tables import figures_table

    logging.getLogger("sigedge.daemon").setLevel(logging.ERROR)  # each sender hangs up when it is done
    with progress_bar("Timing") as progress:
        figures = time_unpaced(scale=scale, threads=threads, progress=progress)
    print_table(*figures_table(figures, "million values a second"))

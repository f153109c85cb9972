"""`sigedge experiment trace-analysis`."""

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import seed_option


@click.command()
@click.option(
    "--draws", type=click.IntRange(20, 2000), default=200, help="Noisy spectra at each concentration."
)
@seed_option
def command(draws: int, seed: int) -> None:
    """Detection limit and recovery of weak bands beside a large one."""
    from sigedge.benchmarks.tables import figures_table
    from sigedge.benchmarks.trace_analysis import trace_analysis

    print_table(*figures_table(trace_analysis(draws, seed)))

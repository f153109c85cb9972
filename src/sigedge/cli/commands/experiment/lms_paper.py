"""`sigedge experiment lms-paper`."""

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import seed_option


@click.command()
@click.argument("file")
@seed_option
def command(file: str, seed: int) -> None:
    """The sigmoid-LMS paper's experiment, on the mean of the scans in FILE."""
    from sigedge.benchmarks.papers.lms import OURS, paper_experiment
    from sigedge.benchmarks.tables import figures_table
    from sigedge.board.reading import read_measured

    errors, _ = paper_experiment(read_measured(file).values, seed)
    figures = {
        method: {"MSE x 1e6": 1e6 * error, f"{OURS} is lower by (%)": 100 * (1 - errors[OURS] / error)}
        for method, error in errors.items()
    }
    print_table(*figures_table(figures))

"""`sigedge experiment lms-paper`."""

import click

from sigedge.cli.display import print_table


@click.command()
@click.argument("file")
@click.option("--seed", type=click.IntRange(0), default=0)
def command(file: str, seed: int) -> None:
    """The sigmoid-LMS paper's experiment, on the mean of the scans in FILE."""
    from sigedge.benchmarks.lms_paper import paper_experiment
    from sigedge.benchmarks.tables import figures_table
    from sigedge.core.recording import read

    figures, seconds = paper_experiment(read(file).values.mean(axis=0), seed)
    print_table(*figures_table(figures))
    click.echo(f"Training took {seconds:.1f} s, with the whole search.")

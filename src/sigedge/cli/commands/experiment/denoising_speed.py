"""`sigedge experiment denoising-speed`."""

import click

from sigedge.cli.display import print_table


@click.command()
@click.option(
    "--large-samples", type=click.IntRange(1), default=100_000_000, help="The size of the large file."
)
def command(large_samples: int) -> None:
    """The denoisers' speed beside their peers, start-up times, and memory on a large file."""
    from sigedge.benchmarks import magnetic, spectra
    from sigedge.benchmarks.tables import figures_table

    print_table(*figures_table(magnetic.speed(), "magnetic, for 1,024 samples"))
    print_table(*figures_table(spectra.speed(), "spectra of 2,048 points"))
    print_table(*figures_table(magnetic.command_costs(large_samples), "command"))

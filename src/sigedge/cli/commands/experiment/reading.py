"""`sigedge experiment reading`."""

import click

from sigedge.cli.display import print_table


@click.command()
@click.option("--megabytes", type=click.FloatRange(1, 1900), default=200, help="Size of the larger file.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="The fastest run counts.")
def command(megabytes: float, repeats: int) -> None:
    """Time the CSV reader beside pandas.read_csv."""
    from sigedge.benchmarks.reading import time_reading

    print_table(
        ("time column", "MB", "sigedge, s", "pandas, s", "ratio"),
        (
            (
                one.clock,
                f"{one.megabytes:.0f}",
                *(f"{x:.2f}" for x in (one.sigedge_s, one.pandas_s, one.ratio)),
            )
            for one in time_reading(megabytes, repeats)
        ),
    )

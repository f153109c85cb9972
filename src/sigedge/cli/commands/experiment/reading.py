"""`sigedge experiment reading`."""

import click

from sigedge.cli.display import print_table


@click.command()
@click.option("--megabytes", type=click.FloatRange(1, 1900), default=200, help="Size of the larger file.")
@click.option("--repeats", type=click.IntRange(1, 100), default=3, help="The fastest run counts.")
def command(megabytes: float, repeats: int) -> None:
    """Time the CSV reader and writer beside pandas."""
    from sigedge.benchmarks.reading import time_text

    rows = [
        (
            one.job,
            one.clock,
            f"{one.megabytes:.0f}",
            *(f"{x:.2f}" for x in (one.sigedge_s, one.pandas_s, one.ratio)),
        )
        for one in time_text(megabytes, repeats)
    ]
    print_table(("job", "time column", "MB", "sigedge, s", "pandas, s", "ratio"), rows)

"""`sigedge decompress`."""

import os
from typing import Any

import click

from sigedge.cli.data_files import pair_outputs
from sigedge.cli.options import threads_option
from sigedge.cli.task_flags import Numbers


@click.command()
@click.argument("archives", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="A file, whose suffix picks the format, or a folder.")
@click.option("--format", "suffix", default="npz", help="The suffix of the files written into a folder.")
@click.option("--scans", type=Numbers("START:STOP", blank=None), help="Only these scans, counted from 0.")
@click.option("--salvage", is_flag=True, help="Recover what damage has left; lost scans become NaN or 0.")
@click.option("--drop", is_flag=True, help="Go on without the variables that the format has no room for.")
@click.option(
    "--max-bytes", type=click.IntRange(1), help="Refuse to unpack more; half the memory by default."
)
@threads_option
def command(archives: tuple[str, ...], output: str, suffix: str, threads: int | None, **options: Any) -> None:
    """Restore the scans of an archive, and the other variables of the file that they came from."""
    from sigedge.board.codec.archive import name_losses
    from sigedge.board.codec.files import decompress_file

    if (ends := options["scans"]) and len(ends) != 2:
        raise click.UsageError("--scans takes two whole numbers with a colon between them, such as 100:400.")
    options["scans"] = ends and slice(*ends)
    for source, target in pair_outputs(archives, output, suffix):
        if losses := decompress_file(source, target, threads=threads or os.cpu_count() or 1, **options):
            click.echo(f"Warning: {source} has lost {name_losses(losses)}.", err=True)
        click.echo(f"Wrote {target}")

"""`sigedge verify`."""

import os
from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import threads_option


@click.command()
@click.argument("archive")
@click.argument("original", required=False)
@threads_option
@reading_options
def command(archive: str, original: str | None, threads: int | None, reading: dict[str, Any]) -> None:
    """Check that all of an archive decodes and, given the ORIGINAL, that it keeps its promise."""
    from sigedge.board.codec.files import open_archive
    from sigedge.board.codec.report import describe_archive
    from sigedge.board.codec.verify import find_problems
    from sigedge.board.inputs import read_variables

    opened = open_archive(archive)
    variables = read_variables(original, **reading) if original else None
    with progress_bar("Verifying") as progress:
        problems = find_problems(opened, variables, progress, threads or os.cpu_count() or 1)
    print_table((), describe_archive(opened))
    if problems:
        raise click.ClickException(f"{archive} fails. {' '.join(problems)}")
    click.echo(f"{archive} is whole" + (f", and keeps its promise against {original}." if original else "."))

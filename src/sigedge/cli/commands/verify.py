"""`sigedge verify`."""

from typing import Any

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.reading import reading_options


@click.command()
@click.argument("archive")
@click.argument("original", required=False)
@reading_options
def command(archive: str, original: str | None, reading: dict[str, Any]) -> None:
    """Check that all of an archive decodes and, given the ORIGINAL, that it keeps its promise."""
    from sigedge.board.codec.files import open_archive
    from sigedge.board.codec.report import describe_archive
    from sigedge.board.codec.verify import find_problems
    from sigedge.core.recording import read_variables

    opened = open_archive(archive)
    with progress_bar("Verifying") as progress:
        problems = find_problems(opened, read_variables(original, **reading) if original else None, progress)
    print_table((), describe_archive(opened))
    if problems:
        raise click.ClickException(f"{archive} fails. {' '.join(problems)}")
    click.echo(f"{archive} is whole" + (f", and keeps its promise against {original}." if original else "."))

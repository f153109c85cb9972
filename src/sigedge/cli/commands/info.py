"""`sigedge info`."""

from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.display import print_table


@click.command()
@click.argument("subject", metavar="[FILE]", required=False)
@reading_options
def command(subject: str | None, reading: dict[str, Any]) -> None:
    """Describe a recording, model, deployment, calibration or archive; or list the built-in models."""
    from sigedge.board.descriptions import describe_builtins, describe_path

    print_table((), describe_path(subject, **reading) if subject else describe_builtins())

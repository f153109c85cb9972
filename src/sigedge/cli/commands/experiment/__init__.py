"""`sigedge experiment`: one module per experiment behind docs/figures.md."""

import click

from sigedge.cli.discovery import add_commands


@click.group()
def command() -> None:
    """Repeat the measurements that the documentation quotes."""


add_commands(command, __name__, __path__)

"""`sigedge train`: one module per method."""

import click

from sigedge.cli.discovery import add_commands


@click.group()
def command() -> None:
    """Train a model on your recordings or on simulated ones."""


add_commands(command, __name__, __path__)

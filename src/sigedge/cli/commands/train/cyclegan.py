"""`sigedge train cyclegan`."""

from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.roles import FileRoles
from sigedge.cli.training import plan_options, preset_option, read_roles, start_option, train_and_save


@click.command(cls=FileRoles)
@click.option("--noisy", multiple=True, metavar="FILES", help="Recordings from the sensor to denoise.")
@click.option(
    "--clean", multiple=True, metavar="FILES", help="Quiet recordings of such signals, at other times."
)
@preset_option
@start_option
@plan_options
@reading_options
def command(
    noisy: tuple[str, ...],
    clean: tuple[str, ...],
    preset: str,
    start: str | None,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train a 1-D CycleGAN on noisy and clean time series that are not twins."""
    from sigedge.board.loading import find_bundle
    from sigedge.sdk.cyclegan.training import train_cyclegan
    from sigedge.sdk.denoising.design import Design

    roles, start_bundle = read_roles(reading, noisy=noisy, clean=clean), find_bundle(start) if start else None
    train_and_save(
        lambda plan: train_cyclegan(roles, plan, design=Design(preset), start=start_bundle),
        (*noisy, *clean, *filter(None, [start])),
        **plan,
    )

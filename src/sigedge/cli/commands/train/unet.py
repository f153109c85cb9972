"""`sigedge train unet`."""

from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.roles import FileRoles
from sigedge.cli.training import plan_options, preset_option, read_roles, start_option, train_and_save

_ROLES = ("clean", "noisy", "noise", "repeats")


@click.command(cls=FileRoles)
@click.option("--clean", multiple=True, metavar="FILES", help="Recordings with little noise.")
@click.option(
    "--noisy", multiple=True, metavar="FILES", help="Ordinary recordings; with --clean, its twins in order."
)
@click.option("--noise", multiple=True, metavar="FILES", help="Recordings of the sensor with no signal.")
@click.option("--repeats", multiple=True, metavar="FILES", help="Repeated scans of one sample.")
@click.option(
    "--simulate",
    type=click.Choice(["magnetic", "spectrum"]),
    help="Train a general model, for any rate or axis, mostly on this simulator.",
)
@click.option(
    "--second-sensor",
    metavar="COLUMN",
    help="A column of the --noisy files from another sensor of the same field, to score the verdict on.",
)
@preset_option
@click.option("--activation", help="apstf, relu, elu, leaky-relu, prelu, aprelu, dy-relu-a, -b or -c.")
@click.option("--scratch", is_flag=True, help="Start from random weights, not from the built-in model.")
@start_option
@plan_options
@reading_options
def command(
    simulate: str | None,
    second_sensor: str | None,
    preset: str,
    activation: str | None,
    scratch: bool,
    start: str | None,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train a U-Net to denoise time series or spectra."""
    from sigedge.board.loading import find_bundle
    from sigedge.sdk.denoising.design import Design
    from sigedge.sdk.unet.training import train_unet

    design = Design(preset, activation) if scratch or activation or preset != "edge" else None
    if design and start:
        raise click.UsageError(
            "--from keeps that model's design. Leave out --preset, --activation and --scratch."
        )
    files = {role: plan.pop(role) for role in _ROLES}
    roles, start_bundle = read_roles(reading, **files), find_bundle(start) if start else None
    train_and_save(
        lambda plan: train_unet(
            roles, plan, simulate=simulate, design=design, start=start_bundle, second_sensor=second_sensor
        ),
        [*(path for paths in files.values() for path in paths), *filter(None, [start])],
        **plan,
    )

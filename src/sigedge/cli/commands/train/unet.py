"""`sigedge train unet`."""

from typing import Any

import click

from sigedge.cli.reading import reading_options
from sigedge.cli.roles import FileRoles
from sigedge.cli.training import plan_options, preset_option, read_roles, start_option, train_and_save


@click.command(cls=FileRoles)
@click.option("--clean", multiple=True, metavar="FILES", help="Recordings with little noise.")
@click.option(
    "--noisy", multiple=True, metavar="FILES", help="Noisy twins of the clean files, in their order."
)
@click.option(
    "--simulate",
    type=click.Choice(["magnetic", "spectrum"]),
    help="Train a general model, for any rate or axis, mostly on this simulator.",
)
@preset_option
@click.option(
    "--activation", default="apstf", help="Or relu, elu, leaky-relu, prelu, aprelu, dy-relu-a, -b, -c."
)
@start_option
@plan_options
@reading_options
def command(
    clean: tuple[str, ...],
    noisy: tuple[str, ...],
    simulate: str | None,
    preset: str,
    activation: str,
    start: str | None,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train an APSTF U-Net to denoise time series or spectra."""
    from sigedge.board.loading import find_bundle
    from sigedge.sdk.unet.design import Design
    from sigedge.sdk.unet.training import train_unet

    roles, design = read_roles(reading, clean=clean, noisy=noisy), Design(preset, activation)
    start_bundle = find_bundle(start) if start else None
    train_and_save(
        lambda plan: train_unet(roles, plan, simulate=simulate, design=design, start=start_bundle),
        (*clean, *noisy, *filter(None, [start])),
        **plan,
    )

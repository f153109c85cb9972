"""`sigedge train scbdc`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.training import plan_options, preset_option, start_option, train_and_save

_KIND: dict[str, Any] = {"multiple": True, "type": click.Path(path_type=Path), "metavar": "PATH"}


def _multiple_of(step: int) -> Any:
    def check(context: click.Context, option: click.Parameter, value: int | None) -> int | None:
        if value and value % step:
            raise click.BadParameter(f"{value} is not a multiple of {step}.")
        return value

    return check


@click.command()
@click.option(
    "--signals", **_KIND, help="A recording, or a folder of them, of one kind of source. Repeat it."
)
@click.option(
    "--images", **_KIND, help="A folder of PNG files, or an array, of one kind of source. Repeat it."
)
@click.option(
    "--simulate", type=click.Choice(["signals", "hanzi"]), help="Add this built-in's simulated kinds."
)
@click.option(
    "--window",
    type=click.IntRange(64, 8192),
    default=512,
    callback=_multiple_of(64),
    help="Samples separated at once.",
)
@preset_option
@click.option(
    "--width",
    type=click.IntRange(8, 1024),
    callback=_multiple_of(4),
    help="Of the network.  [default: 16 for signals, 24 for images, 512 for the paper's]",
)
@click.option("--restarts", type=click.IntRange(1, 1000), default=15, help="Of the paper's search.")
@start_option
@plan_options
@reading_options
def command(
    signals: tuple[Path, ...],
    images: tuple[Path, ...],
    simulate: str | None,
    window: int,
    preset: str,
    width: int | None,
    restarts: int,
    start: str | None,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train a separator on examples of each kind of source, unmixed and unblurred."""
    from sigedge.board.loading import find_bundle
    from sigedge.board.separate.images import files_in
    from sigedge.sdk.scbdc.example_files import read_kinds
    from sigedge.sdk.scbdc.recipes import simulated_kinds
    from sigedge.sdk.scbdc.training import train_separator

    kinds, contract = read_kinds(signals, images, window, reading)
    kinds += simulated_kinds(simulate, window) if simulate else []
    begun = find_bundle(start) if start else None
    train_and_save(
        lambda plan: train_separator(
            kinds, plan, preset=preset, width=width, restarts=restarts, start=begun, contract=contract
        ),
        (*(file for path in (*signals, *images) for file in files_in(path)), *filter(None, [start])),
        **plan,
    )

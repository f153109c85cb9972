"""`sigedge train codec`."""

from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.training import plan_options, preset_option, start_option, train_and_save


@click.command()
@click.argument("files", nargs=-1)
@click.option("--simulate", is_flag=True, help="Add simulated and oversampled scans, for a general model.")
@click.option("--adversarial/--no-adversarial", default=True, help="Train against the discriminator.")
@click.option("--axis", type=int, default=-1, help="The axis of the samples; MATLAB files often need 0.")
@preset_option
@start_option
@plan_options
@reading_options
def command(
    files: tuple[str, ...],
    simulate: bool,
    adversarial: bool,
    axis: int,
    preset: str,
    start: str | None,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train the GAN codec on files of ultrasound scans."""
    from sigedge.board.codec.encoding import as_scans
    from sigedge.board.inputs import read_variables
    from sigedge.board.loading import find_bundle
    from sigedge.sdk.codec.training import train_codec

    recordings = [as_scans(read_variables(path, measured=True, **reading).values, axis)[0] for path in files]
    start_bundle = find_bundle(start) if start else None
    train_and_save(
        lambda plan: train_codec(
            recordings, plan, preset=preset, adversarial=adversarial, simulate=simulate, start=start_bundle
        ),
        (*files, *filter(None, [start])),
        **plan,
    )

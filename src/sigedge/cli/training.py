"""What the `train` commands share: their options, and the way from a plan to a saved bundle."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigedge.cli.data_files import read_data
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import POSITIVE, output_option, seed_option, threads_option
from sigedge.core.storage import refuse_overwriting

if TYPE_CHECKING:
    from sigedge.core.bundle import Bundle
    from sigedge.sdk.training.datasets import Roles
    from sigedge.sdk.training.loop import Plan

preset_option = click.option(
    "--preset", type=click.Choice(["edge", "paper"]), default="edge", help="Small and fast, or as published."
)
start_option = click.option("--from", "start", metavar="MODEL", help="Fine-tune this bundle or built-in.")


def read_roles(reading: dict[str, Any], **paths: Iterable[str]) -> "Roles":
    from sigedge.sdk.training.datasets import Roles

    return Roles(**{role: read_data(files, reading) for role, files in paths.items()})


def plan_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that `train_and_save` takes as keywords."""
    options = (
        output_option("Bundle to write."),
        click.option("--minutes", type=POSITIVE, help="Time limit; 5 by default."),
        click.option(
            "--steps", type=click.IntRange(1), help="Step limit. Alone, it makes the run repeatable."
        ),
        seed_option,
        threads_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def train_and_save(
    train: Callable[["Plan"], "Bundle"], inputs: Iterable[str | Path], output: Path, **limits: Any
) -> "Bundle":
    """Run `train` with a progress bar and a checkpoint beside `output`, then save and describe the bundle."""
    from sigedge.sdk.training.loop import Plan

    refuse_overwriting(output, inputs)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if checkpoint.exists():
        click.echo(f"Resuming from {checkpoint}", err=True)
    try:
        with progress_bar("Training") as progress:
            bundle = train(Plan(checkpoint=checkpoint, progress=progress, **limits))
    except KeyboardInterrupt:
        click.echo("\nStopped. Run the same command again to resume.", err=True)
        raise click.exceptions.Exit(130) from None
    bundle = bundle.updated(name=output.stem)
    bundle.save(output)
    checkpoint.unlink(missing_ok=True)
    print_table((), ((name, f"{score:.2f}") for name, score in bundle.manifest.scores.items()))
    for line in bundle.manifest.training.get("verdict", ()):
        click.echo(line)
    click.echo(f"Wrote {output}")
    return bundle

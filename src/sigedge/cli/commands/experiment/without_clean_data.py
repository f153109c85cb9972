"""`sigedge experiment without-clean-data`."""

from typing import Any

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.training import limit_options

_FILES_NEEDED = {"cyclegan": 1, "noisy": 1, "noise": 1, "repeats": 2}


@click.command()
@click.argument("name", type=click.Choice(list(_FILES_NEEDED)))
@click.argument("files", nargs=-1)
@limit_options
def command(name: str, files: tuple[str, ...], **limits: Any) -> None:
    """Train without pairs, and score against the hidden truth. The limits are for each model.

    cyclegan, noisy and noise take one quiet recording; repeats takes scans of two samples.
    """
    from sigedge.benchmarks import without_clean_data as experiments
    from sigedge.benchmarks.tables import figures_table
    from sigedge.board.reading import read_measured
    from sigedge.sdk.training.loop import Plan

    if len(files) != _FILES_NEEDED[name]:
        raise click.UsageError(f"{name} takes {_FILES_NEEDED[name]} files, and got {len(files)}.")
    runs: dict[str, Any] = {
        "cyclegan": experiments.cyclegan_measured,
        "noisy": experiments.noisy_alone,
        "noise": experiments.noise_alone,
        "repeats": experiments.repeats_alone,
    }
    with progress_bar("Training") as progress:
        figures = runs[name](*map(read_measured, files), Plan(progress=progress, **limits))
    print_table(*figures_table(figures, "SNR (dB)"))

"""`sigedge train lms`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.roles import FileRoles
from sigedge.cli.training import plan_options, preset_option, read_roles, train_and_save
from sigedge.core.storage import refuse_overwriting


@click.command(cls=FileRoles)
@click.option(
    "--repeats", multiple=True, metavar="FILES", help="Scans of one sample; their mean is the truth."
)
@click.option("--clean", multiple=True, metavar="FILES", help="Spectra with little noise.")
@click.option(
    "--noisy", multiple=True, metavar="FILES", help="Noisy twins of the clean files, in their order."
)
@click.option("--simulate", is_flag=True, help="Train on simulated UV-Vis bands, for any axis.")
@click.option("--header", type=click.Path(path_type=Path), help="Also write the taps as this C header.")
@preset_option
@plan_options
@reading_options
def command(
    repeats: tuple[str, ...],
    clean: tuple[str, ...],
    noisy: tuple[str, ...],
    simulate: bool,
    header: Path | None,
    preset: str,
    reading: dict[str, Any],
    **plan: Any,
) -> None:
    """Train a sigmoid-LMS filter for spectra. Both presets are the paper's."""
    from sigedge.export.c_header import write_c_header
    from sigedge.sdk.lms.training import train_lms

    inputs = (*repeats, *clean, *noisy)
    if header:
        refuse_overwriting(header, inputs)
    roles = read_roles(reading, repeats=repeats, clean=clean, noisy=noisy)
    bundle = train_and_save(lambda plan: train_lms(roles, plan, simulate=simulate), inputs, **plan)
    if header:
        write_c_header(bundle, header)
        click.echo(f"Wrote {header}")

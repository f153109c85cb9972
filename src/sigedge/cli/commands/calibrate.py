"""`sigedge calibrate`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import read_data, reading_options
from sigedge.cli.display import print_table
from sigedge.cli.options import POSITIVE, output_option
from sigedge.cli.roles import FileRoles
from sigedge.core.storage import refuse_overwriting

_output_option = output_option("JSON to write.")


@click.group()
def command() -> None:
    """Make a sensor calibration, for `denoise --calibration` and the daemon."""


@command.command(cls=FileRoles)
@click.option("--dark", multiple=True, metavar="FILES", help="Scans with the light blocked.")
@click.option("--reference", multiple=True, metavar="FILES", help="Scans of the blank.")
@click.option(
    "--repeats", multiple=True, metavar="FILES", help="Scans of one sample, for each pixel's noise."
)
@click.option(
    "--to",
    "quantity",
    type=click.Choice(["absorbance", "transmittance"]),
    default="absorbance",
    help="What --reference turns readings into.",
)
@click.option("--saturation", type=POSITIVE, help="The reading at which a pixel is full, such as 65535.")
@_output_option
@reading_options
def spectrometer(
    output: Path, quantity: Any, saturation: float | None, reading: dict[str, Any], **files: Any
) -> None:
    """From dark, reference and repeated scans."""
    from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer

    scans = {role: read_data(paths, reading) for role, paths in files.items()}
    part = calibrate_spectrometer(**scans, quantity=quantity, saturation=saturation)
    _save(output, [path for paths in files.values() for path in paths], spectrometer=part)


@command.command(cls=FileRoles)
@click.option(
    "--gain", multiple=True, type=float, help="Output for a unit field, such as V/nT; or one for each axis."
)
@click.option(
    "--response", multiple=True, metavar="FILES", help="Hz, magnitude, degrees; or a table for each axis."
)
@click.option("--unit", default="nT", help="The unit of the field.")
@_output_option
def coil(output: Path, gain: tuple[float, ...], response: tuple[str, ...], unit: str) -> None:
    """From gains and a frequency-response table."""
    from sigedge.calibration.sensor.coil import calibrate_coil

    tables = read_data(response, {"kind": "spectrum", "axis_column": 1})
    _save(output, response, coil=calibrate_coil(gain, tables, unit))


@command.command()
@click.argument("rotations")
@click.option("--field", type=POSITIVE, help="The true strength of the local field.")
@_output_option
@reading_options
def iron(rotations: str, output: Path, field: float | None, reading: dict[str, Any]) -> None:
    """Hard and soft iron, from a recording of the sensor turned through all orientations."""
    from sigedge.calibration.sensor.iron import calibrate_iron

    (recording,) = read_data([rotations], reading, one_run=True)
    _save(output, [rotations], iron=calibrate_iron(recording.values, field))


@command.command()
@click.argument("quiet", nargs=-1, required=True)
@click.option(
    "--with", "other", metavar="FILE", help="A coil or iron calibration to carry into the new file."
)
@_output_option
@reading_options
def noise(quiet: tuple[str, ...], other: str | None, output: Path, reading: dict[str, Any]) -> None:
    """The level and spectrum of a magnetometer's noise, from recordings without signal."""
    from sigedge.calibration.sensor.calibration import read_calibration
    from sigedge.calibration.sensor.noise import calibrate_noise

    parts = dict(read_calibration(other)) if other else {}
    if parts.get("spectrometer"):
        raise click.UsageError(
            f"{other} is a spectrometer's. Use `calibrate spectrometer --repeats` for its noise."
        )
    parts["noise"] = calibrate_noise(read_data(quiet, reading))
    _save(output, [*quiet, *filter(None, [other])], **parts)


def _save(output: Path, inputs: Iterable[str], **part: Any) -> None:
    from sigedge.calibration.sensor.calibration import Calibration

    refuse_overwriting(output, inputs)
    calibration = Calibration(**part)
    calibration.save(output)
    print_table((), calibration.described())
    click.echo(f"Wrote {output}")

"""`sigedge simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigedge.cli.options import Decorator, output_option, seed_option

if TYPE_CHECKING:
    from sigedge.core.recording import Recording

_MOST_SAMPLES = 10_000_000


@click.group()
def command() -> None:
    """Make data to try things on."""


_output_option = output_option("File to write, in its suffix's format.")
_clean_option = click.option(
    "--clean", type=click.Path(path_type=Path), help="Also write the noise-free twin here."
)


def _snr_option(default: float) -> Decorator:
    return click.option(
        "--snr-db", type=click.FloatRange(-100, 200), default=default, help="Of the signal over the noise."
    )


@command.command()
@_output_option
@seed_option
@_clean_option
@_snr_option(5.0)
@click.option("--samples", type=click.IntRange(2, _MOST_SAMPLES), default=20_000, help="Of each axis.")
@click.option(
    "--rate",
    "--rate-hz",
    "rate_hz",
    type=click.FloatRange(1e-6, 1e9),
    default=1000.0,
    metavar="HZ",
    help="Sample rate.",
)
@click.option(
    "--noise",
    type=click.Choice(["white", "coloured", "heavy-tailed"]),
    default="white",
    help="The sensor's noise.",
)
@click.option("--mains-hz", type=click.FloatRange(1, 1000), help="Add hum.")
@click.option(
    "--spike-share", type=click.FloatRange(0, 1), default=0.0, help="The share of samples with a spike."
)
def magnetic(output: Path, clean: Path | None, **settings: Any) -> None:
    """Three axes of dipoles passing in the Earth's field."""
    from sigedge.core.simulate.magnetic import simulate_survey

    _write((output, clean), simulate_survey(**settings))


@command.command()
@_output_option
@seed_option
@_clean_option
@_snr_option(15.0)
@click.option("--points", type=click.IntRange(32, 16_384), default=2048, help="Of each scan.")
@click.option("--scans", type=click.IntRange(1, 2000), default=16, help="How many scans.")
def spectrum(output: Path, clean: Path | None, **settings: Any) -> None:
    """Repeated scans of an absorbance spectrum."""
    from sigedge.core.simulate.spectra import simulate_scans

    _write((output, clean), simulate_scans(**settings))


@command.command()
@_output_option
@seed_option
@click.option("--scans", type=click.IntRange(1, 4096), default=256, help="How many scans.")
@click.option("--samples", type=click.IntRange(64, 16_384), default=1024, help="Of each scan.")
def ultrasound(output: Path, seed: int, scans: int, samples: int) -> None:
    """Neighbouring A-scans, as 16-bit converter codes."""
    import numpy as np

    from sigedge.core.simulate.ultrasound import ultrasound_scans
    from sigedge.io import Variables, write_variables

    codes = ultrasound_scans(np.random.default_rng(seed), scans, samples)
    write_variables(output, Variables({"scans": codes}, main="scans"))
    click.echo(f"Wrote {output}")


def _write(paths: tuple[Path, Path | None], recordings: tuple["Recording", "Recording"]) -> None:
    from sigedge.io import check_output, write

    if paths[1] and paths[0].resolve() == paths[1].resolve():
        raise click.UsageError("--output and --clean name the same file. Give two.")
    wanted = [(path, recording) for path, recording in zip(paths, recordings, strict=True) if path]
    for path, recording in wanted:
        check_output(path, recording)
    for path, recording in wanted:
        write(path, recording)
        click.echo(f"Wrote {path}")

"""`sigedge experiment codec`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sigedge.cli.display import print_table
from sigedge.cli.options import POSITIVE

if TYPE_CHECKING:
    from sigedge.board.model import Model

_data_option = click.option("--data", multiple=True, help="A file or folder of scans; simulated by default.")
_samples_option = click.option(
    "--samples", type=click.IntRange(1024, 10_000_000), default=500_000, help="From each file."
)
_plain_option = click.option(
    "--plain", metavar="MODEL", help="A codec trained with --no-adversarial, to add."
)


@click.group()
def command() -> None:
    """Measure the ultrasound codec."""


@command.command()
@_data_option
@_samples_option
def sizes(data: tuple[str, ...], samples: int) -> None:
    """Bytes beside SZ3, ZFP and Pcodec, and beside Huffman, LZW and run-length coding."""
    from scipy.stats import gmean

    from sigedge.benchmarks.codec.excerpts import load_excerpts
    from sigedge.benchmarks.codec.sizes import lossless_ratios, times_smaller

    codec, excerpts = _load("ultrasound"), load_excerpts(data, samples)
    for title, measure in (
        ("times smaller than the best peer", times_smaller),
        ("lossless ratio", lossless_ratios),
    ):
        found = [measure(codec, scans) for scans in excerpts.values()]
        rows = {name: list(one.values()) for name, one in zip(excerpts, found, strict=True)}
        _print((title, *found[0]), rows | {"geometric mean": gmean(list(rows.values()))})


@command.command()
@_data_option
@_samples_option
@_plain_option
@click.option("--plot", type=click.Path(path_type=Path), help="Draw each file's curves into this file.")
def curves(data: tuple[str, ...], samples: int, plain: str | None, plot: Path | None) -> None:
    """Bits a sample against SNR, as geometric means over the files."""
    import numpy as np
    from scipy.stats import gmean

    from sigedge.benchmarks.codec.excerpts import load_excerpts
    from sigedge.benchmarks.codec.sizes import LEVELS_DB, curves_figure, rate_curves
    from sigedge.core.figures import check_plot_path, save_figure

    if plot:
        check_plot_path(plot)
    gans = _gans(plain)
    found = {
        name: rate_curves(gans["GAN"], gans, scans) for name, scans in load_excerpts(data, samples).items()
    }
    each = list(found.values())
    bits = {name: gmean([one.bits[name] for one in each]) for name in each[0].bits}
    _print(("bits a sample", *(f"{level} dB" for level in LEVELS_DB)), bits)
    previews = {name: np.mean([one.previews[name] for one in each], axis=0) for name in gans}
    _print(("preview", "mean bits a sample", "mean SNR, dB"), previews)
    if plot:
        save_figure(curves_figure(found), plot)


@command.command()
@_data_option
@_samples_option
@_plain_option
@click.option("--snr-db", type=click.FloatRange(0, 60), default=20, help="Over whole scans.")
def fidelity(data: tuple[str, ...], samples: int, plain: str | None, snr_db: float) -> None:
    """The paper's five metrics, the SNR after the transmit pulse, and errors in the echoes."""
    from sigedge.benchmarks.codec import fidelity
    from sigedge.benchmarks.codec.excerpts import load_excerpts

    gans, excerpts = _gans(plain), load_excerpts(data, samples).values()
    _print((f"at {snr_db:g} dB", *fidelity.COLUMNS), fidelity.fidelity(gans["GAN"], gans, excerpts, snr_db))


@command.command()
@_data_option
@_samples_option
@click.option("--seconds", type=POSITIVE, default=1.0, help="For each row of timings.")
def speed(data: tuple[str, ...], samples: int, seconds: float) -> None:
    """Throughput, and the latency of one scan of 1,024 samples, on one core."""
    from scipy.stats import gmean

    from sigedge.benchmarks.codec.excerpts import load_excerpts
    from sigedge.benchmarks.codec.speed import scan_latency, throughput

    codec, excerpts = _load("ultrasound"), load_excerpts(data, samples).values()
    rates = throughput(codec, excerpts, seconds / len(excerpts))
    header = ("million samples a second", "encode", "decode", "slowest encode")
    _print(header, {name: [*gmean(found), found[:, 0].min()] for name, found in rates.items()})
    latencies = scan_latency(codec, excerpts, seconds)
    _print(
        ("one scan", "p50, ms", "p99, ms"),
        {name: (one.p50_ms, one.p99_ms) for name, one in latencies.items()},
    )


def _load(name: str) -> "Model":
    from sigedge.board.loading import load

    return load(name, threads=1)


def _gans(plain: str | None) -> dict[str, "Model"]:
    return {"GAN": _load("ultrasound")} | ({"no adversarial loss": _load(plain)} if plain else {})


def _print(header: Iterable[str], rows: Mapping[str, Iterable[float]]) -> None:
    print_table(list(header), ((name, *(f"{value:.3g}" for value in row)) for name, row in rows.items()))
    click.echo()

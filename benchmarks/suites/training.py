"""Training without paired data, scored against the truth that the training never saw."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.loading import load, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_wavelet_snr_db
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.recording import Recording
from sigedge.core.spectra import mean_of_others
from sigedge.sdk.cyclegan.training import train_cyclegan
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan
from sigedge.sdk.unet.training import train_unet

_PIECE_SAMPLES = 8192

# Numerator and denominator of a filter on white noise.
COLOURS = {
    "white": ([1], [1]),
    "low-passed": signal.butter(2, 0.25),
    "coloured": signal.iirpeak(0.08, 1.5),  # a coil's resonance
}


def cyclegan(run: Run) -> Tables:
    """A CycleGAN, on pieces of one recording in --data that take turns to be clean, noisy and the test."""
    (clean, hidden, truth), add_noise, rate_hz = _pieces(run, 3)
    roles = Roles([Recording(clean, rate_hz)], [Recording(add_noise("white", hidden), rate_hz)])
    yield (
        "SNR (dB)",
        {"white": _scores(truth, add_noise("white", truth), CycleGAN=train_cyclegan(roles, _plan(run)))},
    )


def noisy_alone(run: Run) -> Tables:
    """`train unet --noisy` beside training on pairs, on alternate pieces of one recording in --data."""
    ((hidden, truth), add_noise, rate_hz), figures = _pieces(run, 2), {}
    for colour in ("white", "low-passed"):
        noisy = Recording(add_noise(colour, hidden), rate_hz)
        models = {
            "--noisy alone": train_unet(Roles(noisy=[noisy]), _plan(run)),
            "pairs": train_unet(Roles([Recording(hidden, rate_hz)], [noisy]), _plan(run)),
        }
        figures[colour] = _scores(truth, add_noise(colour, truth), **models)
    yield "SNR (dB)", figures


def noise_alone(run: Run) -> Tables:
    """`train unet --noise` on coloured noise alone, tested on one recording in --data in such noise."""
    (truth,), add_noise, rate_hz = _pieces(run, 1)
    bundle = train_unet(
        Roles(noise=[Recording(add_noise("coloured", np.zeros((1, 100_000))), rate_hz)]), _plan(run)
    )
    yield "SNR (dB)", {"coloured": _scores(truth, add_noise("coloured", truth), **{"--noise": bundle})}


def repeats_alone(run: Run) -> Tables:
    """`train unet --repeats` on the scans of one sample in --data, tested on those of a second."""
    repeats, other_sample, *_ = run.recordings(least=2).values()
    scans, others = other_sample.values, mean_of_others(other_sample.values)
    models = {
        "built-in": load("spectrum"),
        "--repeats": on_cpu(train_unet(Roles(repeats=[repeats]), _plan(run))),
    }
    gains = {name: snr_db(others, one.denoise(scans)) - snr_db(others, scans) for name, one in models.items()}
    yield "dB over raw scans", {"the second sample": gains}


def _plan(run: Run) -> Plan:
    return Plan(run.minutes, run.steps, run.seed, threads=1, progress=run.progress)


def _pieces(run: Run, parts: int) -> tuple[list[Array], Callable[[str, Array], Array], float | None]:
    """Arrays of [pieces x channels, samples] that share no sample, what adds noise at 0 dB, and the rate."""
    recording, rng = next(iter(run.recordings().values())), np.random.default_rng(run.seed)
    if (count := recording.values.shape[1] // _PIECE_SAMPLES) < parts:
        raise SigedgeError(f"This suite needs {parts * _PIECE_SAMPLES:,} samples. Give a longer recording.")
    pieces = np.split(recording.values[:, : count * _PIECE_SAMPLES], count, axis=1)
    deviation = np.median(np.std(pieces, axis=2))

    def add_noise(colour: str, clean: Array) -> Array:
        noise = signal.lfilter(*COLOURS[colour], rng.standard_normal(clean.shape))
        return clean + deviation * noise / noise.std()

    return [np.vstack(pieces[part::parts]) for part in range(parts)], add_noise, recording.rate_hz


def _scores(truth: Array, noisy: Array, **trained: Bundle) -> dict[str, float]:
    denoisers: dict[str, Callable[[Array], Array]] = {"built-in": load("magnetic").denoise}
    denoisers |= {name: on_cpu(bundle).denoise for name, bundle in trained.items()}
    return {
        "noisy": snr_db(truth, noisy),
        "best wavelet": best_wavelet_snr_db(truth, noisy),
        **{name: snr_db(truth, denoise(noisy)) for name, denoise in denoisers.items()},
    }

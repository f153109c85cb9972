"""Training without paired data, scored against the truth that the training never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import signal

from sigedge.benchmarks.tables import Figures
from sigedge.board.loading import load, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_wavelet_snr_db
from sigedge.core.bundle import Bundle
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


def cyclegan_measured(recording: Recording, plan: Plan) -> Figures:
    """Pieces of `recording` take turns to be clean, noisy and the test. The noise is white, at 0 dB."""
    rng, pieces = np.random.default_rng(plan.seed), _pieces(recording, 3)
    clean, hidden, truth = pieces
    add_noise = partial(_with_noise, rng, _usual_deviation(pieces), "white")
    roles = Roles(*([Recording(values, recording.rate_hz)] for values in (clean, add_noise(hidden))))
    return {"measured": _scores(truth, add_noise(truth), CycleGAN=train_cyclegan(roles, plan))}


def noisy_alone(
    recording: Recording, plan: Plan, colours: Sequence[str] = ("white", "low-passed")
) -> Figures:
    """`--noisy` alone beside training on pairs, on alternate pieces of `recording` with noise at 0 dB."""
    rng, pieces, figures = np.random.default_rng(plan.seed), _pieces(recording, 2), {}
    hidden, truth = pieces
    for colour in colours:
        add_noise = partial(_with_noise, rng, _usual_deviation(pieces), colour)
        noisy = Recording(add_noise(hidden), recording.rate_hz)
        models = {
            "--noisy alone": train_unet(Roles(noisy=[noisy]), plan),
            "pairs": train_unet(Roles([replace(noisy, values=hidden)], [noisy]), plan),
        }
        figures[colour] = _scores(truth, add_noise(truth), **models)
    return figures


def noise_alone(recording: Recording, plan: Plan) -> Figures:
    """`--noise`, given 100,000 samples of coloured noise, and tested on `recording` in such noise at 0 dB."""
    (truth,) = pieces = _pieces(recording, 1)
    add_noise = partial(_with_noise, np.random.default_rng(plan.seed), _usual_deviation(pieces), "coloured")
    bundle = train_unet(Roles(noise=[Recording(add_noise(np.zeros((1, 100_000))), recording.rate_hz)]), plan)
    return {"coloured": _scores(truth, add_noise(truth), **{"--noise": bundle})}


def repeats_alone(repeats: Recording, other_sample: Recording, plan: Plan) -> Figures:
    """`--repeats` of one sample, tested on another: the drop in error against the other scans' mean."""
    scans = other_sample.values
    others = mean_of_others(scans)
    models = {"built-in": load("spectrum"), "--repeats": on_cpu(train_unet(Roles(repeats=[repeats]), plan))}
    raw_db = snr_db(others, scans)
    return {
        "dB over raw": {name: snr_db(others, one.denoise(scans)) - raw_db for name, one in models.items()}
    }


def _pieces(recording: Recording, parts: int) -> list[Array]:
    """`parts` arrays of [pieces x channels, samples] that share no sample."""
    count = recording.values.shape[1] // _PIECE_SAMPLES
    pieces = np.split(recording.values[:, : count * _PIECE_SAMPLES], count, axis=1)
    return [np.vstack(pieces[part::parts]) for part in range(parts)]


def _usual_deviation(pieces: Sequence[Array]) -> float:
    return float(np.median(np.vstack(pieces).std(axis=1)))


def _with_noise(rng: np.random.Generator, deviation: float, colour: str, clean: Array) -> Array:
    noise = signal.lfilter(*COLOURS[colour], rng.standard_normal(clean.shape))
    return clean + deviation * noise / noise.std()


def _scores(truth: Array, noisy: Array, **trained: Bundle) -> dict[str, float]:
    denoisers: dict[str, Callable[[Array], Array]] = {"built-in": load("magnetic").denoise}
    denoisers |= {name: on_cpu(bundle).denoise for name, bundle in trained.items()}
    return {
        "noisy": snr_db(truth, noisy),
        "best wavelet": best_wavelet_snr_db(truth, noisy),
        **{name: snr_db(truth, denoise(noisy)) for name, denoise in denoisers.items()},
    }

"""Training without paired data, scored against the truth that the training never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import signal

from sigedge.benchmarks.tables import Figures
from sigedge.board.loading import load, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import wavelet_threshold
from sigedge.core.bundle import Bundle
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.recording import Recording
from sigedge.core.spectra import mean_of_others
from sigedge.sdk.cyclegan.training import train_cyclegan
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan
from sigedge.sdk.unet.training import train_unet

_PAPER_SNRS = (0.5, 1, 1.5, 2, 2.5, 3)  # the paper gives no unit; these are taken as power ratios
_PAPER_TRAINING_SIGNALS, _PAPER_TEST_SIGNALS, _PAPER_SAMPLES = 5000, 200, 256
_PIECE_SAMPLES = 8192

# Numerator and denominator of a filter on white noise.
COLOURS = {
    "white": ([1], [1]),
    "low-passed": signal.butter(2, 0.25),
    "coloured": signal.iirpeak(0.08, 1.5),  # a coil's resonance
}


def time_varying_signals(rng: np.random.Generator, count: int) -> Array:
    """[count, 256] of unit variance at 1 kHz: tones that sweep within 10 to 100 Hz as they swell and fade."""
    time_s, draw = np.arange(_PAPER_SAMPLES) / 1000, partial(rng.uniform, size=(count, 1))
    hz = np.linspace(draw(10, 100), draw(10, 100), _PAPER_SAMPLES, axis=1)[..., 0]
    envelope = 1 + draw(0, 0.8) * np.sin(2 * np.pi * draw(1, 6) * time_s + draw(0, 2 * np.pi))
    signals = envelope * np.sin(2 * np.pi * np.cumsum(hz, axis=1) / 1000 + draw(0, 2 * np.pi))
    return signals / signals.std(axis=1, keepdims=True)


def cyclegan_paper(plan: Plan, preset: str = "edge") -> Figures:
    """Dong et al.'s experiment: trained at an SNR of 1, tested from 0.5 to 3. Output SNR in dB, by level."""
    rng = np.random.default_rng(plan.seed)
    clean, hidden = (time_varying_signals(rng, _PAPER_TRAINING_SIGNALS) for _ in range(2))
    roles = Roles([Recording(clean, 1000)], [Recording(hidden + rng.standard_normal(hidden.shape), 1000)])
    bundle, figures = train_cyclegan(roles, plan, design=Design(preset)), {}
    for ratio in _PAPER_SNRS:
        truth = time_varying_signals(rng, _PAPER_TEST_SIGNALS)
        figures[f"SNR {ratio:g}"] = _scores(
            truth, truth + rng.standard_normal(truth.shape) / np.sqrt(ratio), CycleGAN=bundle
        )
    return figures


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
    wavelets = (wavelet_threshold(noisy, levels, mode) for levels in range(1, 9) for mode in ("soft", "hard"))
    return {
        "noisy": snr_db(truth, noisy),
        "best wavelet": max(snr_db(truth, found) for found in wavelets),
        **{name: snr_db(truth, denoise(noisy)) for name, denoise in denoisers.items()},
    }

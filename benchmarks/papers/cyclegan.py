"""Dong, Tang, Zhou and Yang's experiment: unpaired sweeping tones, trained at an SNR of 1."""

from functools import partial

import numpy as np

from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.board.loading import on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_wavelet_snr_db
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.recording import Recording
from sigedge.sdk.cyclegan.training import train_cyclegan
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan

_TEST_SNRS = (0.5, 1, 3)  # the paper gives no unit; these are taken as power ratios
_TRAINING_SIGNALS, _TEST_SIGNALS, _SAMPLES, _RATE_HZ = 5000, 200, 256, 1000


def findings(plan: Plan) -> list[Finding]:
    rng = np.random.default_rng(plan.seed)
    clean, hidden = (_sweeping_tones(rng, _TRAINING_SIGNALS) for _ in range(2))
    noisy = hidden + rng.standard_normal(hidden.shape)
    roles = Roles([Recording(clean, _RATE_HZ)], [Recording(noisy, _RATE_HZ)])
    models = {name: on_cpu(train_cyclegan(roles, plan, design=Design(name))) for name in ("paper", "edge")}

    def at_level(power_ratio: float) -> Finding:
        truth = _sweeping_tones(rng, _TEST_SIGNALS)
        noisy = truth + rng.standard_normal(truth.shape) / np.sqrt(power_ratio)
        wavelet_db = best_wavelet_snr_db(truth, noisy)
        outcomes = {
            preset: Outcome.of(snr_db(truth, model.denoise(noisy)) - wavelet_db, model.manifest)
            for preset, model in models.items()
        }
        measure = f"SNR over the best wavelet threshold, from an SNR of {power_ratio:g}, dB"
        return Finding(method="CycleGAN", measure=measure, claimed=None, **outcomes)

    return [at_level(power_ratio) for power_ratio in _TEST_SNRS]


def _sweeping_tones(rng: np.random.Generator, count: int) -> Array:
    """[count, 256] of unit variance: tones that sweep within 10 to 100 Hz as they swell and fade."""
    time_s, draw = np.arange(_SAMPLES) / _RATE_HZ, partial(rng.uniform, size=(count, 1))
    hz = np.linspace(draw(10, 100), draw(10, 100), _SAMPLES, axis=1)[..., 0]
    envelope = 1 + draw(0, 0.8) * np.sin(2 * np.pi * draw(1, 6) * time_s + draw(0, 2 * np.pi))
    signals = envelope * np.sin(2 * np.pi * np.cumsum(hz, axis=1) / _RATE_HZ + draw(0, 2 * np.pi))
    return signals / signals.std(axis=1, keepdims=True)

"""Zheng, Zhu and Li's experiment: one spectrum, 226 copies with white noise at 8 to 26 dB."""

import time

import numpy as np
import padasip
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.benchmarks.tables import Figures
from sigedge.board.loading import load, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import savitzky_golay, wavelet_threshold
from sigedge.core.recording import Recording
from sigedge.sdk.lms.examples import with_paper_noise
from sigedge.sdk.lms.training import train_lms
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan

_LMS, _SAVITZKY_GOLAY, _SOFT, _HARD = "standard LMS (padasip)", "Savitzky-Golay 3/1", "sym8 soft", "sym8 hard"
_CLAIMED_PERCENT = {_LMS: 59.6, _SAVITZKY_GOLAY: 63.1, _SOFT: 53.6, _HARD: 57.8}
_LMS_RATES = (0.003, 0.01, 0.03, 0.1)
_LMS_COPIES = 24


def paper_experiment(spectrum: Array, seed: int = 0) -> tuple[Figures, float]:
    """By method, its MSE on fresh noise and by how much sigmoid-LMS lowers it; and the training's seconds."""
    rng = np.random.default_rng(seed)
    clean = (spectrum - spectrum.min()) / np.ptp(spectrum)
    training, copies = with_paper_noise(clean[None], rng)
    noisy = with_paper_noise(clean[None], rng)[0]
    started = time.perf_counter()
    model = on_cpu(train_lms(Roles(clean=[Recording(copies)], noisy=[Recording(training)]), Plan(seed=seed)))
    seconds = time.perf_counter() - started

    length = len(model.manifest.settings["taps"])
    inner = slice(length // 2, -(length // 2))  # where every method has a whole window
    training_windows, windows = (sliding_window_view(one, length, axis=1) for one in (training, noisy))
    least_squares = np.linalg.lstsq(
        training_windows.reshape(-1, length), copies[:, inner].ravel(), rcond=None
    )[0]

    def error(found: Array) -> float:
        return float(np.mean((found - clean[inner]) ** 2))

    chosen = rng.permutation(len(training))[:_LMS_COPIES]
    adaptive = (_lms_taps(training_windows[chosen], clean[inner], rate) for rate in _LMS_RATES)
    errors = {
        f"sigmoid-LMS, {length} taps": error(model.denoise(noisy)[:, inner]),
        _LMS: min(error(windows @ taps) for taps in adaptive if np.abs(taps).max() < 1),
        _SAVITZKY_GOLAY: error(savitzky_golay(noisy, 3, 1)[:, inner]),
        _SOFT: error(wavelet_threshold(noisy)[:, inner]),
        _HARD: error(wavelet_threshold(noisy, mode="hard")[:, inner]),
        "least squares, same length": error(windows @ least_squares),
        "the built-in spectrum model": error(load("spectrum").denoise(noisy)[:, inner]),
    }
    ours = next(iter(errors.values()))
    figures = {
        name: {"MSE x 1e6": 1e6 * one, "ours lower by (%)": 100 * (1 - ours / one)}
        for name, one in errors.items()
    }
    for name, claimed in _CLAIMED_PERCENT.items():
        figures[name]["paper (%)"] = claimed
    return figures, seconds


def _lms_taps(windows: Array, clean: Array, rate: float) -> Array:
    """The taps that sample-by-sample LMS ends with, on the same two-sided windows in random order."""
    inputs, desired = windows.reshape(-1, windows.shape[-1]), np.tile(clean, len(windows))
    order = np.random.default_rng(0).permutation(desired.size)
    adaptive = padasip.filters.FilterLMS(inputs.shape[1], mu=rate, w="zeros")
    with np.errstate(all="ignore"):  # the higher rates may diverge
        adaptive.run(desired[order], inputs[order])
    return adaptive.w

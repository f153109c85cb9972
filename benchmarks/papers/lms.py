"""Zheng, Zhu and Li's experiment: one spectrum, 226 copies with white noise at 8 to 26 dB."""

from collections.abc import Sequence

import numpy as np
import padasip
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.board.loading import load, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import savitzky_golay, wavelet_threshold
from sigedge.core.bundle import Bundle
from sigedge.core.gaps import without_gaps
from sigedge.core.recording import Recording
from sigedge.core.simulate.spectra import absorption_bands
from sigedge.sdk.lms.examples import with_paper_noise
from sigedge.sdk.lms.training import train_lms
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan

OURS, NEURAL = "sigmoid-LMS", "the built-in spectrum model"
_ONE_SIDED, _TWO_SIDED = "standard LMS, on past points only", "standard LMS, on the same two-sided taps"
_SAVITZKY_GOLAY, _SOFT, _HARD = "Savitzky-Golay 3/1", "sym8 soft threshold", "sym8 hard threshold"
_LEAST_SQUARES = "the least-squares filter of its length, which no fixed filter can beat"
_CLAIMED_PERCENT = {_ONE_SIDED: 59.6, _TWO_SIDED: 59.6, _SAVITZKY_GOLAY: 63.1, _SOFT: 53.6, _HARD: 57.8}
_LMS_RATES = (0.003, 0.01, 0.03, 0.1)
_LMS_COPIES = 24
_SIMULATED_POINTS = 1024


def findings(plan: Plan, recordings: Sequence[Recording] = ()) -> list[Finding]:
    """On the mean of the first recording. The method has one preset, so `spectrum` stands for `edge`."""
    rng = np.random.default_rng(plan.seed)
    spectra = recordings[0].values if recordings else absorption_bands(rng, _SIMULATED_POINTS)[None]
    errors, bundle = paper_experiment(spectra, plan.seed)
    neural = load("spectrum").manifest
    return [
        Finding(
            method="Sigmoid-LMS",
            measure=f"MSE below {peer}, %",
            claimed=claimed,
            paper=Outcome.of(100 * (1 - errors[OURS] / errors[peer]), bundle.manifest, in_full=True),
            edge=Outcome.of(100 * (1 - errors[NEURAL] / errors[peer]), neural),
        )
        for peer, claimed in _CLAIMED_PERCENT.items()
    ]


def paper_experiment(spectra: Array, seed: int = 0) -> tuple[dict[str, float], Bundle]:
    """By method, the MSE on the mean of `spectra` in fresh noise; and the filter that was trained."""
    rng, spectrum = np.random.default_rng(seed), without_gaps(spectra).mean(axis=0)
    clean = (spectrum - spectrum.min()) / (np.ptp(spectrum) or 1)
    training, copies = with_paper_noise(clean[None], rng)
    noisy = with_paper_noise(clean[None], rng)[0]
    bundle = train_lms(Roles(clean=[Recording(copies)], noisy=[Recording(training)]), Plan(seed=seed))

    length = len(bundle.manifest.settings["taps"])
    inner = slice(length // 2, -(length // 2))  # where every two-sided filter has a whole window
    training_windows, windows = (sliding_window_view(one, length, axis=1) for one in (training, noisy))
    flat_windows = training_windows.reshape(-1, length)
    least_squares = np.linalg.lstsq(flat_windows, copies[:, inner].ravel(), rcond=None)[0]
    chosen = training_windows[rng.permutation(len(training))[:_LMS_COPIES]]

    def error(found: Array, points: slice = inner) -> float:
        return float(np.mean((found - clean[points]) ** 2))

    def best_lms_error(points: slice) -> float:
        adaptive = (_lms_taps(chosen, clean[points], rate) for rate in _LMS_RATES)
        return min(error(windows @ taps, points) for taps in adaptive if np.abs(taps).max() < 2)

    return {
        OURS: error(on_cpu(bundle).denoise(noisy)[:, inner]),
        _ONE_SIDED: best_lms_error(slice(length - 1, None)),
        _TWO_SIDED: best_lms_error(inner),
        _SAVITZKY_GOLAY: error(savitzky_golay(noisy, 3, 1)[:, inner]),
        _SOFT: error(wavelet_threshold(noisy)[:, inner]),
        _HARD: error(wavelet_threshold(noisy, mode="hard")[:, inner]),
        _LEAST_SQUARES: error(windows @ least_squares),
        NEURAL: error(load("spectrum").denoise(noisy)[:, inner]),
    }, bundle


def _lms_taps(windows: Array, clean: Array, rate: float) -> Array:
    """The taps that padasip's sample-by-sample LMS ends with, on the windows in random order."""
    inputs, desired = windows.reshape(-1, windows.shape[-1]), np.tile(clean, len(windows))
    order = np.random.default_rng(0).permutation(desired.size)
    adaptive = padasip.filters.FilterLMS(inputs.shape[1], mu=rate, w="zeros")
    with np.errstate(all="ignore"):  # the higher rates may diverge
        adaptive.run(desired[order], inputs[order])
    return adaptive.w

"""A denoiser's accuracy and fidelity beside classical filters, on signals whose truth is known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sigedge.benchmarks.comparison import OURS, Comparison
from sigedge.benchmarks.tables import Figures, mean_figures
from sigedge.board.denoise.plot import denoising_figure
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_classical, classical_filters, wavelet_threshold
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.accuracy import axis_gains, direction_error_deg, snr_db
from sigedge.core.metrics.peaks import peak_errors
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import band, optical_spectrum
from sigedge.export.trials.references import with_known_noise

_WAVELET, _HINDSIGHT = "sym8 soft threshold", "best classical, with hindsight"
_SERIES_SNRS_DB, SPECTRUM_SNRS_DB = (-5, 0, 5), (8, 14, 20, 26)
_EXCERPT_SAMPLES, _EXCERPT_ROWS = 8192, 8
_PEAK_DRAWS = 200

Case = tuple[Array, Array]  # clean and noisy
Denoisers = Mapping[str, Callable[[Array], Array]]


def compare(model: Model, recordings: Sequence[Recording]) -> Comparison:
    """Adds white noise to excerpts of `recordings`, or of simulated signals, and scores each method."""
    rng, series, ours = np.random.default_rng(0), "time" in model.takes, {OURS: model.denoise}
    for recording in recordings:
        model.manifest.require_fit(recording.signal)
    excerpts = [excerpt(one, series) for one in recordings] or _simulated(model, rng)
    cases = noisy_cases(excerpts, series, rng)
    figures = accuracy(ours, cases, series)
    if not series:
        biases = _peak_bias(ours, model.manifest.contract.points_or(512), rng)
        figures = {method: figures[method] | bias for method, bias in biases.items()}
    clean, noisy = cases[-1]
    shown, best = replace(excerpts[-1], values=noisy[:3]), best_classical(noisy, partial(snr_db, clean))[0]
    rows = rng.standard_normal((3, 1024) if series else (1, model.usual_signal.width))
    peers = {_WAVELET: wavelet_threshold, _HINDSIGHT: classical_filters(noisy.shape[1])[best]}
    latencies = time_calls({name: partial(peer, rows) for name, peer in peers.items()}, seconds=0.1)
    return Comparison(
        figures,
        lambda one: float(np.mean([snr_db(clean, one.denoise(noisy)) for clean, noisy in cases])),
        "{}, with white noise added",
        pictures=[denoising_figure(shown, replace(shown, values=model.denoise(shown.values)))],
        peers_ms={peer: latency.p50_ms for peer, latency in latencies.items()},
        notes=[
            f"The best classical filter is picked for each case, knowing the clean signal. Timed: {best}."
        ],
    )


def excerpt(recording: Recording, series: bool, place: float = 0.5) -> Recording:
    """A few rows that vary, without gaps. `place` runs from 0 to 1 along a time series."""
    samples = recording.values.shape[1]
    start = int(place * max(0, samples - _EXCERPT_SAMPLES))
    values = recording.values[:, start : start + _EXCERPT_SAMPLES] if series else recording.values
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)][:_EXCERPT_ROWS]
    if not len(values) or samples < 64:
        raise SigedgeError("A file to measure on needs 64 samples or more that are not all gaps or constant.")
    axis = None if series else recording.axis
    return Recording(without_gaps(values), recording.rate_hz, axis, recording.axis_unit)


def noisy_cases(excerpts: Sequence[Recording], series: bool, rng: np.random.Generator) -> list[Case]:
    return [
        (one.values, np.array([with_known_noise(row, level_db, rng) for row in one.values]))
        for one in excerpts
        for level_db in (_SERIES_SNRS_DB if series else SPECTRUM_SNRS_DB)
    ]


def accuracy(ours: Denoisers, cases: Sequence[Case], series: bool) -> Figures:
    """The mean figures of `ours` and of the classical filters."""

    def score(clean: Array, estimate: Array) -> dict[str, float]:
        figures = {"SNR (dB)": snr_db(clean, estimate)}
        if series and len(clean) == 3:
            figures["direction error (deg)"] = direction_error_deg(clean, estimate)
            figures["gain spread between axes (%)"] = 100 * float(np.ptp(axis_gains(clean, estimate)))
        return figures

    return mean_figures(
        [{name: score(case[0], found) for name, found in _estimates(ours, *case).items()} for case in cases]
    )


def _estimates(ours: Denoisers, clean: Array, noisy: Array) -> dict[str, Array]:
    return {
        "no filter": noisy,
        _WAVELET: wavelet_threshold(noisy),
        _HINDSIGHT: best_classical(noisy, partial(snr_db, clean))[1],
        **{name: denoise(noisy) for name, denoise in ours.items()},
    }


def _peak_bias(ours: Denoisers, points: int, rng: np.random.Generator) -> Figures:
    """What each method does, on average, to a band 12 points wide and 20 times the noise."""
    clean = np.tile(20 * band(np.arange(points) - points // 2, 12), (_PEAK_DRAWS, 1))
    near, figures = slice(max(0, points // 2 - 24), points // 2 + 25), {}
    for method, found in _estimates(ours, clean, clean + rng.standard_normal(clean.shape)).items():
        errors = peak_errors(clean[:1, near], found[:, near].mean(axis=0, keepdims=True))
        figures[method] = {f"peak {name} bias (%)": 100 * float(error[0]) for name, error in errors.items()}
    return figures


def _simulated(model: Model, rng: np.random.Generator) -> list[Recording]:
    contract = model.manifest.contract
    if "time" in model.takes:
        seeds = rng.integers(1 << 32, size=3).tolist()
        return [simulate_survey(_EXCERPT_SAMPLES, contract.rate_hz or 1000, seed=seed)[1] for seed in seeds]
    points = contract.points_or(1024)
    return [
        Recording(np.array([optical_spectrum(rng, points) for _ in range(_EXCERPT_ROWS)])) for _ in range(3)
    ]

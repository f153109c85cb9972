"""A denoiser's accuracy and fidelity beside classical filters, on signals whose truth is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sigedge.benchmarks.tables import Figures
from sigedge.board.denoise.contract import require_contract
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import Filter, best_classical, classical_filters, wavelet_threshold
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.accuracy import axis_gains, direction_error_deg, snr_db
from sigedge.core.metrics.peaks import peak_errors
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import band, optical_spectrum
from sigedge.export.trials.references import with_known_noise

OURS, RAW, WAVELET, HINDSIGHT = (
    "this model",
    "no filter",
    "sym8 soft threshold",
    "best classical, with hindsight",
)
SNR = "SNR (dB)"
SERIES_SNRS_DB, SPECTRUM_SNRS_DB = (-5, 0, 5), (8, 14, 20, 26)

_EXCERPT_SAMPLES = 8192
_MOST_ROWS = 8
_PEAK_DRAWS = 200


@dataclass(frozen=True)
class Comparison:
    figures: Figures
    cases: Sequence[tuple[Array, Array]]  # (clean, noisy)
    before: Recording  # the last case, to plot
    after: Recording
    best_filter: tuple[str, Filter]  # on that case

    def snr_db(self, model: Model) -> float:
        return float(np.mean([snr_db(clean, model.denoise(noisy)) for clean, noisy in self.cases]))


def compare_denoiser(model: Model, recordings: Sequence[Recording] = (), seed: int = 0) -> Comparison:
    """Adds white noise to excerpts of `recordings`, or of simulated signals, and scores each method."""
    rng, series = np.random.default_rng(seed), model.manifest.runner == "series"
    for recording in recordings:
        require_contract(model.manifest, recording)
    excerpts = [_excerpt(one, series) for one in recordings] or _simulated(model, rng)
    cases = [
        (excerpt.values, np.array([with_known_noise(row, level_db, rng) for row in excerpt.values]))
        for excerpt in excerpts
        for level_db in (SERIES_SNRS_DB if series else SPECTRUM_SNRS_DB)
    ]
    figures = mean_figures([scores_of(estimates_of(model, *case), case[0], series) for case in cases])
    if not series:
        figures = {method: figures[method] | bias for method, bias in peak_bias(model, rng).items()}
    clean, noisy = cases[-1]
    shown, best = replace(excerpts[-1], values=noisy[:3]), best_classical(noisy, partial(snr_db, clean))[0]
    after = replace(shown, values=model.denoise(shown.values))
    return Comparison(figures, cases, shown, after, (best, classical_filters(noisy.shape[1])[best]))


def estimates_of(model: Model, clean: Array, noisy: Array) -> dict[str, Array]:
    return {
        RAW: noisy,
        WAVELET: wavelet_threshold(noisy),
        HINDSIGHT: best_classical(noisy, partial(snr_db, clean))[1],
        OURS: model.denoise(noisy),
    }


def scores_of(estimates: Mapping[str, Array], clean: Array, series: bool) -> Figures:
    return {method: _score(clean, found, series) for method, found in estimates.items()}


def _score(clean: Array, estimate: Array, series: bool) -> dict[str, float]:
    figures = {SNR: snr_db(clean, estimate)}
    if series and len(clean) == 3:
        figures["direction error (deg)"] = direction_error_deg(clean, estimate)
        figures["gain spread between axes (%)"] = 100 * float(np.ptp(axis_gains(clean, estimate)))
    return figures


def mean_figures(cases: Sequence[Figures]) -> Figures:
    names = dict.fromkeys(name for case in cases for name in case[OURS])
    return {
        method: {
            name: float(np.mean([one[method][name] for one in cases if name in one[method]]))
            for name in names
        }
        for method in cases[0]
    }


def peak_bias(model: Model, rng: np.random.Generator) -> Figures:
    """What each method does, on average, to a band 12 points wide and 20 times the noise."""
    points = model.manifest.contract.points_or(512)
    clean = np.tile(20 * band(np.arange(points) - points // 2, 12), (_PEAK_DRAWS, 1))
    noisy, near = clean + rng.standard_normal(clean.shape), slice(max(0, points // 2 - 24), points // 2 + 25)
    return {
        method: {
            f"peak {reading} bias (%)": 100 * float(error[0])
            for reading, error in peak_errors(
                clean[:1, near], found[:, near].mean(axis=0, keepdims=True)
            ).items()
        }
        for method, found in estimates_of(model, clean, noisy).items()
    }


def _excerpt(recording: Recording, series: bool) -> Recording:
    """The first rows that vary, without gaps; of a time series, its middle."""
    samples = recording.values.shape[1]
    start = max(0, samples - _EXCERPT_SAMPLES) // 2
    rows = recording.values[:, start : start + _EXCERPT_SAMPLES] if series else recording.values
    rows = rows[np.fmax.reduce(rows, axis=1) > np.fmin.reduce(rows, axis=1)][:_MOST_ROWS]
    if not len(rows) or samples < 64:
        raise SigedgeError("A file to measure on needs 64 samples or more that are not all gaps or constant.")
    return Recording(
        without_gaps(rows),
        rate_hz=recording.rate_hz,
        axis=None if series else recording.axis,
        axis_unit=recording.axis_unit,
    )


def _simulated(model: Model, rng: np.random.Generator) -> list[Recording]:
    contract = model.manifest.contract
    if model.manifest.runner == "series":
        seeds = rng.integers(1 << 32, size=3).tolist()
        return [simulate_survey(_EXCERPT_SAMPLES, contract.rate_hz or 1000, seed=seed)[1] for seed in seeds]
    points = contract.points_or(1024)
    return [Recording(np.array([optical_spectrum(rng, points) for _ in range(_MOST_ROWS)])) for _ in range(3)]

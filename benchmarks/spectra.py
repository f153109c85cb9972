"""The spectrum models on measured spectra, and their speed."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs

from sigedge.benchmarks.denoising import HINDSIGHT, OURS, SPECTRUM_SNRS_DB, estimates_of
from sigedge.benchmarks.tables import Figures
from sigedge.board.loading import load
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_classical
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording
from sigedge.core.spectra import mean_of_others

_MOST_SPECTRA = 64


def library_accuracy(libraries: Mapping[str, Recording], seed: int = 0) -> Figures:
    """By library of clean spectra, with white noise added at 8 to 26 dB."""
    model, fixed, rng, figures = load("spectrum"), load("spectrum-lms"), np.random.default_rng(seed), {}
    for name, library in libraries.items():
        clean, cases = rng.permutation(library.values)[:_MOST_SPECTRA], []
        tops = np.arange(len(clean)), clean.argmax(axis=1)
        for level_db in SPECTRUM_SNRS_DB:
            noise = (
                clean.std(axis=1, keepdims=True) * 10 ** (-level_db / 20) * rng.standard_normal(clean.shape)
            )
            found = estimates_of(model, clean, clean + noise)
            # With the noise mirrored too, its own share of the error cancels.
            bias = ((found[OURS] + model.denoise(clean - noise)) / 2 - clean)[tops] / np.ptp(clean, axis=1)
            estimates = (found[HINDSIGHT], fixed.denoise(clean + noise), found[OURS])
            cases.append([*(snr_db(clean, one) for one in estimates), 100 * bias.mean()])
        names = ("best classical (dB)", "spectrum-lms (dB)", "spectrum (dB)", "its height bias (%)")
        figures[name] = dict(zip(names, np.mean(cases, axis=0).tolist(), strict=True))
    return figures


def repeats_accuracy(repeats: Mapping[str, Recording]) -> Figures:
    """By set of repeated scans: the drop in each scan's error against the mean of the others, in dB.

    The noise profile comes from the first half of the scans, and its figure from the second.
    """
    model, figures = load("spectrum"), {}
    for name, recording in repeats.items():
        scans = recording.values
        others, later = mean_of_others(scans), slice(len(scans) // 2, None)

        def gain_db(
            found: Array, part: slice = slice(None), scans: Array = scans, others: Array = others
        ) -> float:
            return float(
                10 * np.log10(np.mean((scans - others)[part] ** 2) / np.mean((found - others)[part] ** 2))
            )

        profile = Calibration(spectrometer=calibrate_spectrometer(repeats=[Recording(scans[: later.start])]))
        figures[name] = {
            "best classical": gain_db(best_classical(scans, gain_db)[1]),
            "spectrum": gain_db(model.denoise(scans)),
            "later scans": gain_db(model.denoise(scans), later),
            "later scans, with a noise profile": gain_db(model.denoise(scans, calibration=profile), later),
        }
    return figures


def speed() -> Figures:
    """Milliseconds on one thread for spectra of 2,048 points."""
    neural, fixed = load("spectrum", threads=1), load("spectrum-lms", threads=1)
    spectra, taps = np.random.default_rng(0).normal(size=(256, 2048)), savgol_coeffs(29, 2)
    latencies = time_calls(
        {
            "spectrum, one": lambda: neural.denoise(spectra[0]),
            "spectrum, 256": lambda: neural.denoise(spectra),
            "spectrum-lms, one": lambda: fixed.denoise(spectra[0]),
            "spectrum-lms, 256": lambda: fixed.denoise(spectra),
            "SciPy's 29 taps, one": lambda: convolve1d(spectra[0], taps),
            "SciPy's 29 taps, 256": lambda: convolve1d(spectra, taps),
        }
    )
    return {name: {"p50 (ms)": one.p50_ms, "p99 (ms)": one.p99_ms} for name, one in latencies.items()}

"""How well decoded ultrasound scans keep their waveform and their echoes."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks, hilbert

from sigedge.core.arrays import Array
from sigedge.core.metrics.accuracy import snr_db

_ECHO_OVER_FLOOR = 6  # times the median of a scan's envelope


@dataclass(frozen=True)
class WaveformScores:
    """The five metrics of the GAN codec's paper, over all samples."""

    relative_rmse: float
    snr_db: float
    correlation: float
    rmse: float
    mape_percent: float  # over the samples that are not zero


@dataclass(frozen=True)
class EchoErrors:
    """One entry for each echo in the original."""

    amplitude_db: Array
    arrival_samples: Array  # of the edge at half height; NaN for an echo that no longer reaches it


def waveform_scores(scans: Array, decoded: Array) -> WaveformScores:
    wanted, found = scans.astype(np.float64).ravel(), decoded.astype(np.float64).ravel()
    rmse, nonzero = float(np.sqrt(np.mean((found - wanted) ** 2))), wanted != 0
    return WaveformScores(
        relative_rmse=rmse / float(np.sqrt(np.mean(wanted**2))),
        snr_db=snr_db(wanted, found),
        correlation=float(np.corrcoef(wanted, found)[0, 1]) if np.ptp(found) else 0.0,
        rmse=rmse,
        mape_percent=100 * float(np.mean(np.abs(found[nonzero] / wanted[nonzero] - 1))),
    )


def echo_errors(scans: Array, decoded: Array, first_sample: int = 0) -> EchoErrors:
    """Of the peaks of the envelope, from `first_sample` on, that stand clear of noise and of each other."""
    offsets = scans.mean(axis=1, keepdims=True)
    amplitudes, arrivals = [], []
    for wanted, found in zip(*(np.abs(hilbert(one - offsets)) for one in (scans, decoded)), strict=True):
        peaks, shape = find_peaks(wanted, height=_ECHO_OVER_FLOOR * np.median(wanted), prominence=0)
        for peak in peaks[(shape["prominences"] > 0.6 * wanted[peaks]) & (peaks >= first_sample)]:
            half = wanted[peak] / 2
            start = np.flatnonzero(wanted[:peak] < half)[-1]
            stop = peak + np.flatnonzero(wanted[peak:] < half)[0]
            found_peak = start + found[start:stop].argmax()
            amplitudes.append(20 * np.log10(max(found[found_peak] / wanted[peak], 1e-3)))
            arrivals.append(_edge(found, found_peak, half) - _edge(wanted, peak, half))
    return EchoErrors(np.array(amplitudes), np.array(arrivals))


def _edge(envelope: Array, peak: int, height: float) -> float:
    """Where the envelope last rose through `height` before `peak`."""
    below = np.flatnonzero(envelope[:peak] < height)
    if envelope[peak] < height or not len(below):
        return np.nan
    at = below[-1]
    return at + (height - envelope[at]) / (envelope[at + 1] - envelope[at])

"""The spectral density that plots show."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.core.arrays import Array


def welch_density(row: Array, rate_hz: float) -> tuple[Array, Array]:
    """Frequencies above zero, and the power per hertz there. SciPy is too slow to import for this."""
    samples = min(row.size, 8192, max(256, row.size // 8))
    segments = sliding_window_view(row, samples)[:: samples - samples // 2]
    taper = np.hanning(samples + 1)[:-1]
    spectra = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * taper)[:, 1:]
    power = 2 * np.mean(np.abs(spectra) ** 2, axis=0) / (rate_hz * np.sum(taper**2) or 1)
    return np.fft.rfftfreq(samples, 1 / rate_hz)[1:], power

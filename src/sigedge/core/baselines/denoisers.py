"""Classical denoisers of [rows, samples]."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pywt
from scipy import fft, ndimage, signal

from sigedge.core.arrays import Array
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION

Filter = Callable[[Array], Array]

_WAVELET = "sym8"


def wavelet_threshold(noisy: Array, levels: int = 3, mode: str = "soft") -> Array:
    """Donoho's universal threshold on sym8, "soft" or "hard", or "Bayes". The defaults are the papers'."""
    samples, mean = noisy.shape[-1], noisy.mean(axis=-1, keepdims=True)
    levels = max(1, min(levels, pywt.dwt_max_level(samples, _WAVELET)))
    approximation, *details = pywt.wavedec(noisy - mean, _WAVELET, level=levels)
    deviation = _noise_deviation(noisy)
    details = [_shrunk(detail, deviation, samples, mode) for detail in details]
    return mean + pywt.waverec([approximation, *details], _WAVELET)[..., :samples]


def _shrunk(detail: Array, deviation: Array, samples: int, mode: str) -> Array:
    threshold = deviation * np.sqrt(2 * np.log(samples))
    if mode == "hard":
        return detail * (np.abs(detail) > threshold)
    if mode == "Bayes":
        signal_power = np.maximum(np.mean(detail**2, axis=-1, keepdims=True) - deviation**2, 0)
        threshold = deviation**2 / np.maximum(np.sqrt(signal_power), 1e-6 * deviation + np.finfo(float).tiny)
    return detail - np.clip(detail, -threshold, threshold)


def savitzky_golay(noisy: Array, window: int, order: int = 2) -> Array:
    return signal.savgol_filter(noisy, window, order)


def spectral_wiener(noisy: Array, smoothing_bins: int, noise_share: float = 1.0) -> Array:
    """A Wiener filter made from each row's own smoothed cosine spectrum."""
    mean = noisy.mean(axis=-1, keepdims=True)
    coefficients = fft.dct(noisy - mean, norm="ortho")
    power, noise_power = (
        ndimage.gaussian_filter1d(coefficients**2, smoothing_bins),
        noise_share * _noise_deviation(noisy) ** 2,
    )
    gain = np.maximum(power - noise_power, 0) / np.maximum(power, np.finfo(float).tiny)
    return mean + fft.idct(gain * coefficients, norm="ortho")


def classical_filters(samples: int) -> dict[str, Filter]:
    """The settings that a patient user would try on rows of this length, by name."""
    filters: dict[str, Filter] = {"no filter": lambda noisy: noisy}
    for levels in range(1, min(8, pywt.dwt_max_level(samples, _WAVELET)) + 1):
        for mode in ("soft", "hard", "Bayes") if levels > 2 else ("soft", "hard"):
            filters[f"sym8 {mode}, {levels} levels"] = partial(wavelet_threshold, levels=levels, mode=mode)
    for window in (5, 9, 13, 19, 29, 43, 65, 97, 145, 217, 325, 487):
        for order in (2, 4) if window <= samples else ():
            filters[f"Savitzky-Golay {window}/{order}"] = partial(savitzky_golay, window=window, order=order)
    for bins in (4, 16, 64):
        filters[f"Wiener, {bins} bins"] = wiener = partial(spectral_wiener, smoothing_bins=bins)
        filters[f"Wiener, {bins} bins, gentle"] = partial(wiener, noise_share=0.85)
    return filters


def best_classical(noisy: Array, score: Callable[[Array], float]) -> tuple[str, Array]:
    """The name and output of the filter that `score` rates highest: tuning with hindsight."""
    outputs = ((name, apply(noisy)) for name, apply in classical_filters(noisy.shape[-1]).items())
    return max(outputs, key=lambda named: score(named[1]))


def best_wavelet_snr_db(clean: Array, noisy: Array) -> float:
    """What soft or hard thresholding reaches, with its depth picked with hindsight."""
    settings = product(range(1, 9), ("soft", "hard"))
    return max(snr_db(clean, wavelet_threshold(noisy, levels, mode)) for levels, mode in settings)


def _noise_deviation(noisy: Array) -> Array:
    finest = pywt.dwt(noisy - noisy.mean(axis=-1, keepdims=True), _WAVELET)[1]
    return MEDIAN_TO_DEVIATION * np.median(np.abs(finest), axis=-1, keepdims=True)

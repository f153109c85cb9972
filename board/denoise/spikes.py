"""Spikes of one or two samples, found by how badly the neighbours predict them."""

import numpy as np

from sigedge.board.denoise.floor import FRAME_SAMPLES, quick_median, typical_density
from sigedge.core.arrays import Array
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION
from sigedge.core.smoothing import moving_mean

_REACH = 12
_BLOCK_SAMPLES = 32
_DEVIATIONS = 3.3
_OVER_FLANKS = 6


def remove_spikes(row: Array) -> Array:
    """[samples] without gaps, with each spike replaced by what its neighbours predict."""
    taps = _surprise_filter(row)
    cleaned, spiked = row.copy(), np.zeros(row.size, dtype=bool)
    for _ in range(2):  # a large spike hides small ones beside it
        surprise = _filtered(cleaned, taps)
        candidates = np.flatnonzero(np.abs(surprise) > _DEVIATIONS * _local_deviation(surprise))
        around = np.pad(cleaned, 2, mode="reflect")[candidates[:, None] + np.arange(5)]
        median = quick_median(around)
        # Steps and peaks surprise too, but unlike spikes they survive a median of five.
        isolated = (cleaned[candidates] - median) / surprise[candidates] > 0.55
        cleaned[candidates[isolated]] = median[isolated]
        spiked[candidates[isolated]] = True
    # The tip of a sharp transient can pass all that, but its flanks remain when it is cut off.
    spiked &= (row - cleaned) ** 2 > _OVER_FLANKS**2 * _unusual_power(cleaned)
    cleaned = np.where(spiked, cleaned, row)
    surprise = _filtered(cleaned, taps)
    # On a slope the median is a sample off. Beside a step it is the prediction that fails.
    limit = np.abs(np.gradient(cleaned)) * 2
    cleaned[spiked] -= np.clip(surprise, -limit, limit)[spiked]
    return cleaned


def _surprise_filter(row: Array) -> Array:
    """Taps that give a sample minus its best linear interpolation: the inverse of the row's spectrum."""
    density = typical_density(np.pad(row, (0, max(0, FRAME_SAMPLES - row.size)), "reflect")[None])[0].astype(
        np.float64
    )
    density = np.convolve(np.pad(density, 1, mode="edge"), (0.25, 0.5, 0.25), "valid")
    inverse = 1 / (density + density.max() * 1e-9 + np.finfo(np.float32).tiny)
    lags = np.arange(-_REACH, _REACH + 1)
    taper = np.hanning(lags.size + 2)[1:-1]
    taps = np.fft.irfft(np.append(0, inverse), FRAME_SAMPLES)[lags] * taper
    # Cutting the taps short must not let levels or curvature through.
    moments = np.stack([np.ones(lags.size), lags**2])
    taps -= np.linalg.solve(moments * taper @ moments.T, moments @ taps) @ (moments * taper)
    return (taps / taps[_REACH]).astype(row.dtype)


def _filtered(row: Array, taps: Array) -> Array:
    return np.convolve(np.pad(row, _REACH, mode="reflect"), taps, "valid")


def _local_deviation(surprise: Array) -> Array:
    """[samples]: the usual size of `surprise`, raised inside bursts, which are signal."""
    sizes = np.pad(np.abs(surprise), (0, -surprise.size % _BLOCK_SAMPLES), mode="reflect")
    blocks = quick_median(sizes.reshape(-1, _BLOCK_SAMPLES))
    level = np.maximum(0.7 * blocks, quick_median(blocks))
    return MEDIAN_TO_DEVIATION * np.repeat(level, _BLOCK_SAMPLES)[: surprise.size]


def _unusual_power(row: Array) -> Array:
    """[samples]: by how much the power of the seven samples around each exceeds the usual."""
    around = moving_mean((row - moving_mean(row, 15)) ** 2, 7)
    return around - 2.5 * quick_median(around)

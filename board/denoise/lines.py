"""Steady tones. They are set aside before the network, whose bands are too wide to keep a tone alone."""

from functools import cache

import numpy as np

from sigedge.board.denoise.periodogram import FLOAT32_NORM, power, quick_median
from sigedge.core.arrays import Array

_BINS_PER_BLOCK = 64
_OVER_MEDIAN = 22  # noise alone passes this in about one window of a thousand
_RAMP_SAMPLES = 256
_SPREAD = np.hanning(17)


def _background(bin_power: Array) -> Array:
    """[rows, blocks, 1]: the median power around each block of bins, erring high on slopes."""
    level = quick_median(bin_power.reshape(len(bin_power), -1, _BINS_PER_BLOCK))
    highest = level.copy()
    np.maximum(highest[:, 1:], level[:, :-1], out=highest[:, 1:])
    np.maximum(highest[:, :-1], level[:, 1:], out=highest[:, :-1])
    return highest[..., None]


def set_tones_aside(windows: Array, steps: Array) -> Array:
    """Subtract from `windows` the spectral lines of their differences, `steps`, which are 0 where unknown.

    Returns the rows that had any.
    """
    spectrum = np.fft.rfft(steps * _taper(steps.shape[1]), norm=FLOAT32_NORM)[:, 1:]
    bin_power = power(spectrum)
    lines = bin_power.reshape(len(windows), -1, _BINS_PER_BLOCK) > _OVER_MEDIAN * _background(bin_power)
    lines[:, 0] = False  # down there the network's own bands are as narrow
    with_tones = np.nonzero(lines.reshape(len(lines), -1).any(axis=1))[0]
    for row in with_tones:
        # A smooth edge on the pass band keeps the filter short in time.
        share = np.sin(np.pi / 2 * np.minimum(np.convolve(lines[row].ravel(), _SPREAD, "same"), 1)) ** 2
        windows[row] -= np.fft.irfft(
            np.append(0, share * spectrum[row] * _integrator(windows.shape[1])), norm=FLOAT32_NORM
        )
    return with_tones


@cache
def _taper(samples: int) -> Array:
    ramp = np.hanning(2 * _RAMP_SAMPLES)[:_RAMP_SAMPLES]
    return np.concatenate([ramp, np.ones(samples - 2 * _RAMP_SAMPLES - 1), ramp[::-1], [0]]).astype(
        np.float32
    )


@cache
def _integrator(samples: int) -> Array:
    return 1 / (np.exp(2j * np.pi * np.fft.rfftfreq(samples)[1:]) - 1)

"""Steady tones. They are set aside before the network, whose bands are too wide to keep a tone alone."""

from functools import cache

import numpy as np

from sigedge.board.denoise.periodogram import FLOAT32_NORM, power, quick_median
from sigedge.core.arrays import Array

_BINS_PER_BLOCK = 64
_OVER_MEDIAN = 22  # noise alone passes this in about one window of a thousand
_RAMP_SAMPLES = 256
_SPREAD = np.hanning(17)
_SKIRT_OVER_MEDIAN, _SKIRT_BINS = 1e5, 20  # a line this strong leaks above the noise for about that far
_TINY = np.float32(1e-30)


def _background(blocks: Array) -> Array:
    """[rows, blocks, 1]: the median power around each block of bins, erring high on slopes."""
    level = quick_median(blocks)
    highest = level.copy()
    np.maximum(highest[:, 1:], level[:, :-1], out=highest[:, 1:])
    np.maximum(highest[:, :-1], level[:, 1:], out=highest[:, :-1])
    return highest[..., None]


def set_tones_aside(windows: Array, steps: Array) -> Array:
    """Subtract from `windows` the spectral lines of their differences, `steps`, which are 0 where unknown.

    Returns the rows that had any.
    """
    spectrum = np.fft.rfft(steps * _taper(steps.shape[1]), norm=FLOAT32_NORM)[:, 1:]
    blocks = power(spectrum).reshape(len(windows), -1, _BINS_PER_BLOCK)
    background = _background(blocks)
    lines = blocks > _OVER_MEDIAN * background
    lines[:, 0] = False  # down there the network's own bands are as narrow
    with_tones = np.nonzero(lines.reshape(len(lines), -1).any(axis=1))[0]
    for row in with_tones:
        marks = _with_skirts(lines[row], blocks[row] / (background[row] + _TINY))
        # A smooth edge on the pass band keeps the filter short in time.
        share = np.sin(np.pi / 2 * np.minimum(np.convolve(marks, _SPREAD, "same"), 1)) ** 2
        windows[row] -= np.fft.irfft(
            np.append(0, share * spectrum[row] * _integrator(windows.shape[1])), norm=FLOAT32_NORM
        )
    return with_tones


def _with_skirts(lines: Array, over_median: Array) -> Array:
    """[bins]: `lines`, and the leakage around the strongest, which would otherwise be removed as noise."""
    marks, strengths = lines.ravel(), (lines * over_median).ravel() / _SKIRT_OVER_MEDIAN
    if strengths.max() > 1:
        # The leakage falls 18 dB an octave.
        reach = min(round(_SKIRT_BINS * strengths.max() ** (1 / 6)), marks.size // 8)
        marks = marks | (np.convolve(strengths > 1, np.ones(2 * reach + 1), "same") > 0)
        marks[:_BINS_PER_BLOCK] = False
    return marks


@cache
def _taper(samples: int) -> Array:
    ramp = np.hanning(2 * _RAMP_SAMPLES)[:_RAMP_SAMPLES]
    return np.concatenate([ramp, np.ones(samples - 2 * _RAMP_SAMPLES - 1), ramp[::-1], [0]]).astype(
        np.float32
    )


@cache
def _integrator(samples: int) -> Array:
    return 1 / (np.exp(2j * np.pi * np.fft.rfftfreq(samples)[1:]) - 1)

"""Runs the edge graphs of format 1 bundles, whose unit of noise was a median and not the floor.

Each function takes today's inputs, and gives the noise in units of the floor, as today's graphs do.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.periodogram import FRAME_SAMPLES, quick_median, typical_density
from sigedge.board.denoise.spectrum_bands import FRAME_POINTS, MOST_BAND
from sigedge.core.arrays import Array
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION
from sigedge.core.smoothing import moving_mean

RunGraph = Callable[[dict[str, Array]], Array]

_LEAST_UNIT, _MOST_UNIT = 0.25, 2  # a median further from the floor is that of the signal


def series_noise(run: RunGraph, inputs: dict[str, Array], colour: NoiseColour) -> Array:
    window = inputs["window"]
    found, expected = typical_density(window[:, -2048:]), colour.at(np.fft.rfftfreq(FRAME_SAMPLES)[1:])
    groups = found.reshape(len(window), -1, 4).sum(axis=-1) / expected.reshape(-1, 4).sum(axis=-1)
    unit = np.clip(np.sqrt(np.sort(groups)[:, 1:2]), _LEAST_UNIT, _MOST_UNIT).astype(np.float32)
    return unit * run({**inputs, "window": window / unit})


def spectrum_noise(run: RunGraph, inputs: dict[str, Array], points: int) -> Array:
    unevenness, context = inputs["unevenness"], inputs["context"].copy()
    finest = np.abs(inputs["bands"][:, 0]) * unevenness * np.float32(MEDIAN_TO_DEVIATION)
    median = np.clip(quick_median(finest[:, :points])[:, None], _LEAST_UNIT, _MOST_UNIT)
    nearby = sliding_window_view(np.pad(finest, ((0, 0), (6, 6)), "reflect"), 16, axis=1)[:, ::FRAME_POINTS]
    excess = np.maximum(quick_median(nearby) / (1.8 * median), 1)
    unit = np.repeat(median * excess, FRAME_POINTS, axis=1) / unevenness
    context[:, 1], context[:, 3] = np.log(excess), np.log1p(np.expm1(3 * context[:, 3]) / median) / 3
    bands = np.clip(inputs["bands"] / unit[:, None], -MOST_BAND, MOST_BAND)
    noise = unit * unevenness * run({"bands": bands, "context": context})
    # These graphs take a shoulder for noise where that soars over a few points, so the level there stays.
    noise -= np.repeat(np.maximum(1 - 3 / excess, 0), FRAME_POINTS, axis=1) * moving_mean(noise, 15)
    return noise / unevenness

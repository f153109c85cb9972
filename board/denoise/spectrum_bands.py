"""What the graph of a spectrum denoiser sees. Training prepares its spectra with this same code."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.floor import FLOAT32_NORM, LEAST_FLOOR, quick_median
from sigedge.board.denoise.masks import band_masks
from sigedge.core.arrays import Array
from sigedge.core.gaps import centred, fill_gaps
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION
from sigedge.core.smoothing import moving_mean

EDGES = (0.3, 0.17, 0.095, 0.053, 0.029, 0.015, 0.007, 0.003, 0.0012)  # cycles a point
BANDS = len(EDGES)
FRAME_POINTS = 4
LENGTH_STEP_POINTS = 64  # the network's coarsest stride
CONTEXT_ROWS = 4  # the share measured, the local excess of noise, and the height in two scales
MIN_POINTS, MAX_POINTS = 32, 16_384

_MARGIN_POINTS = 256
_LEAST_KNOWN_POINTS = 16
_LOCAL_POINTS = 16
_SOARING_EXCESS = 3
_MOST_TAKEN_RMS, _MOST_TAKEN_PEAK, _TAKEN_POINTS = 1.5, 5, 63  # white noise stays under both
_CLEAR_EXCESS = 1.8  # even noise seldom exceeds its floor this much


@dataclass(frozen=True)
class Prepared:
    inputs: dict[str, Array]  # padded to a multiple of LENGTH_STEP_POINTS
    noise_level: Array  # [spectra, padded points]: the unit of the graph's output; 0 where there is no noise
    excess: Array  # [spectra, frames]: how far the local noise exceeds what was expected, or 1

    def noise(self, output: Array) -> Array:
        """What to take from the spectra, given the graph's output."""
        if (bold := np.abs(output).max(axis=1, keepdims=True) > _MOST_TAKEN_PEAK).any():
            # Far more than the finest band shows is likelier a ripple that repeats in every scan than noise.
            taken = bold * np.sqrt(moving_mean(output**2, _TAKEN_POINTS))
            output = output / np.maximum(taken / _MOST_TAKEN_RMS, 1)
        noise = self.noise_level * output
        if self.excess.max() > _SOARING_EXCESS:
            # Where noise soars over a few points, a real shoulder can pass for it. So the level there stays.
            doubt = np.repeat(np.maximum(1 - _SOARING_EXCESS / self.excess, 0), FRAME_POINTS, axis=1)
            noise -= doubt * moving_mean(noise, _LOCAL_POINTS - 1)
        return noise


def prepare(raw: Array, colour: NoiseColour, noise_shape: Array | None = None) -> Prepared:
    """Graph inputs for float64 [spectra, points]. `noise_shape` says how the noise varies along the axis."""
    count, points = raw.shape
    length = points + -points % LENGTH_STEP_POINTS
    rows, span, gapped = centred(raw)
    known = np.zeros((count, length), dtype=np.float32)
    known[:, :points] = ~np.isnan(rows)
    for row in gapped:
        rows[row] = fill_gaps(rows[row], known[row, :points] > 0)
        span[row] *= known[row].sum() >= _LEAST_KNOWN_POINTS

    bands = _split(rows, length, colour)
    shape = np.ones((1, length), dtype=np.float32)
    if noise_shape is not None:
        shape[:] = np.pad(noise_shape / np.median(noise_shape), (0, length - points), "edge")
    finest = np.abs(bands[:, 0]) / shape
    floor = MEDIAN_TO_DEVIATION * quick_median(finest[:, :points])[:, None]
    gain = 1 / np.maximum(floor, LEAST_FLOOR)
    excess = _local_excess(finest * gain)
    shape = shape * np.repeat(excess, FRAME_POINTS, axis=1)
    bands *= (gain / shape)[:, None]

    padded = np.hstack([rows, np.repeat(rows[:, -1:], length - points, axis=1)])
    height = _frame_means(padded)
    height -= height.min(axis=-1, keepdims=True)
    context = np.stack([_frame_means(known) - 1, np.log(excess), height, np.log1p(height * gain) / 3], axis=1)
    inputs = {"bands": bands, "context": context, "spectrum": padded * gain, "unevenness": shape}
    return Prepared(inputs, np.where(floor > LEAST_FLOOR, span * floor, 0) * shape, excess)


def _local_excess(finest: Array) -> Array:
    """[spectra, frames]: how far the noise around each frame clearly exceeds the spectrum's floor, or 1."""
    nearby = finest.take(_around_frames(finest.shape[1]), axis=1)
    return np.maximum(quick_median(nearby) * np.float32(MEDIAN_TO_DEVIATION / _CLEAR_EXCESS), 1)


@lru_cache(maxsize=64)
def _around_frames(length: int) -> Array:
    """[frames, _LOCAL_POINTS]: the places of the points around each frame."""
    mirrored = np.pad(np.arange(length), (_LOCAL_POINTS - FRAME_POINTS) // 2, "reflect")
    return sliding_window_view(mirrored, _LOCAL_POINTS)[::FRAME_POINTS].copy()


def band_levels(colour: NoiseColour) -> Array:
    """[BANDS]: each band's deviation in unit noise, by which the graph's input was divided."""
    cycles = np.fft.rfftfreq(8192)
    return np.sqrt(np.mean(band_masks(cycles, EDGES) ** 2 * colour.at(cycles), axis=-1))


def _frame_means(rows: Array) -> Array:
    return np.einsum("rfp->rf", rows.reshape(len(rows), -1, FRAME_POINTS)) / FRAME_POINTS


def _split(rows: Array, length: int, colour: NoiseColour) -> Array:
    """[spectra, BANDS, length]."""
    points = rows.shape[1]
    mirror, ramp, masks = _transform(points, length, colour)
    extended = rows.take(mirror, axis=1)
    # Without this tilt the transform would see a step where its ends meet. No band passes a straight line.
    extended -= (extended[:, -1:] - extended[:, :1]) * ramp
    bands = np.fft.irfft(np.fft.rfft(extended, norm=FLOAT32_NORM)[:, None] * masks)
    return np.ascontiguousarray(bands[..., _MARGIN_POINTS : _MARGIN_POINTS + length], dtype=np.float32)


@lru_cache(maxsize=64)
def _transform(points: int, length: int, colour: NoiseColour) -> tuple[Array, Array, Array]:
    least = length + 2 * _MARGIN_POINTS
    size = min(factor << (-(-least // factor) - 1).bit_length() for factor in (2, 3, 5))  # quick to transform
    mirror = np.pad(np.arange(points), (_MARGIN_POINTS, size - points - _MARGIN_POINTS), "symmetric")
    masks = size * band_masks(np.fft.rfftfreq(size), EDGES) / band_levels(colour)[:, None]
    return mirror, np.linspace(0, 1, size, dtype=np.float32), masks.astype(np.complex64)

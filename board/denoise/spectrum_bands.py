"""What the graph of a spectrum denoiser sees. Training prepares its spectra with this same code."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.floor import LEAST_KNOWN_SAMPLES, unit_of_noise
from sigedge.board.denoise.masks import band_masks
from sigedge.board.denoise.periodogram import FLOAT32_NORM, quick_median
from sigedge.board.denoise.spectrum_floor import floor_along
from sigedge.core.arrays import Array
from sigedge.core.gaps import centred, fill_gaps

EDGES = (0.3, 0.17, 0.095, 0.053, 0.029, 0.015, 0.007, 0.003, 0.0012)  # cycles a point
BANDS = len(EDGES)
FRAME_POINTS = 4
LENGTH_STEP_POINTS = 64  # the network's coarsest stride
CONTEXT_ROWS = 4  # the share measured, the noise beside its median, and the height in two scales
MIN_POINTS, MAX_POINTS = 32, 16_384

_MARGIN_POINTS = 256
MOST_BAND = 3e4  # FP16 ends at 65,504, and a band this far above the noise passes whatever its size


@dataclass(frozen=True)
class Prepared:
    inputs: dict[str, Array]  # padded to a multiple of LENGTH_STEP_POINTS
    noise_level: Array  # [spectra, padded points]: the unit of the graph's output; 0 where there is no noise
    quietest: Array  # likewise: the quietest level in the data, whether or not it is a floor


def prepare(raw: Array, colour: NoiseColour, noise_rms: Array | None = None) -> Prepared:
    """Graph inputs for float64 [spectra, points]. `noise_rms` broadcasts to that, and is NaN if unknown."""
    count, points = raw.shape
    length = points + -points % LENGTH_STEP_POINTS
    rows, span, gapped = centred(raw)
    floor = floor_along(rows, colour)
    known = np.zeros((count, length), dtype=np.float32)
    known[:, :points] = ~np.isnan(rows)
    for row in gapped:
        rows[row] = fill_gaps(rows[row], known[row, :points] > 0)
        span[row] *= known[row].sum() >= LEAST_KNOWN_SAMPLES

    padding = np.minimum(np.arange(length), points - 1)
    padded, unit, noise_level, quietest = (
        one.take(padding, axis=1)
        for one in (rows, *unit_of_noise(floor.level, floor.shows, span, noise_rms), floor.level * span)
    )
    bands = _split(rows, length, colour)
    bands *= (1 / unit)[:, None]
    gain = 1 / quick_median(unit)[:, None]
    unevenness, height = unit * gain, _frame_means(padded)
    height -= height.min(axis=-1, keepdims=True)
    # Noise that soars along the axis may be a fixed pattern, so the graph is told of it, unless it is stated.
    is_estimated = True if noise_rms is None else np.isnan(noise_rms).any(axis=-1, keepdims=True)
    soaring = np.log(_frame_means(unevenness)) * is_estimated
    context = [_frame_means(known) - 1, soaring, height, np.log1p(height * gain) / 3]
    inputs = {
        "bands": np.clip(bands, -MOST_BAND, MOST_BAND, out=bands),
        "context": np.stack(context, axis=1),
        "levels": np.tile(band_levels(colour).astype(np.float32), (count, 1)),
        "spectrum": padded * gain,
        "unevenness": unevenness,
    }
    return Prepared(inputs, noise_level, quietest)


@lru_cache(maxsize=16)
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

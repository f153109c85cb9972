"""The noise floor along a spectrum, where shot noise makes it rise with the light."""

from functools import lru_cache

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.floor import CHANCE_EXCESS, FRAME_SAMPLES, Floor, band_powers, floor_with_gaps
from sigedge.board.denoise.periodogram import quick_median
from sigedge.core.arrays import Array
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION

_HOP_POINTS = FRAME_SAMPLES // 2
_CHANCE = 2.0  # lenient, since optics give no spectrum as gently sloped as a random walk's
_POOLED_FRAMES = 5
_FLAT_BANDS, _FLAT_SPREAD = 5, 0.6  # of log power; noise stays under this, and lines of 1.5 points do not
_LOWEST_BANDS_POWER = 0.5  # the mean of those bands in unit noise
_MEDIAN_POINTS = 3 * _HOP_POINTS


def floor_along(rows: Array, colour: NoiseColour) -> Floor:
    """The floor of float32 [spectra, points] within ±1, with a level for each point. NaN marks gaps."""
    measured = _without_padding(rows)
    floor = floor_with_gaps(measured, np.flatnonzero(np.isnan(measured).any(axis=1)), colour, _CHANCE)
    by_frame = np.maximum(floor.level[:, None], _local_levels(without_gaps(rows), colour) / CHANCE_EXCESS)
    before, after, weight = _interpolation(rows.shape[1], by_frame.shape[1])
    return floor._replace(level=by_frame[:, before] * (1 - weight) + by_frame[:, after] * weight)


def _without_padding(rows: Array) -> Array:
    """`rows` with NaN for a run of one value at either end, as is written past a detector's range."""
    changes = rows[:, 1:] != rows[:, :-1]
    first, last = changes.argmax(axis=1)[:, None], changes[:, ::-1].argmax(axis=1)[:, None]
    places = np.arange(rows.shape[1])
    return np.where((places < first) | (places[::-1] < last), np.nan, rows)


def _local_levels(rows: Array, colour: NoiseColour) -> Array:
    """[spectra, frames]: the noise around each frame where its spectrum is flat, and 0 elsewhere."""
    powers = band_powers(rows, colour, _HOP_POINTS)
    frames = powers.shape[2]
    if frames < _POOLED_FRAMES:
        return np.zeros((len(rows), frames), dtype=np.float32)
    # A step or a spike touches two frames, so the loudest two of those nearby are left out.
    nearby = np.sort(powers.take(_windows(frames, frames, 1, _POOLED_FRAMES, _POOLED_FRAMES // 2), axis=2))
    lowest = np.sort(nearby[..., :-2].mean(axis=-1), axis=1)[:, :_FLAT_BANDS]
    is_flat = np.log(lowest + 1e-30).std(axis=1) < _FLAT_SPREAD
    # Dense spikes have a flat spectrum too, but they move a median far less.
    around = _windows(rows.shape[1] - 2, frames, _HOP_POINTS, _MEDIAN_POINTS, _HOP_POINTS // 2)
    curvature = np.abs(np.diff(rows, 2)).take(around, axis=1)
    typical = quick_median(curvature) * (MEDIAN_TO_DEVIATION / colour.difference_gains[1])
    return is_flat * np.minimum(np.sqrt(lowest.mean(axis=1) / _LOWEST_BANDS_POWER), CHANCE_EXCESS * typical)


@lru_cache(maxsize=64)
def _windows(length: int, count: int, hop: int, size: int, lead: int) -> Array:
    """[count, size]: the places in windows that start `lead` before each hop, or else lie against an end."""
    return np.clip(hop * np.arange(count) - lead, 0, length - size)[:, None] + np.arange(size)


@lru_cache(maxsize=64)
def _interpolation(points: int, frames: int) -> tuple[Array, Array, Array]:
    """For each point: the frames on either side of it, and the weight of the second."""
    place = np.clip((np.arange(points) - (FRAME_SAMPLES - 1) / 2) / _HOP_POINTS, 0, frames - 1)
    before = place.astype(np.intp)
    return before, np.minimum(before + 1, frames - 1), (place - before).astype(np.float32)

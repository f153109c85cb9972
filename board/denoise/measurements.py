"""Sums and extremes of what a denoiser did to a piece of data, in a form that adds up over pieces."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sigedge.board.denoise.limit import MOST_RMS_FLOORS, MOST_SAMPLE_FLOORS
from sigedge.board.denoise.periodogram import power
from sigedge.core.arrays import Array

FRAME_SAMPLES = 128
_TAPER = np.hanning(FRAME_SAMPLES + 2)[1:-1]
_BUMP_SAMPLES = 16
# Undoes the differencing, but for its null at 0.
_STEP_POWER = 4 * np.sin(np.pi * np.maximum(np.fft.rfftfreq(FRAME_SAMPLES), 1 / FRAME_SAMPLES)) ** 2


class Plane(IntEnum):
    """The first axis of the [planes, rows, samples] that a runner hands over."""

    RESULT = 0
    RAW = 1
    NOISE = 2  # what the model removed, apart from hum and spikes
    FLOOR = 3  # 0 where there is none
    QUIETEST = 4
    IS_SPIKE = 5


class Measurements(NamedTuple):
    """Each has a first axis for rows."""

    samples: Array
    floored_samples: Array
    mean: Array
    # Sums of squares.
    variation: Array
    removed: Array
    removed_noise: Array
    floor: Array
    quietest: Array
    before: Array  # [rows, bins]
    after: Array
    noise: Array  # [rows, bins], in units of the floor
    # Extremes, and where they are: [rows, row and sample].
    excess: Array
    excess_at: Array
    lowest_floor: Array
    highest_floor: Array
    highest_floor_at: Array


def measure(planes: Array, origin: Array, most_densities: Array) -> Measurements:
    """Each row of [planes, rows, samples], whose first value is at `origin`."""
    is_gap = np.isnan(planes[Plane.RAW])
    samples, has_gaps = planes.shape[2] - np.count_nonzero(is_gap, axis=1), is_gap.any()
    result, raw, noise, floor, quietest, _ = np.where(is_gap, 0, planes) if has_gaps else planes
    mean = raw.sum(axis=1) / np.maximum(samples, 1)
    centred, in_floors = raw - mean[:, None], _framed(ratio(noise, floor, 0))
    # Differencing keeps a strong slow signal from leaking into the upper bands.
    steps = np.diff(planes[: Plane.RAW + 1])
    if has_gaps:
        centred[is_gap] = steps[np.isnan(steps)] = 0
    after, before = _spectrum(_framed(steps)) / _STEP_POWER
    excess = _excess(in_floors, most_densities[:, None])
    rows, frame = np.arange(len(raw)), excess.argmax(axis=1)
    worst = frame * FRAME_SAMPLES + np.abs(in_floors[rows, frame]).argmax(axis=1)
    return Measurements(
        samples=samples,
        floored_samples=np.count_nonzero(floor > 0, axis=1),
        mean=mean,
        variation=_squares(centred),
        removed=_squares(raw - result),
        removed_noise=_squares(noise),
        floor=_squares(floor),
        quietest=_squares(quietest),
        before=before,
        after=after,
        noise=_spectrum(in_floors),
        excess=excess.max(axis=1),
        excess_at=np.column_stack([rows, worst]) + origin,
        lowest_floor=floor.min(axis=1, initial=np.inf, where=floor > 0),
        highest_floor=floor.max(axis=1),
        highest_floor_at=np.column_stack([rows, floor.argmax(axis=1)]) + origin,
    )


def _excess(frames: Array, most_densities: Array) -> Array:
    """[rows, frames]: over 1 where the removed part, in floors, reaches its limit or has a bump."""
    rms = np.sqrt(_squares(frames) / FRAME_SAMPLES)
    sums = np.einsum("rfbn->rfb", frames.reshape(*rms.shape, -1, _BUMP_SAMPLES))
    bump = np.abs(sums).max(axis=-1) / np.sqrt(_BUMP_SAMPLES * np.maximum(rms**2, most_densities))
    tallest = np.maximum(np.abs(frames).max(axis=-1), bump)
    return 1.01 * np.maximum(rms / MOST_RMS_FLOORS, tallest / MOST_SAMPLE_FLOORS)


def joined(pieces: Measurements) -> Measurements:
    """The measurements of several pieces of the same rows, given with a first axis for the pieces, as one."""
    sums, rows = Measurements(*(field.sum(axis=0) for field in pieces)), np.arange(pieces.samples.shape[1])
    mean = np.sum(pieces.mean * pieces.samples, axis=0) / np.maximum(sums.samples, 1)
    return sums._replace(
        mean=mean,
        variation=sums.variation + np.sum((pieces.mean - mean) ** 2 * pieces.samples, axis=0),
        excess=pieces.excess.max(axis=0),
        excess_at=pieces.excess_at[pieces.excess.argmax(axis=0), rows],
        lowest_floor=pieces.lowest_floor.min(axis=0),
        highest_floor=pieces.highest_floor.max(axis=0),
        highest_floor_at=pieces.highest_floor_at[pieces.highest_floor.argmax(axis=0), rows],
    )


def _squares(values: Array) -> Array:
    return np.einsum("...n,...n->...", values, values)


def ratio(top: Array, bottom: Array, otherwise: float) -> Array:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise, dtype=np.float64), where=bottom > 0)


def _framed(values: Array) -> Array:
    """[..., samples] as [..., frames, FRAME_SAMPLES], ending in zeros."""
    frames = np.zeros((*values.shape[:-1], max(1, -(-values.shape[-1] // FRAME_SAMPLES)), FRAME_SAMPLES))
    frames.reshape(*values.shape[:-1], -1)[..., : values.shape[-1]] = values
    return frames


def _spectrum(frames: Array) -> Array:
    """[..., bins]: the sum over the frames. White noise adds its variance for each."""
    return power(np.fft.rfft(frames * _TAPER)).sum(axis=-2) / np.sum(_TAPER**2)

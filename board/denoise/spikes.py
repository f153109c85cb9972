"""Spikes of one or two samples, found by how badly the neighbours predict them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.board.denoise.periodogram import FRAME_SAMPLES, quick_median, typical_density
from sigedge.core.arrays import Array
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION
from sigedge.core.smoothing import moving_mean

_REACH = 12
_BLOCK_SAMPLES = 32
_DEVIATIONS = 3.3
_OVER_FLANKS = 6
_LEAST_KNOWN_SAMPLES = 16

_LAGS = np.arange(-_REACH, _REACH + 1)
_TAPER = np.hanning(_LAGS.size + 2)[1:-1]
_MOMENTS = np.stack([np.ones(_LAGS.size), _LAGS**2])
# From taps to the share of them that would let a level or a curvature through.
_LEAK = _MOMENTS.T @ np.linalg.solve(_MOMENTS * _TAPER @ _MOMENTS.T, _MOMENTS * _TAPER)


def find_spikes(gapped_rows: Array) -> Array:
    """[rows, samples]: how far each spike is from what its neighbours predict, and zero elsewhere."""
    rows = without_gaps(gapped_rows)
    filters, cleaned = _surprise_filters(rows), rows.copy()
    for _ in range(2):  # a large spike hides small ones beside it
        surprise = _filtered(cleaned, filters)
        row, at = _where(_outstanding(surprise, rows.shape[1]))
        median = quick_median(_around(cleaned, row, at, 2))
        # Steps and peaks surprise too, but unlike spikes they survive a median of five.
        isolated = (cleaned[row, at] - median) / surprise[row, at] > 0.55
        cleaned[row[isolated], at[isolated]] = median[isolated]
    row, at = _where(rows != cleaned)
    # The tip of a sharp transient can pass all that, but its flanks remain when it is cut off.
    tip = (rows[row, at] - cleaned[row, at]) ** 2 <= _OVER_FLANKS**2 * _unusual_power(cleaned, row, at)
    cleaned[row[tip], at[tip]] = rows[row[tip], at[tip]]
    row, at = row[~tip], at[~tip]
    around = _around(cleaned, row, at, _REACH)
    # On a slope the median is a sample off. Beside a step it is the prediction that fails.
    limit = np.abs(around[:, _REACH + 1] - around[:, _REACH - 1])
    cleaned[row, at] -= np.clip(np.sum(around * filters[row, : _LAGS.size, 0], axis=1), -limit, limit)
    spikes = rows - cleaned
    if rows is not gapped_rows:
        spikes[np.count_nonzero(~np.isnan(gapped_rows), axis=1) < _LEAST_KNOWN_SAMPLES] = 0
    return spikes


def _where(marks: Array) -> tuple[Array, Array]:
    return np.divmod(np.flatnonzero(marks), marks.shape[1])  # ten times as fast as np.nonzero


def _around(rows: Array, row: Array, at: Array, reach: int) -> Array:
    """[places, 2 x reach + 1]: the samples around each place, mirrored at the ends."""
    last = rows.shape[1] - 1
    return rows[row[:, None], last - np.abs(last - np.abs(at[:, None] + np.arange(-reach, reach + 1)))]


def _surprise_filters(rows: Array) -> Array:
    """[rows, a block and its margins, a block]: gives each sample less its best linear interpolation.

    That filter is the inverse of the row's spectrum.
    """
    if rows.shape[1] < FRAME_SAMPLES:
        rows = np.pad(rows, ((0, 0), (0, FRAME_SAMPLES - rows.shape[1])), "reflect")
    density = typical_density(rows).astype(np.float64)
    extended = np.hstack([density[:, :1], density, density[:, -1:]])
    density = density / 2 + (extended[:, :-2] + extended[:, 2:]) / 4
    inverse = np.zeros((len(rows), density.shape[1] + 1))
    inverse[:, 1:] = 1 / (density + density.max(axis=1, keepdims=True) * 1e-9 + np.finfo(np.float32).tiny)
    taps = np.fft.irfft(inverse)[:, _LAGS] * _TAPER
    taps -= taps @ _LEAK
    padded = np.zeros((len(rows), 2 * _BLOCK_SAMPLES + 2 * _REACH - 1), dtype=rows.dtype)
    padded[:, _BLOCK_SAMPLES - 1 :][:, : _LAGS.size] = taps / taps[:, _REACH, None]
    return sliding_window_view(padded, _BLOCK_SAMPLES, axis=1)[..., ::-1].copy()


def _filtered(rows: Array, filters: Array) -> Array:
    """[rows, samples up to a whole block]. As a matrix product, it is far faster than a convolution."""
    extended = np.pad(rows, ((0, 0), (_REACH, _REACH + -rows.shape[1] % _BLOCK_SAMPLES)), "reflect")
    blocks = sliding_window_view(extended, filters.shape[1], axis=1)[:, ::_BLOCK_SAMPLES].copy()
    return (blocks @ filters).reshape(len(rows), -1)


def _outstanding(surprise: Array, samples: int) -> Array:
    """[rows, samples]: where `surprise` far exceeds its usual size, or that in a burst, which is signal."""
    sizes = np.abs(surprise).reshape(len(surprise), -1, _BLOCK_SAMPLES)
    blocks = quick_median(sizes)
    level = np.maximum(0.7 * blocks, quick_median(blocks)[:, None])
    return (sizes > _DEVIATIONS * MEDIAN_TO_DEVIATION * level[..., None]).reshape(len(sizes), -1)[:, :samples]


def _unusual_power(rows: Array, row: Array, at: Array) -> Array:
    """[places]: by how much the power of the seven samples around each exceeds the usual."""
    around = moving_mean((rows - moving_mean(rows, 15)) ** 2, 7)
    return around[row, at] - 2.5 * quick_median(around[:, ::3])[row]

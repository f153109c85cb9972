"""Mains hum: a least-squares fit of its harmonics, each with a slowly changing amplitude and phase."""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from sigedge.board.denoise.envelopes import ToneFit
from sigedge.board.denoise.periodogram import FLOAT32_NORM, power, quick_median
from sigedge.core.arrays import Array
from sigedge.core.gaps import without_gaps
from sigedge.core.smoothing import moving_mean

MAX_SAMPLES_PER_CYCLE = 512  # with fewer than 8 cycles in a window, the fit would take signal too
_MAX_HARMONICS = 50
_TRIALS = np.linspace(0.98, 1.02, 161)  # grids hold 1%, and cheap sensors' clocks add as much
_OVER_BACKGROUND = 9
_LEAST_CYCLES, _LEAST_KNOWN_SAMPLES = 1.5, 16
_TERMS_PER_CYCLE = 0.025  # at 50 Hz, follows about 0.5 Hz on each side of a harmonic
_PASSES = 3
_USUAL_HARMONICS = 7
_RESOLVED_CYCLES = 7
_BETWEEN_HARMONICS = (np.arange(-3, 3)[:, None] + np.linspace(0.3, 0.7, 7)).ravel()


def find_hum(windows: Array, cycles_per_sample: float) -> Array:
    """The hum in [windows, samples], near the nominal frequency and its harmonics. NaN marks the unknown."""
    hum, known = np.zeros_like(windows), ~np.isnan(windows)
    alike = defaultdict(list)
    for row, mask in enumerate(known):
        if np.count_nonzero(mask) >= max(_LEAST_KNOWN_SAMPLES, _LEAST_CYCLES / cycles_per_sample):
            alike[mask.argmax(), mask.size - mask[::-1].argmax()].append(row)
    for (start, stop), rows in alike.items():
        hum[rows, start:stop] = _fit(windows[rows, start:stop], cycles_per_sample)
    return hum


def _fit(rows: Array, nominal: float) -> Array:
    """The hum in [rows, samples] whose first and last samples are known."""
    known, period = ~np.isnan(rows), 2 * round(0.5 / nominal) + 1
    fast, cycles = _fast_part(rows, known, period), rows.shape[1] * nominal
    fundamentals, present = _find_harmonics(fast, nominal)
    used = np.flatnonzero(present.any(axis=0))
    if not used.size:
        return np.zeros_like(rows)
    terms = 1 if cycles < 3 else round(2 + _TERMS_PER_CYCLE * cycles)
    fit = ToneFit(np.outer(fundamentals, used + 1), present[:, used], known, terms)
    hum = fit.tones_in(fast)
    # Harmonics are nearly orthogonal, so fitting each to the remainder soon reaches the joint fit.
    for _ in range(_PASSES - 1):
        hum += fit.tones_in(_fast_part(rows - hum, known, period))
    return hum


def _fast_part(rows: Array, known: Array, period: int) -> Array:
    """What a mean over one cycle leaves, with steps and spikes clipped so that they do not pull the fit."""
    filled = without_gaps(rows)
    fast = filled - moving_mean(filled, period)
    if filled is not rows:
        fast *= known
    ranks = rows.shape[1] - 1 - np.array([np.count_nonzero(mask) for mask in known]) // 10
    limit = 2.5 * np.sort(np.abs(fast))[np.arange(len(rows)), ranks, None]
    return np.minimum(np.maximum(fast, -limit), limit)


def _find_harmonics(fast: Array, nominal: float) -> tuple[Array, Array]:
    """Each row's true fundamental in cycles a sample, and [rows, orders]: which harmonics stand out."""
    count, samples = fast.shape
    bins = 4 << (samples - 1).bit_length()
    padded = np.zeros((count, bins), dtype=np.float32)
    padded[:, :samples] = fast * _taper(samples)
    spectrum = np.fft.rfft(padded, norm=FLOAT32_NORM)
    orders = np.arange(1, min(_MAX_HARMONICS, math.ceil(0.5 / nominal) - 1) + 1)[:, None]
    trials = nominal * _TRIALS

    def power_at(cycles_per_sample: Array) -> Array:
        """[rows, orders, n], for frequencies of that shape or the same in all rows."""
        nearest = np.minimum(np.rint(cycles_per_sample * bins).astype(int), bins // 2)
        return power(spectrum[np.arange(count)[:, None, None], nearest] * bins)

    # Between the harmonics where they crowd, and otherwise within 32 bins of each.
    cycles = samples * nominal
    beside = np.arange(-31, 32) * (32 / 31 / cycles) if cycles > 64 else _BETWEEN_HARMONICS
    level = quick_median(power_at(nominal * np.abs(orders + beside)))[..., None] / math.log(2)
    level = _OVER_BACKGROUND * (level + np.finfo(np.float32).tiny)
    with np.errstate(over="ignore"):
        evidence = np.log1p(power_at(orders * trials) / level)
    fundamentals = trials[np.argmax(np.sum(evidence**2, axis=1), axis=1)]
    if cycles < _RESOLVED_CYCLES:  # the harmonics run together, and leave no background to compare with
        return fundamentals, np.tile(orders.T <= _USUAL_HARMONICS, (count, 1))
    nearby = fundamentals[:, None, None] * orders + np.arange(-1, 2) / samples
    return fundamentals, power_at(nearby).max(axis=-1) > level[..., 0]


@lru_cache(maxsize=16)
def _taper(samples: int) -> Array:
    return np.hanning(samples).astype(np.float32)

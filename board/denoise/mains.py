"""Mains hum: a least-squares fit of its harmonics, each with a slowly changing amplitude and phase."""

import math

import numpy as np
from numpy.polynomial import legendre

from sigedge.board.denoise.floor import power, quick_median
from sigedge.core.arrays import Array
from sigedge.core.gaps import fill_gaps
from sigedge.core.smoothing import moving_mean

MAX_SAMPLES_PER_CYCLE = 512  # with fewer than 8 cycles in a window, the fit would take signal too
_MAX_HARMONICS = 50
_TOLERANCE = 0.02  # grids hold 1%, and cheap sensors' clocks add as much
_OVER_BACKGROUND = 9
_LEAST_CYCLES = 1.5
_TERMS_PER_CYCLE = 0.025  # at 50 Hz, follows about 0.5 Hz on each side of a harmonic
_PASSES = 3
_USUAL_HARMONICS = 7
_RESOLVED_CYCLES = 7
_BETWEEN_HARMONICS = (np.arange(-3, 3)[:, None] + np.linspace(0.3, 0.7, 7)).ravel()


def find_hum(row: Array, known: Array, cycles_per_sample: float) -> Array:
    """The hum in [samples], near the nominal frequency and its harmonics. Zero where nothing is known."""
    hum = np.zeros_like(row)
    places = np.flatnonzero(known)
    if not places.size or places.size * cycles_per_sample < _LEAST_CYCLES:
        return hum
    span = slice(places[0], places[-1] + 1)
    row, known = row[span], known[span]
    period = 2 * round(0.5 / cycles_per_sample) + 1
    fundamental, harmonics = _find_harmonics(_fast_part(row, known, period), cycles_per_sample)
    if not harmonics.size:
        return hum
    basis = _basis(row.size, fundamental, harmonics)
    seen = basis * known
    inverse = np.linalg.pinv(np.einsum("hin,hjn->hij", seen, seen), 1e-5, hermitian=True)
    # Harmonics are nearly orthogonal, so fitting each to the remainder soon reaches the joint fit.
    for _ in range(_PASSES):
        projections = np.einsum("hin,n->hi", seen, _fast_part(row - hum[span], known, period))
        hum[span] += np.einsum("hi,hin->n", np.einsum("hij,hj->hi", inverse, projections), basis)
    return hum


def _fast_part(row: Array, known: Array, period: int) -> Array:
    """What a mean over one cycle leaves, with steps and spikes clipped so that they do not pull the fit."""
    filled = fill_gaps(row, known)
    fast = (filled - moving_mean(filled, period)).astype(np.float32) * known
    sizes = np.abs(fast[known])
    limit = 2.5 * np.partition(sizes, sizes.size * 9 // 10)[sizes.size * 9 // 10]
    return np.clip(fast, -limit, limit)


def _find_harmonics(fast: Array, nominal: float) -> tuple[float, Array]:
    """The true fundamental in cycles a sample, and the orders that stand out of the spectrum around them."""
    bins = 4 << (fast.size - 1).bit_length()
    oversampling = bins / fast.size
    bin_power = power(np.fft.rfft(fast * np.hanning(fast.size).astype(np.float32), bins))
    orders = np.arange(1, min(_MAX_HARMONICS, math.ceil(0.5 / nominal) - 1) + 1)
    trials = nominal * (1 + np.linspace(-_TOLERANCE, _TOLERANCE, 161))

    def power_at(cycles_per_sample: Array) -> Array:
        return bin_power[np.clip(np.rint(cycles_per_sample * bins).astype(int), 0, bins // 2)]

    # Between the harmonics where they crowd, and otherwise within 32 bins of each.
    cycles = fast.size * nominal
    beside = np.linspace(-32, 32, 63) / cycles if cycles > 64 else _BETWEEN_HARMONICS
    level = quick_median(power_at(nominal * np.abs(orders[:, None] + beside))) / np.log(2)
    level += np.finfo(np.float32).tiny
    with np.errstate(over="ignore"):
        evidence = np.log1p(power_at(orders[:, None] * trials) / level[:, None] / _OVER_BACKGROUND)
    fundamental = float(trials[np.argmax(np.sum(evidence**2, axis=0))])
    nearby = np.arange(-1, 2) * oversampling / bins
    strongest = power_at(fundamental * orders[:, None] + nearby).max(axis=-1)
    # At the very start the harmonics run together, and leave no background to compare with.
    return fundamental, orders[:_USUAL_HARMONICS] if cycles < _RESOLVED_CYCLES else orders[
        strongest > _OVER_BACKGROUND * level
    ]


def _basis(samples: int, fundamental: float, harmonics: Array) -> Array:
    """[harmonics, 2 x terms, samples]: cosine and sine carriers times Legendre envelopes."""
    cycles = samples * fundamental
    terms = 1 if cycles < 3 else round(2 + _TERMS_PER_CYCLE * cycles)
    envelopes = legendre.legvander(np.linspace(-1, 1, samples, dtype=np.float32), terms - 1).T
    phase = (2 * np.pi * (harmonics[:, None] * fundamental * np.arange(samples) % 1)).astype(np.float32)
    carriers = np.stack([np.cos(phase), np.sin(phase)], axis=1)
    return (carriers[:, :, None] * envelopes).reshape(harmonics.size, -1, samples)

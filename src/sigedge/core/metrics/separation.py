"""Scores of separated sources, whose order is unknown. Arrays are [n, sources, *shape]."""

from functools import cache
from itertools import permutations

import numpy as np

from sigedge.core.arrays import Array

_TINY = 1e-30


@cache
def orders(count: int) -> Array:
    """[count!, count]: every order of `count` sources."""
    return np.array(list(permutations(range(count))))


def cheapest_order(costs: Array) -> Array:
    """For the costs [..., places, candidates], the candidate [..., places] that each place gets."""
    every = orders(costs.shape[-1])
    return every[costs[..., np.arange(costs.shape[-1]), every].sum(axis=-1).argmin(axis=-1)]


def psnr_db(sources: Array, estimates: Array) -> float:
    """PSNR for a peak of 1, from each mixture's mean squared error in its best order; averaged in dB."""
    errors = np.mean((_flat(sources)[:, :, None] - _flat(estimates)[:, None]) ** 2, axis=3)
    return float(np.mean(-10 * np.log10(_least(errors).mean(axis=1) + _TINY)))


def cross_correlation(sources: Array, estimates: Array) -> float:
    """Pearson's coefficient between each source and its estimate, in the best order; averaged."""
    return float(-np.mean(_least(-_correlations(sources, estimates))))


def si_sdr_db(sources: Array, estimates: Array) -> float:
    """Scale-invariant signal-to-distortion ratio without the means, in the best order; averaged in dB."""
    explained = _correlations(sources, estimates) ** 2
    return float(np.mean(-_least(10 * np.log10(np.maximum(1 - explained, _TINY) / (explained + _TINY)))))


def even_split(mixtures: Array, count: int) -> Array:
    """The floor of every score: equal shares of each mixture [n, *shape]."""
    return np.repeat(mixtures[:, None] / count, count, axis=1)


def si_sdr_gain_db(sources: Array, estimates: Array, mixtures: Array) -> float:
    return si_sdr_db(sources, estimates) - si_sdr_db(sources, even_split(mixtures, sources.shape[1]))


def _flat(values: Array) -> Array:
    return values.reshape(*values.shape[:2], -1).astype(np.float64)


def _least(costs: Array) -> Array:
    return np.take_along_axis(costs, cheapest_order(costs)[..., None], axis=2)[..., 0]


def _correlations(sources: Array, estimates: Array) -> Array:
    centred = [one - one.mean(axis=2, keepdims=True) for one in (_flat(sources), _flat(estimates))]
    true, found = (one / (np.linalg.norm(one, axis=2, keepdims=True) + _TINY) for one in centred)
    return true @ found.transpose(0, 2, 1)

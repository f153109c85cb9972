"""Separation by non-negative matrix factorisation, with a dictionary learned for each source."""

from collections.abc import Sequence

import numpy as np

from sigedge.core.arrays import Array

_TINY = 1e-9


def learn_dictionary(rng: np.random.Generator, examples: Array, parts: int = 40, rounds: int = 100) -> Array:
    """[parts, pixels] of which the non-negative `examples` [n, ...] are nearly non-negative sums."""
    values = examples.reshape(len(examples), -1)
    activations, dictionary = rng.random((len(values), parts)), rng.random((parts, values.shape[1]))
    for _ in range(rounds):
        activations = _improved(activations, dictionary, values)
        dictionary = _improved(dictionary.T, activations.T, values.T).T
    return dictionary


def separate_nmf(mixtures: Array, dictionaries: Sequence[Array], rounds: int = 300) -> Array:
    """[n, sources, *shape]: the part of each mixture that each dictionary explains. It undoes no filter."""
    values, joined = np.maximum(mixtures, 0).reshape(len(mixtures), -1), np.concatenate(dictionaries)
    activations = np.ones((len(values), len(joined)))
    for _ in range(rounds):
        activations = _improved(activations, joined, values)
    shares = np.split(activations, np.cumsum([len(one) for one in dictionaries])[:-1], axis=1)
    sources = np.stack([share @ one for share, one in zip(shares, dictionaries, strict=True)], axis=1)
    return sources.reshape(len(mixtures), len(dictionaries), *mixtures.shape[1:])


def _improved(left: Array, right: Array, product: Array) -> Array:
    """Lee and Seung's multiplicative update of `left`, for the squared error."""
    return left * (product @ right.T) / (left @ (right @ right.T) + _TINY)

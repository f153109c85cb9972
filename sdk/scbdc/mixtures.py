"""Random training mixtures of the user's examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.separate.settings import MAX_SOURCES
from sigedge.board.separate.tracking import standardised
from sigedge.core.arrays import Array
from sigedge.core.mixing import TAPS, identity_filter, remix
from sigedge.core.simulate.filters import plain_filters, random_filters
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources
from sigedge.sdk.scbdc.examples import Examples

_ALIKE_SHARE = 0.6  # of image mixtures, those whose sources are all of one kind
# Of mixtures of 2, 3 and 4 sources, by the number of axes. Four images under random blurs teach little.
_PLAIN_SHARES = {1: (0.2, 0.2, 0.2), 2: (0.3, 0.6, 0.92)}
_NOISY_SHARES = (0.7, 0.12)  # of mixtures with random filters, and with plain ones
_QUIETEST_WINDOW = 1e-12


class Batch(NamedTuple):
    """Arrays when drawn, and tensors in the trainer."""

    mixtures: Any  # [n, *shape]
    places: Any  # [n, 4]: 1 for each source present, then 0
    sources: Any  # [n, 4, *shape]
    filters: Any  # [n, 4, *taps]
    kinds: Any  # [n, 4]
    noise: Any  # [n], standard deviation


def draw_batch(rng: np.random.Generator, kinds: Sequence[Examples], counts: Array) -> Batch:
    """One mixture for each of `counts`, which is its number of sources."""
    shape, n = kinds[0].shape, len(counts)
    places = np.arange(MAX_SOURCES) < counts[:, None]
    chosen = _choose_kinds(rng, kinds, n)
    margin = TAPS[1][0] // 2 if len(shape) == 1 else 0
    sources = np.zeros((n, MAX_SOURCES, *np.add(shape, 2 * margin)), kinds[0].values.dtype)
    for index, kind in enumerate(kinds):
        wanted = places & (chosen == index)
        sources[wanted] = kind.draw(rng, int(wanted.sum()))
    is_plain = rng.random(n) < np.take(_PLAIN_SHARES[len(shape)], counts - 2)
    filters = _draw_filters(rng, is_plain, len(shape)).astype(sources.dtype)
    mixtures = remix(sources, filters)
    if margin:
        mixtures, offsets, deviations = standardised(mixtures[:, margin:-margin])
        sources = sources[..., margin:-margin]
        # The board gives a window's offset to the source of the earliest kind, so that one must go without.
        sources[np.arange(n), np.where(places, chosen, len(kinds)).argmin(axis=1)] -= offsets
        sources = sources / np.maximum(deviations, _QUIETEST_WINDOW)[:, None]
    is_noisy = rng.random(n) < np.take(_NOISY_SHARES, is_plain)
    noise = is_noisy * np.exp(rng.uniform(np.log(0.002), np.log(0.1 if margin else 0.03), n))
    hiss = (noise * rng.standard_normal((*shape[::-1], n), np.float32)).T
    return Batch(mixtures + hiss, places, sources, filters, chosen, noise)


def reference_mixture(shape: tuple[int, ...]) -> Array:
    """[1, *shape] as a graph takes it. It is simulated, since bundles hold none of the user's data."""
    rng = np.random.default_rng(0)
    mixtures = blur_and_mix(rng, simulate_sources(rng, 1, 2, shape))
    return (mixtures if len(shape) == 2 else standardised(mixtures)[0]).astype(np.float32)


def _choose_kinds(rng: np.random.Generator, kinds: Sequence[Examples], n: int) -> Array:
    """[n, 4]. Only its kind tells one signal from another, so signals repeat a kind only if they must."""
    weights = np.array([kind.weight for kind in kinds])
    if len(kinds[0].shape) == 1:
        shuffled = np.argsort(rng.exponential(1 / weights, (n, len(kinds))), axis=1)
        return shuffled[:, np.arange(MAX_SOURCES) % len(kinds)]
    chosen = rng.choice(len(kinds), (n, MAX_SOURCES), p=weights / weights.sum())
    return np.where(rng.random((n, 1)) < _ALIKE_SHARE, chosen[:, :1], chosen)


def _draw_filters(rng: np.random.Generator, is_plain: Array, axes: int) -> Array:
    plain, n = plain_filters(axes), len(is_plain)
    filters = random_filters(rng, n * MAX_SOURCES, axes).reshape(n, MAX_SOURCES, *TAPS[axes])
    if axes == 2:
        filters *= np.where(rng.random((n, 1, 1, 1)) < 0.15, rng.uniform(0.6, 1, (n, MAX_SOURCES, 1, 1)), 1)
    filters[is_plain] = plain[rng.integers(len(plain), size=(is_plain.sum(), MAX_SOURCES))]
    filters[rng.random(n) < 0.02] = identity_filter(axes)
    filters[rng.random((n, MAX_SOURCES)) < 0.01] = identity_filter(axes)
    return filters

"""The published separation: Adam on the latents of a DCGAN and on the filters, from many starts."""

import math
from typing import NamedTuple

import numpy as np

from sigedge.board.backends.base import Backend
from sigedge.board.separate.result import Solved
from sigedge.board.separate.runner import Separator
from sigedge.board.separate.settings import GENERATOR, MAX_BATCH, MAX_SOURCES
from sigedge.core.arrays import Array
from sigedge.core.mixing import TAPS

LATENTS = 100
TRIAL_STEPS = 200
SEARCH_STEPS = 5000
_RATE = 0.01
_DECAYS = (0.9, 0.999)
# Beside the mean squared remix error. The paper gives no weights.
_LATENT_L2 = 1e-4
_FILTER_L1 = 1e-4
_FILTER_L2 = 1e-4
# Of the starts in turn. Near zero the generator draws an average source, and the search adds only the detail
# that the mixture asks for; detail from a full-sized start stays in the result. But some generators are
# black and flat there, so a few starts lie further out.
_START_SPREADS = (0.1, 0.1, 0.3, 0.1, 1.0)


class Point(NamedTuple):
    latents: Array  # [n, sources, 100]
    filters: Array  # [n, 4, *taps]


class SearchOutputs(NamedTuple):
    """The outputs of the `generator` graph. Its gradients are those of the errors, negated."""

    sources: Array  # [n, sources, *shape]
    errors: Array  # [n]: the mean squared remix error
    negative_latent_gradients: Array
    negative_filter_gradients: Array


class SearchSeparator(Separator):
    _example_mixtures = 1  # each takes seconds

    def _solve_batch(self, mixtures: Array, count: int, steps: int) -> Solved:
        found = search(self.backend(GENERATOR), mixtures, count, self.settings.restarts, steps)
        return Solved(*found, np.ones((len(mixtures), count, 1)), np.zeros(len(mixtures)))


def search(
    graph: Backend, mixtures: Array, count: int, restarts: int, steps: int, trial_steps: int = TRIAL_STEPS
) -> tuple[Array, Array]:
    """Sources and filters [n, count, ...]. The start that remixes best after its trial takes `steps` more."""
    # Each mixture has the same starts, so that its result does not depend on its neighbours.
    mixture_of, start_of = np.divmod(np.arange(len(mixtures) * restarts), restarts)
    begun = Point(*(one[start_of] for one in starts(restarts, count, mixtures.ndim - 1)))
    tried, _, errors = _optimise(graph, mixtures[mixture_of], begun, trial_steps)
    winners = restarts * np.arange(len(mixtures)) + errors.reshape(-1, restarts).argmin(axis=1)
    best, sources, _ = _optimise(graph, mixtures, Point(*(one[winners] for one in tried)), steps)
    return sources, best.filters[:, :count]


def starts(restarts: int, count: int, axes: int) -> Point:
    """Random latents, and the blur that assumes least. More restarts add to the same first ones."""
    latents = np.random.default_rng(0).standard_normal((restarts, count, LATENTS), np.float32)
    latents *= np.resize(_START_SPREADS, (restarts, 1, 1))
    return Point(
        latents, np.full((restarts, MAX_SOURCES, *TAPS[axes]), 1 / math.prod(TAPS[axes]), np.float32)
    )


def _optimise(graph: Backend, mixtures: Array, start: Point, steps: int) -> tuple[Point, Array, Array]:
    """The point after `steps`, with its sources and errors."""
    batches = (slice(first, first + MAX_BATCH) for first in range(0, len(mixtures), MAX_BATCH))
    found = [
        _adam(graph, mixtures[rows], start.latents[rows], start.filters[rows], steps) for rows in batches
    ]
    latents, filters, sources, errors = map(np.concatenate, zip(*found, strict=True))
    return Point(latents, filters), sources, errors


def _adam(graph: Backend, mixtures: Array, latents: Array, filters: Array, steps: int) -> tuple[Array, ...]:
    def evaluate() -> SearchOutputs:
        return SearchOutputs(*graph.run({"mixtures": mixtures, "latents": latents, "filters": filters}))

    for_latents, for_filters = _Moments(), _Moments()
    for _ in range(steps):
        here = evaluate()
        latents = latents + for_latents.step(here.negative_latent_gradients - 2 * _LATENT_L2 * latents)
        pull = _FILTER_L1 * np.sign(filters) + 2 * _FILTER_L2 * filters
        filters = filters + _balanced(for_filters.step(_balanced(here.negative_filter_gradients - pull)))
    return latents, filters, *evaluate()[:2]


def _balanced(changes: Array) -> Array:
    """The part of a change of taps that leaves a source its position and scale: symmetric, of zero sum."""
    taps = tuple(range(2, changes.ndim))
    return (changes + np.flip(changes, taps)) / 2 - changes.mean(axis=taps, keepdims=True)


class _Moments:
    """Adam's state for one array."""

    def __init__(self) -> None:
        self._steps = 0
        self._mean: Array | float = 0.0
        self._power: Array | float = 0.0

    def step(self, direction: Array) -> Array:
        self._steps += 1
        mean_share, power_share = ((1 - decay) / (1 - decay**self._steps) for decay in _DECAYS)
        self._mean = self._mean + mean_share * (direction - self._mean)
        self._power = self._power + power_share * (direction * direction - self._power)
        return _RATE * self._mean / (np.sqrt(self._power) + 1e-10)

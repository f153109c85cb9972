"""The edge path: one feed-forward estimate, then steps down the MAP objective."""

from typing import NamedTuple

import numpy as np

from sigedge.board.backends.base import Backend
from sigedge.board.model import Model
from sigedge.board.separate.settings import ESTIMATE, MAX_SOURCES, REFINE
from sigedge.core.arrays import Array


class Estimate(NamedTuple):
    """The outputs of the `estimate` graph. Weights are the noise's variance over the estimate's."""

    expected_sources: Array  # [n, 4, *shape]
    source_weights: Array  # [n, 4, *shape]
    source_rates: Array  # [n, 4, *shape]: step sizes that cannot overshoot
    expected_filters: Array  # [n, 4, *taps]
    filter_weights: Array  # [n, 4, 1, ...]
    filter_rates: Array  # [n, 4, 1, ...]
    kind_shares: Array  # [n, 4, kinds]


PRIOR_INPUTS = Estimate._fields[:6]
# The point that a step starts from, and where the step before it landed.
STATE_INPUTS = ("sources", "filters", "landed_sources", "landed_filters")


def solve(model: Model, mixtures: Array, count: int, steps: int) -> tuple[Array, Array, Array]:
    """The sources, filters and kind shares, [n, count, ...] each, of one batch of float32 mixtures."""
    start = estimate(model.backend(ESTIMATE), mixtures, count)
    sources, filters = start.expected_sources, start.expected_filters
    if mixtures.ndim == 2:
        # Only the filters of a signal gain from refinement. Its sources lose up to 1 dB, so they stay.
        start = start._replace(source_rates=np.zeros_like(start.source_rates))
    if steps:
        sources, filters = refine(model.backend(REFINE), mixtures, start, steps)
    return sources[:, :count], filters[:, :count], start.kind_shares[:, :count]


def places_for(mixtures: int, count: int) -> Array:
    """[mixtures, 4]: which of the network's places to fill."""
    places = np.zeros((mixtures, MAX_SOURCES), np.float32)
    places[:, :count] = 1
    return places


def estimate(graph: Backend, mixtures: Array, count: int) -> Estimate:
    return Estimate(*graph.run({"mixtures": mixtures, "places": places_for(len(mixtures), count)}))


def first_step_inputs(mixtures: Array, start: Estimate) -> dict[str, Array]:
    """The inputs of the `refine` graph, in their order."""
    prior = dict(zip(PRIOR_INPUTS, start, strict=False))
    state = dict(zip(STATE_INPUTS, 2 * (start.expected_sources, start.expected_filters), strict=True))
    return {"mixtures": mixtures, **prior, **state}


def refine(graph: Backend, mixtures: Array, start: Estimate, steps: int) -> tuple[Array, Array]:
    """The sources and filters with the least objective among `start` and the `steps` points after it."""
    inputs = first_step_inputs(mixtures, start)
    sources, filters = start.expected_sources.copy(), start.expected_filters.copy()
    least = np.full(len(mixtures), np.inf, np.float32)
    for _ in range(steps + 1):  # each call scores the point that it leaves
        objective, *state = graph.run(inputs)
        better = objective < least
        if better.all():
            least, sources, filters = objective, inputs["sources"], inputs["filters"]
        else:
            for best, latest in (
                (least, objective),
                (sources, inputs["sources"]),
                (filters, inputs["filters"]),
            ):
                best[better] = latest[better]
        inputs.update(zip(STATE_INPUTS, state, strict=True))
    return sources, filters

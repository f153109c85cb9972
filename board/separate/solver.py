"""The edge path: one feed-forward estimate, then steps down the MAP objective."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.backends.base import Backend
from sigedge.board.model import Model
from sigedge.board.separate.familiarity import Familiar
from sigedge.board.separate.result import Solved
from sigedge.board.separate.runner import Separator
from sigedge.board.separate.settings import ESTIMATE, FAMILIAR_MEMBER, MAX_SOURCES, REFINE
from sigedge.core.arrays import Array
from sigedge.core.metrics.timing import time_calls

_MOST_BUDGETED_STEPS = 100  # more gain nothing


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


class EdgeSeparator(Separator):
    _example_mixtures = 16

    def budget_settings(self, budget_ms: float) -> dict[str, Any]:
        """The most refinement steps whose p99, for two sources from one mixture, is within the budget."""
        calls = {"none": self._usual_call(0), "ten": self._usual_call(10)}
        none, ten = time_calls(calls, seconds=0.25).values()
        step_ms = max(ten.p50_ms - none.p50_ms, 1e-3) / 10
        steps = min(_MOST_BUDGETED_STEPS, math.floor((budget_ms - none.p99_ms) / step_ms))
        while steps > 0:
            p99_ms = time_calls({"fitted": self._usual_call(steps)}, seconds=0.5)["fitted"].p99_ms
            if p99_ms <= 0.95 * budget_ms:  # the next measurement must fit too
                break
            steps = min(steps - 1, math.floor(0.9 * steps * budget_ms / p99_ms))
        return {"refine_steps": max(0, steps)}

    def _solve_batch(self, mixtures: Array, count: int, steps: int) -> Solved:
        sources, filters, kind_shares = solve(self, mixtures, count, steps)
        return Solved(sources, filters, kind_shares, self._familiar.strangeness(mixtures, sources))

    @cached_property
    def _familiar(self) -> Familiar:
        return Familiar(**self.bundle.arrays(FAMILIAR_MEMBER))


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
    for _ in range(steps + 1):  # each call returns the objective at its input, and the next point
        objective, *state = graph.run(inputs)
        better = objective < least
        least[better] = objective[better]
        sources[better], filters[better] = inputs["sources"][better], inputs["filters"][better]
        inputs.update(zip(STATE_INPUTS, state, strict=True))
    return sources, filters

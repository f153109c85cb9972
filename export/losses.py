"""Comparing the scores of two runs of one trial."""

import math
from collections.abc import Mapping

from sigedge.core.errors import SigedgeError

# Above this, a score measures round-off and no longer the task.
CEILING_DB = 80.0

Scores = Mapping[str, float]


def capped(scores: Scores) -> dict[str, float]:
    """`scores` up to the ceiling. Raises on one that is NaN, which no comparison would catch."""
    for name, score in scores.items():
        if math.isnan(score) or score == -math.inf:
            raise SigedgeError(
                f"The score {name!r} is {score}. Check the data, and the model's output on it."
            )
    return {name: min(float(score), CEILING_DB) for name, score in scores.items()}


def losses_db(baseline: Scores, scores: Scores) -> dict[str, float]:
    return {name: baseline[name] - scores[name] for name in baseline}

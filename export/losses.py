"""Comparing the scores of two runs of one trial."""

import math
from collections.abc import Mapping

from sigedge.board.model import Model
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.score import Score
from sigedge.export.trials import Trial

# Above this, a score measures round-off and no longer the task.
CEILING_DB = 80.0

Scores = Mapping[str, float]


def checked_scores(trial: Trial, model: Model) -> dict[str, Score]:
    """The trial's scores. Raises on NaN, which no comparison would catch."""
    scores = trial(model)
    if model.fallback:  # the scores would be those of FP32
        raise SigedgeError(f"The model fell back to FP32. {model.fallback}")
    for name, score in scores.items():
        if not score.merit_db > -math.inf:
            raise SigedgeError(
                f"The score {name!r} is {score.value}. Check the data, and the model's output on it."
            )
    return scores


def merits_db(scores: Mapping[str, Score]) -> dict[str, float]:
    return {name: min(float(score.merit_db), CEILING_DB) for name, score in scores.items()}


def losses_db(baseline: Scores, scores: Scores) -> dict[str, float]:
    return {name: baseline[name] - scores[name] for name in baseline}

"""Comparing the scores of two runs of one trial."""

import math
from collections.abc import Mapping

from sigedge.board.model import Model
from sigedge.core.errors import SigedgeError
from sigedge.export.trials import Trial

# Above this, a score measures round-off and no longer the task.
CEILING_DB = 80.0

Scores = Mapping[str, float]


def checked_scores_db(trial: Trial, model: Model) -> dict[str, float]:
    """The trial's scores up to the ceiling. Raises on NaN, which no comparison would catch."""
    scores = trial(model)
    if model.fallback:  # the scores would be those of FP32
        raise SigedgeError(f"The model fell back to FP32. {model.fallback}")
    for name, score in scores.items():
        if math.isnan(score) or score == -math.inf:
            raise SigedgeError(
                f"The score {name!r} is {score}. Check the data, and the model's output on it."
            )
    return {name: min(float(score), CEILING_DB) for name, score in scores.items()}


def losses_db(baseline: Scores, scores: Scores) -> dict[str, float]:
    return {name: baseline[name] - scores[name] for name in baseline}

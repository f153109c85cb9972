"""Task-level tests of a model, for the export gate and for INT8 calibration. They need no torch."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Literal

from sigedge.board.model import Model
from sigedge.board.tasks import runner_of
from sigedge.core.bundle import Bundle
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording

# The two parts share no samples.
Part = Literal["calibration", "held_out"]

# Runs a model through its public calls on fixed data, and returns named scores.
Trial = Callable[[Model], dict[str, Score]]


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    """The trial of `bundle`'s task on one part of `recordings`, or on simulated signals without any."""
    return resolve_name(runner_of(bundle.manifest).trial)(bundle, recordings, part)


def safety_problems_of(model: Model) -> list[str]:
    """What bars a model's export, whatever its scores."""
    check = runner_of(model.manifest).safety
    return resolve_name(check)(model) if check else []

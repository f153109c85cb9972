"""A model beside its peers, on the same data in the same run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name

from matplotlib.figure import Figure

from sigedge.benchmarks.tables import Figures
from sigedge.board.model import Model
from sigedge.board.tasks import runner_of
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording
from sigedge.export.trials import make_trial

OURS = "this model"


@dataclass(frozen=True)
class Comparison:
    figures: Figures  # the first figure of each method is its score
    score: Callable[[Model], float]  # of the same model on another route
    data: str = "{}"  # what it was measured on, around "your data" or "simulated data"
    higher_is_better: bool = True
    pictures: Sequence[Figure] = ()
    peers_ms: dict[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()


def compare(model: Model, recordings: Sequence[Recording]) -> Comparison:
    """By its runner's own comparison, or else by its trial."""
    named = runner_of(model.manifest).comparison
    return (resolve_name(named) if named else by_trial)(model, recordings)


def by_trial(model: Model, recordings: Sequence[Recording]) -> Comparison:
    trial = make_trial(model.bundle, recordings, "held_out")
    scores = trial(model)
    name, first = next(iter(scores.items()))
    return Comparison(
        {OURS: labelled(scores)}, lambda one: trial(one)[name].value, "{}", first.higher_is_better
    )


def labelled(scores: Mapping[str, Score]) -> dict[str, float]:
    return {
        name.replace("_", " ") + f" ({one.unit})" * bool(one.unit): one.value for name, one in scores.items()
    }

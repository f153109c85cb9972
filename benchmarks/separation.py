"""A separator beside an even split of the mixture."""

from collections.abc import Sequence
from dataclasses import replace

from sigedge.benchmarks.comparison import Comparison, by_trial, labelled
from sigedge.board.model import Model
from sigedge.core.metrics.separation import even_split
from sigedge.core.recording import Recording
from sigedge.export.trials.separation import MIXTURES, scoring


def compare(model: Model, recordings: Sequence[Recording]) -> Comparison:
    found = by_trial(model, recordings)
    floor = labelled(scoring(model.bundle, recordings, "held_out", MIXTURES["held_out"])(even_split))
    notes = [] if recordings else ["Simulated sources need not resemble those that the model was trained on."]
    figures = {"an even split of the mixture": floor} | found.figures
    return replace(found, figures=figures, data="mixtures of {}", notes=notes)

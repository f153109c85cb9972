"""Running a bundle's trials on candidate graphs."""

from collections.abc import Mapping, Sequence

import numpy as np

from sigedge.board.backends.base import Backend, check_shape
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.model import Model
from sigedge.board.tasks import make_model
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Graph
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording
from sigedge.export.losses import checked_scores, losses_db, merits_db
from sigedge.export.precision.graphs import Feed
from sigedge.export.trials import Part, make_trial

# What computes each graph of a candidate.
Backends = Mapping[str, Backend]


class Gate:
    """One trial of `bundle`, with the scores and the graphs' inputs of its run on the trained graphs."""

    def __init__(self, bundle: Bundle, recordings: Sequence[Recording], part: Part) -> None:
        self._bundle = bundle
        self._trial = make_trial(bundle, recordings, part)
        recorders = {
            name: _Recorder(bundle.graph(name), spec) for name, spec in bundle.manifest.graphs.items()
        }
        self.baseline = self._scores(recorders)
        self.baseline_db = merits_db(self.baseline)
        self.feeds = {name: recorder.feeds for name, recorder in recorders.items()}

    def scores_db(self, backends: Backends) -> dict[str, float]:
        return merits_db(self._scores(backends))

    def losses_db(self, backends: Backends) -> dict[str, float]:
        return losses_db(self.baseline_db, self.scores_db(backends))

    def _scores(self, backends: Backends) -> dict[str, Score]:
        with model_on(self._bundle, backends) as model:
            return checked_scores(self._trial, model)


def model_on(bundle: Bundle, backends: Backends) -> Model:
    return make_model(bundle, backends.__getitem__)


class _Recorder(Backend):
    """Runs a graph as it is written, and keeps its inputs."""

    def __init__(self, graph: bytes, spec: Graph) -> None:
        self._backend = CpuBackend(graph, optimise=False)
        self._spec = spec
        self.feeds: list[Feed] = []

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        for declared in self._spec.inputs:
            check_shape(declared, inputs[declared.name].shape)  # the CPU takes shapes that an engine refuses
        self.feeds.append({name: np.array(values) for name, values in inputs.items()})
        return self._backend.run(inputs)

"""The ways to run a bundle, and the check that one of them computes what the trained network did."""

from pathlib import Path
from typing import Literal

import numpy as np

from sigedge.board.backends.base import Backend
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.model import Model
from sigedge.board.tasks import make_model
from sigedge.core.bundle import Bundle, Precision
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record

ENGINE_FOLDER = "engines"
# The most that round-off can explain in FP32. A deployment records tighter tolerances where it can.
FP32_TOLERANCE = 1e-3

# A figure for each output of each graph.
ByOutput = dict[str, dict[str, float]]


class Route(Record):
    """A backend, and the precision of the graphs that it runs."""

    backend: Literal["cpu", "tensorrt"]
    precision: Precision

    def __str__(self) -> str:
        return f"{self.backend} {self.precision}"


CPU_FP32 = Route(backend="cpu", precision="fp32")


def graph_at(bundle: Bundle, name: str, precision: Precision) -> bytes:
    """The graph that a route of `precision` runs: one with nothing to convert is stored only in FP32."""
    return bundle.graph(name, precision if precision in bundle.manifest.graphs[name].precisions else "fp32")


def open_route(bundle: Bundle, route: Route, folder: Path, threads: int = 1) -> Model:
    """`bundle` on `route`, with its engines kept in the deployment `folder`."""

    def open_graph(name: str) -> Backend:
        graph = graph_at(bundle, name, route.precision)
        if route.backend == "cpu":
            return CpuBackend(graph)
        # Imported here, so that a start on the CPU does not wait for them.
        from sigedge.board.backends.tensorrt.backend import TensorRtBackend
        from sigedge.board.backends.tensorrt.library import find_gpu

        return TensorRtBackend(find_gpu(), graph, bundle.manifest.graphs[name], folder / ENGINE_FOLDER)

    model = make_model(bundle, open_graph, threads)
    model.runs_on = str(route)
    return model


def reference_errors(model: Model, runs: int = 1) -> ByOutput:
    """The RMS error of each output relative to the RMS of its reference, at the worst of `runs` runs."""
    errors: ByOutput = {}
    for graph, spec in model.manifest.graphs.items():
        inputs, references = model.bundle.reference(graph)
        results = [model.backend(graph).run(inputs) for _ in range(runs)]
        errors[graph] = {}
        for name, reference, *found in zip(spec.outputs, references, *results, strict=True):
            if any(one.shape != reference.shape for one in found):
                raise SigedgeError(f"{graph} gives {name} another shape than its reference. Export it again.")
            expected = reference.astype(np.float64)
            error = np.max([np.linalg.norm(one - expected) for one in found])
            errors[graph][name] = float(error / (np.linalg.norm(expected) or 1.0))
    return errors


def check_references(model: Model, tolerances: ByOutput | None = None) -> float:
    """The worst reference error. Raises if one exceeds its tolerance, which by default is FP32's.

    This opens every graph, and so builds every engine.
    """
    worst = 0.0
    for graph, errors in reference_errors(model, runs=4).items():  # enough to reach CUDA graph replay
        for name, error in errors.items():
            tolerance = tolerances[graph][name] if tolerances else FP32_TOLERANCE
            if not error <= tolerance:
                raise SigedgeError(
                    f"The output {name} of {graph} is off its reference by {error:.2g} of its RMS, and "
                    f"{tolerance:.2g} is allowed. Use another precision or backend, or train the model again."
                )
            worst = max(worst, error)
    return worst

"""Making each precision of a bundle, and testing it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import onnx
from onnx import ModelProto

from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.deployment.records import Target, Verdict
from sigedge.board.deployment.routes import FP32_TOLERANCE, ByOutput, check_references, reference_errors
from sigedge.calibration.ranges import Method
from sigedge.core.bundle import Bundle, Precision
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress
from sigedge.core.recording import Recording
from sigedge.export.gate import Backends, Gate, model_on
from sigedge.export.lint import check_for_tensorrt
from sigedge.export.losses import losses_db
from sigedge.export.precision import half
from sigedge.export.precision.graphs import for_deployment
from sigedge.export.precision.int8 import check_coverage
from sigedge.export.sensitivity import Quantiser
from sigedge.export.trials import safety_problems_of

ALLOWED_LOSS_DB: dict[Precision, float] = {"fp32": 0.1, "fp16": 0.05, "int8": 0.3}
# The board may be off a reference by some times the error found here, within limits: (times, least, most).
# Round-off depends on the order of sums, and a GPU's FP16 also rounds inside operators.
_TOLERANCES: dict[Precision, tuple[float, float, float]] = {
    "fp32": (10, 1e-4, FP32_TOLERANCE),
    "fp16": (4, 2e-3, 0.5),
    "int8": (2, 2e-3, 0.5),
}

Graphs = Mapping[str, ModelProto]


@dataclass
class Candidate:
    """The graphs that one precision changes, and what has been found out about them so far."""

    precision: Precision
    graphs: Graphs = field(default_factory=dict)
    findings: dict[str, Any] = field(default_factory=dict)  # fields of Verdict

    def verdict(self) -> Verdict:
        return Verdict(allowed_loss_db=ALLOWED_LOSS_DB[self.precision], **self.findings)


class PrecisionTester:
    """Holds the precisions of `bundle` to the scores of its trained graphs on held-out data."""

    def __init__(
        self, bundle: Bundle, target: Target, recordings: Sequence[Recording], method: Method
    ) -> None:
        self._bundle, self._target, self._recordings, self._method = bundle, target, recordings, method
        self._specs = bundle.manifest.graphs
        self._in_fp32 = {name: for_deployment(_parsed(bundle, name)) for name in self._specs}
        self.held_out = Gate(bundle, recordings, "held_out")

    def try_precision(self, precision: Precision, progress: Progress) -> Candidate:
        candidate = Candidate(precision)
        makers: dict[Precision, Callable[[], Graphs]] = {
            "fp32": lambda: self._in_fp32,
            "fp16": self._in_half,
            "int8": lambda: self._in_int8(candidate.findings, progress),
        }
        try:
            candidate.graphs = makers[precision]()
            if not candidate.graphs and precision != "fp32":
                raise SigedgeError("The model has no layer that may leave FP32.")
            self._check(candidate)
        except SigedgeError as error:
            candidate.findings["problems"] = (str(error),)
        return candidate

    @cached_property
    def _calibration(self) -> Gate:
        return Gate(self._bundle, self._recordings, "calibration")

    @cached_property
    def _simulated(self) -> Gate:
        return Gate(self._bundle, (), "held_out")

    def _in_half(self) -> Graphs:
        graphs = {}
        for name, graph in self._in_fp32.items():
            feeds = [*self.held_out.feeds[name], *self._calibration.feeds[name]]
            # The gate knows nothing about a graph that its trial never runs.
            if feeds and (converted := half.to_half(graph, self._specs[name].full_precision_scopes)):
                half.check_range(graph, converted, feeds)
                graphs[name] = converted
        return graphs

    def _in_int8(self, findings: dict[str, Any], progress: Progress) -> Graphs:
        quantiser = Quantiser(self._bundle, self._in_fp32, self._calibration, self._method)
        sensitivity_db = findings["sensitivity_db"] = quantiser.sensitivity_db(progress)
        in_float = findings["float_layers"] = quantiser.layers_to_keep_in_float(
            sensitivity_db, ALLOWED_LOSS_DB["int8"]
        )
        return quantiser.graphs(layer for layer in quantiser.layers if layer not in in_float)

    def _check(self, candidate: Candidate) -> None:
        precision, findings = candidate.precision, candidate.findings
        allowed = ALLOWED_LOSS_DB[precision]
        if self._target == "jetson":
            for name, graph in candidate.graphs.items():
                check_for_tensorrt(graph, self._specs[name])
        forms = self._forms(candidate)
        findings["tolerances"] = self._tolerances(forms, precision)
        findings["scores_db"] = _lowest_scores_db(self.held_out, forms)
        losses = findings["losses_db"] = losses_db(self.held_out.baseline_db, findings["scores_db"])
        too_low = [
            f"{name} falls by {loss:.3f} dB from {self.held_out.baseline[name]}"
            for name, loss in losses.items()
            if loss > allowed
        ]
        if too_low:
            raise SigedgeError(f"On held-out data, {'; '.join(too_low)}. A loss of {allowed} dB is allowed.")
        with model_on(self._bundle, forms[0]) as model:
            if problems := safety_problems_of(model):
                raise SigedgeError(" ".join(problems))
        if precision == "int8":
            for name, graph in candidate.graphs.items():
                check_coverage(graph, self.held_out.feeds[name])
        if precision != "fp32":
            if self._recordings:
                losses = losses_db(self._simulated.baseline_db, _lowest_scores_db(self._simulated, forms))
            findings["simulated_losses_db"] = losses

    def _forms(self, candidate: Candidate) -> list[Backends]:
        """The ways that a board may compute the candidate: the CPU rewrites graphs, and a GPU need not."""
        graphs = {**self._in_fp32, **candidate.graphs}
        if candidate.precision == "fp16":
            return [
                {
                    name: CpuBackend(half.rounding_stand_in(one), optimise=False)
                    for name, one in graphs.items()
                }
            ]
        return [
            {name: CpuBackend(one.SerializeToString(), optimise) for name, one in graphs.items()}
            for optimise in (True, False)
        ]

    def _tolerances(self, forms: Sequence[Backends], precision: Precision) -> ByOutput:
        times, least, most = _TOLERANCES[precision]
        tolerances = {graph: dict.fromkeys(spec.outputs, least) for graph, spec in self._specs.items()}
        for backends in forms:
            with model_on(self._bundle, backends) as model:
                for graph, errors in reference_errors(model).items():
                    for name, error in errors.items():
                        tolerances[graph][name] = min(most, max(tolerances[graph][name], times * error))
                check_references(model, tolerances)
        return tolerances


def _lowest_scores_db(gate: Gate, forms: Sequence[Backends]) -> dict[str, float]:
    runs = [gate.scores_db(backends) for backends in forms]
    return {name: min(run[name] for run in runs) for name in gate.baseline_db}


def _parsed(bundle: Bundle, name: str) -> ModelProto:
    model = onnx.load_from_string(bundle.graph(name))
    for scope in bundle.manifest.graphs[name].full_precision_scopes:
        if not any(node.name.startswith(scope) for node in model.graph.node):
            raise SigedgeError(f"No node of {name} starts with {scope!r}. Correct its full_precision_scopes.")
    return model

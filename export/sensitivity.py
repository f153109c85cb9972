"""Which layers can be in INT8, judged by the task's scores on the calibration data."""

import bisect
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from onnx import ModelProto

from sigedge.board.backends.cpu import CpuBackend
from sigedge.calibration.ranges import Method
from sigedge.core.bundle import Bundle
from sigedge.core.progress import Progress
from sigedge.export.gate import Gate
from sigedge.export.precision.graphs import measure_ranges
from sigedge.export.precision.int8 import Layer, quantisable_layers, to_int8

# The share of the allowed loss that may be spent on the data that chose the layers.
_CALIBRATION_SHARE = 0.5
_MOST_THREADS = 4  # each holds a copy of the network and its activations


class Quantiser:
    """Calibrates the layers of `graphs` on `gate`'s trial. A graph that it never runs stays in float."""

    def __init__(self, bundle: Bundle, graphs: Mapping[str, ModelProto], gate: Gate, method: Method) -> None:
        self._graphs, self._gate = graphs, gate
        self._in_float = {name: CpuBackend(graph.SerializeToString()) for name, graph in graphs.items()}
        self._layers: dict[str, tuple[str, Layer, float]] = {}
        for name, graph in graphs.items():
            scopes = bundle.manifest.graphs[name].full_precision_scopes
            layers = quantisable_layers(graph, scopes) if gate.feeds[name] else []
            tensors = sorted({layer.activation for layer in layers})
            limits = measure_ranges(graph, tensors, gate.feeds[name], method)
            self._layers |= {f"{name}:{one.name}": (name, one, limits[one.activation]) for one in layers}
        self.layers = [*self._layers]

    def graphs(self, layers: Iterable[str]) -> dict[str, ModelProto]:
        """The graphs that hold any of `layers`, with those in INT8."""
        limits: dict[str, dict[Layer, float]] = {}
        for graph, layer, limit in map(self._layers.__getitem__, layers):
            limits.setdefault(graph, {})[layer] = limit
        return {name: to_int8(self._graphs[name], chosen) for name, chosen in limits.items()}

    def worst_loss_db(self, layers: Iterable[str]) -> float:
        quantised = {name: CpuBackend(one.SerializeToString()) for name, one in self.graphs(layers).items()}
        return max(self._gate.losses_db(self._in_float | quantised).values())

    def sensitivity_db(self, progress: Progress) -> dict[str, float]:
        """The worst loss with each layer alone in INT8."""
        found: dict[str, float] = {}
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
            losses_db = pool.map(lambda layer: self.worst_loss_db([layer]), self.layers)
            for layer, loss_db in zip(self.layers, losses_db, strict=True):
                found[layer] = loss_db
                progress(len(found) / len(self.layers), f"sensitivity of {layer}")
        return found

    def layers_to_keep_in_float(
        self, sensitivity_db: Mapping[str, float], allowed_loss_db: float
    ) -> list[str]:
        """The fewest of the most sensitive layers that bring the loss down, but at most half of all.

        With more, the graph would be INT8 only in name, and a bad calibration would go unnoticed.
        """
        order = sorted(self.layers, key=lambda layer: -sensitivity_db[layer])

        def is_enough(count: int) -> bool:
            return self.worst_loss_db(order[count:]) <= _CALIBRATION_SHARE * allowed_loss_db

        if is_enough(0):
            return []
        most = len(order) // 2
        return order[: bisect.bisect_left(range(most), True, min(1, most), key=is_enough)]

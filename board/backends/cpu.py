"""ONNX Runtime on the CPU."""

from collections.abc import Mapping

from sigedge.board.backends.base import Backend
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError


class CpuBackend(Backend):
    """Computes on the calling thread: these graphs are so small that runners do better to split batches.

    Without `optimise`, each node runs as it is written, which is what checks compare against.
    """

    def __init__(self, graph: bytes, optimise: bool = True) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise SigedgeError(
                f"ONNX Runtime {onnxruntime.__version__} cannot load the graph ({error}). Upgrade it."
            ) from error
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        return self._session.run(self._outputs, inputs)

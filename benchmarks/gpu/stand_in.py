"""The backend's buffers, capture and replay on real CUDA, under an engine that only copies its input."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from sigedge.board.backends.tensorrt.backend import TensorRtBackend
from sigedge.board.backends.tensorrt.cuda import Cuda
from sigedge.board.backends.tensorrt.library import Gpu, TensorRt, find_cuda
from sigedge.core.bundle import Graph, GraphInput
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls

_SPEC = Graph(
    inputs=(GraphInput(name="x", smallest=(1, 1), usual=(1, 64), largest=(16, 65536)),), outputs=("y",)
)
_SHAPES = [(1, 64)] * 6 + [(16, 65536), (1, 1)] + [(3, 999)] * 5
_ENQUEUES = 3 + 2 + 3  # a shape's third run is captured, and later ones are replayed


class _Copier:
    """It is its own execution context. If it `breaks_capture`, it does what CUDA forbids during one."""

    def __init__(self, cuda: Cuda, breaks_capture: bool) -> None:
        self.enqueues = 0
        self._cuda, self._breaks_capture, self._addresses = cuda, breaks_capture, dict[str, int]()

    def create_execution_context(self) -> "_Copier":
        return self

    def get_tensor_dtype(self, name: str) -> Any:
        return SimpleNamespace(name="FLOAT")

    def set_input_shape(self, name: str, shape: tuple[int, ...]) -> bool:
        self._shape = shape
        return True

    def get_tensor_shape(self, name: str) -> tuple[int, ...]:
        return self._shape

    def set_tensor_address(self, name: str, address: int) -> bool:
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream: int) -> bool:
        api, self.enqueues = self._cuda.api, self.enqueues + 1
        if self._breaks_capture and "Capture" in api.cudaStreamQuery(stream)[0].name:
            return False
        copy = (self._addresses["y"], self._addresses["x"], 4 * math.prod(self._shape))
        self._cuda.call("cudaMemcpyAsync", *copy, api.cudaMemcpyKind.cudaMemcpyDeviceToDevice, stream)
        return True


class _Backend(TensorRtBackend):
    def __init__(self, cuda: Cuda, breaks_capture: bool = False) -> None:
        self.copier = _Copier(cuda, breaks_capture)
        no_tensorrt = TensorRt(SimpleNamespace(ILogger=object, Runtime=lambda logger: None, __version__=""))
        super().__init__(Gpu(no_tensorrt, cuda, ""), b"", _SPEC, Path())

    def _engine(self, *_: Any) -> _Copier:
        return self.copier

    def check(self, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        for shape in _SHAPES:
            if not np.array_equal(self.run({"x": (sent := rng.random(shape, np.float32))})[0], sent):
                raise SigedgeError(f"An array of the shape {shape} came back changed.")


def check_cuda() -> str:
    """The time of a call. Raises at the first fault."""
    cuda = find_cuda()
    with closing(_Backend(cuda)) as replayed, closing(_Backend(cuda, breaks_capture=True)) as enqueued:
        replayed.check()
        if replayed.copier.enqueues != _ENQUEUES:
            raise SigedgeError(
                f"It enqueued {replayed.copier.enqueues} runs, not {_ENQUEUES}: replay does not work."
            )
        enqueued.check()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(_Backend.check, [replayed, enqueued] * 4, range(8)))
        feed = {"x": np.ones((1, 64), np.float32)}
        calls = time_calls(
            {"replayed": lambda: replayed.run(feed), "enqueued": lambda: enqueued.run(feed)}, seconds=0.2
        )
    return " ".join(f"A call takes {one.p50_ms:.3f} ms when {way}." for way, one in calls.items())


if __name__ == "__main__":
    try:
        print(find_cuda().device_name() if "--name" in sys.argv else check_cuda())
    except SigedgeError as error:
        sys.exit(str(error))

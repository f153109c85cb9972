"""Running an engine."""

import logging
import math
import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.backends.base import Backend, check_shape
from sigedge.board.backends.tensorrt.cache import EngineCache
from sigedge.board.backends.tensorrt.cuda import Stream
from sigedge.board.backends.tensorrt.library import Gpu
from sigedge.core.arrays import Array
from sigedge.core.bundle import Graph
from sigedge.core.errors import SigedgeError

# A capture costs more than a run, so a shape must first show that it repeats. TensorRT needs one plain run.
_RUNS_BEFORE_CAPTURE = 2
_DTYPES = {"FLOAT": "float32", "HALF": "float16", "INT32": "int32", "INT64": "int64", "BOOL": "bool"}
_log = logging.getLogger(__name__)

Shapes = tuple[tuple[int, ...], ...]


class TensorRtBackend(Backend):
    """One graph on the GPU. Calls take turns, since they share one set of buffers."""

    def __init__(self, gpu: Gpu, graph: bytes, spec: Graph, engine_folder: Path) -> None:
        self._lock = threading.Lock()
        with ExitStack() as cleanup:
            self._session = _Session(
                gpu,
                spec,
                lambda runtime: self._engine(EngineCache(gpu, engine_folder), runtime, graph, spec),
                cleanup,
            )
            self._release = weakref.finalize(self, cleanup.pop_all().close)

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        with self._lock:
            if not self._release.alive:
                raise SigedgeError("The model is closed. Load it again.")
            return self._session.run(inputs)

    def close(self) -> None:
        with self._lock:
            self._release()

    def _engine(self, cache: EngineCache, runtime: Any, graph: bytes, spec: Graph) -> Any:
        return cache.engine(runtime, graph, spec.inputs)


class _Buffer:
    """Pinned and device memory for the largest form of one tensor. `array` is its present form."""

    def __init__(self, stream: Stream, shape: tuple[int, ...], dtype: str) -> None:
        self._dtype = np.dtype(dtype)
        self._memory, self.device = stream.allocate(math.prod(shape) * self._dtype.itemsize)
        self.reshape(shape)

    def reshape(self, shape: tuple[int, ...]) -> None:
        self.array: Array = np.ndarray(shape, self._dtype, self._memory)


class _Session:
    """An execution context with its stream and buffers, all of which `cleanup` frees."""

    def __init__(self, gpu: Gpu, spec: Graph, open_engine: Callable[[Any], Any], cleanup: ExitStack) -> None:
        self._spec = spec
        self._require = gpu.tensorrt.require
        self._runtime = gpu.tensorrt.start(gpu.tensorrt.api.Runtime)
        self._engine = open_engine(self._runtime)
        self._context = self._require(self._engine.create_execution_context(), "create a context")
        self._stream = Stream(gpu.cuda, cleanup)
        self._captured: Any = None
        self._can_capture = True
        self._shapes: Shapes = ()
        self._runs_of_shapes = 0
        self._buffers: dict[str, _Buffer] = {}
        self._allocate()
        cleanup.callback(self._release_engine)

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        shapes = tuple(inputs[one.name].shape for one in self._spec.inputs)
        if shapes != self._shapes:
            self._set_shapes(shapes)
        for one in self._spec.inputs:
            np.copyto(self._buffers[one.name].array, inputs[one.name])
        if self._runs_of_shapes == _RUNS_BEFORE_CAPTURE and self._can_capture:
            self._capture()
        self._runs_of_shapes += 1
        try:
            if self._captured is None:
                self._enqueue()
            else:
                self._stream.replay(self._captured)
        finally:  # even after a failure, a queued copy may still be using the buffers
            self._stream.wait()
        return [self._buffers[name].array.copy() for name in self._spec.outputs]

    def _allocate(self) -> None:
        self._set_shapes(tuple(one.largest for one in self._spec.inputs))
        for name in (*(one.name for one in self._spec.inputs), *self._spec.outputs):
            dtype = _DTYPES[self._engine.get_tensor_dtype(name).name]
            buffer = self._buffers[name] = _Buffer(self._stream, self._shape_of(name), dtype)
            self._require(self._context.set_tensor_address(name, buffer.device), f"bind {name}")

    def _set_shapes(self, shapes: Shapes) -> None:
        self._discard_capture()  # it holds the context's state, which is about to change
        self._shapes, self._runs_of_shapes = (), 0
        for one, shape in zip(self._spec.inputs, shapes, strict=True):
            check_shape(one, shape)
            self._require(
                self._context.set_input_shape(one.name, shape), f"give {one.name} the shape {shape}"
            )
        for name, buffer in self._buffers.items():
            buffer.reshape(self._shape_of(name))
        self._shapes = shapes

    def _shape_of(self, name: str) -> tuple[int, ...]:
        shape = self._context.get_tensor_shape(name)
        # Inputs that contradict each other give a rank of -1, which the built-in len() refuses.
        self._require(shape.__len__() >= 0 and min(shape, default=0) >= 0, f"work out the shape of {name}")
        return tuple(shape)

    def _enqueue(self) -> None:
        for one in self._spec.inputs:
            self._stream.upload(self._buffers[one.name].array, self._buffers[one.name].device)
        self._require(self._context.execute_async_v3(int(self._stream.handle)), "run the engine")
        for name in self._spec.outputs:
            self._stream.download(self._buffers[name].array, self._buffers[name].device)

    def _capture(self) -> None:
        try:
            self._captured = self._stream.capture(self._enqueue)
        except SigedgeError as error:
            self._can_capture = False
            _log.warning("This engine cannot be replayed as a CUDA graph, so each call enqueues it.")
            _log.debug("The capture failed: %s", error)

    def _discard_capture(self) -> None:
        captured, self._captured = self._captured, None
        if captured is not None:
            self._stream.discard(captured)

    def _release_engine(self) -> None:
        self._discard_capture()
        del self._context, self._engine, self._runtime  # each before the one that made it

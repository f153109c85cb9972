"""The few CUDA runtime calls that an engine needs, each with its return code checked."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError


class Cuda:
    """Wraps `cuda.bindings.runtime`, whose functions return a code followed by their results."""

    def __init__(self, api: Any) -> None:
        self.api = api

    def call(self, function: str, *arguments: object) -> Any:
        try:
            code, *results = getattr(self.api, function)(*arguments)
        except RuntimeError as error:  # the bindings found no library to call
            raise SigedgeError(f"CUDA's {function} failed ({error}). Install the GPU's driver.") from error
        if code != self.api.cudaError_t.cudaSuccess:
            self.api.cudaGetLastError()  # or the next user of CUDA would be handed this error
            raise SigedgeError(
                f"CUDA's {function} failed with {code.name}. Check the driver, the free memory, and that "
                "this user is in the groups video and render."
            )
        return results[0] if results else None

    def device_name(self) -> str:
        """Tells apart the GPUs that cannot share an engine: every Orin calls itself just "Orin"."""
        device = self.call("cudaGetDeviceProperties", 0)
        name = device.name.partition(b"\0")[0].decode()
        return f"{name} (SM {device.major}.{device.minor}, {device.multiProcessorCount} multiprocessors)"


class Stream:
    """A stream of work on the GPU. `cleanup` frees it and everything that is allocated through it."""

    def __init__(self, cuda: Cuda, cleanup: ExitStack) -> None:
        self._call, self._api, self._cleanup = cuda.call, cuda.api, cleanup
        self.handle = self._call("cudaStreamCreateWithFlags", self._api.cudaStreamNonBlocking)
        cleanup.callback(self._call, "cudaStreamDestroy", self.handle)

    def allocate(self, size_bytes: int) -> tuple[Array, int]:
        """Pinned host memory as an array of bytes, and the address of as much device memory."""
        size_bytes = max(size_bytes, 1)  # TensorRT wants an address for an empty tensor too
        host = self._call("cudaHostAlloc", size_bytes, self._api.cudaHostAllocDefault)
        self._cleanup.callback(self._call, "cudaFreeHost", host)
        device = self._call("cudaMalloc", size_bytes)
        self._cleanup.callback(self._call, "cudaFree", device)
        return np.ctypeslib.as_array((ctypes.c_uint8 * size_bytes).from_address(int(host))), int(device)

    def upload(self, host: Array, device: int) -> None:
        kind = self._api.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._call("cudaMemcpyAsync", device, host.ctypes.data, host.nbytes, kind, self.handle)

    def download(self, host: Array, device: int) -> None:
        kind = self._api.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._call("cudaMemcpyAsync", host.ctypes.data, device, host.nbytes, kind, self.handle)

    def wait(self) -> None:
        self._call("cudaStreamSynchronize", self.handle)

    def capture(self, enqueue: Callable[[], None]) -> Any:
        """Record, without running it, what `enqueue` puts on the stream. Give the result to `discard`."""
        # In the global mode, an allocation by another pipeline's thread would break the capture.
        mode = self._api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self._call("cudaStreamBeginCapture", self.handle, mode)
        with ExitStack() as temporary:
            try:
                enqueue()
            finally:  # a stream that is left capturing runs nothing
                graph = self._call("cudaStreamEndCapture", self.handle)
                temporary.callback(self._call, "cudaGraphDestroy", graph)
            return self._call("cudaGraphInstantiate", graph, 0)

    def replay(self, captured: Any) -> None:
        self._call("cudaGraphLaunch", captured, self.handle)

    def discard(self, captured: Any) -> None:
        self._call("cudaGraphExecDestroy", captured)

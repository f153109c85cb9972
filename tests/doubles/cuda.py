"""A stand-in for `cuda.bindings.runtime`, on which work happens only when a stream is waited for."""

# ruff: noqa: N802, N815 - the names are NVIDIA's

import ctypes
import itertools
from collections import Counter
from types import SimpleNamespace

from cuda.bindings import runtime as real

SUCCESS = real.cudaError_t.cudaSuccess


def really(function, *arguments):
    """Without a driver, the real functions check their arguments, and then fail. Those of 12.6 raise."""
    try:
        return function(*arguments)
    except RuntimeError as error:
        assert "libcuda" in str(error) or "cuInit" in str(error)
        return None


REAL_CALLS_ARE_HARMLESS = (really(real.cudaGetDeviceCount) or [None])[0] != SUCCESS


class FakeCuda:
    def __init__(self):
        self.name = b"Orin"
        self.calls = Counter()
        self.failing = {}  # function: the number of the call that fails
        self.memory = {}  # address: (kind, buffer)
        self.queues = {}
        self.captures = {}
        self.graphs = {}
        self._handles = itertools.count(1)

    def leaks(self):
        return [*self.memory, *self.queues, *self.graphs]

    def __getattr__(self, name):
        found = getattr(real, name)
        if isinstance(found, type | int):
            return found
        imitation = object.__getattribute__(self, f"_{name}")

        def call(*arguments):
            self.calls[name] += 1
            results = really(found, *arguments) if REAL_CALLS_ARE_HARMLESS else None
            if self.failing.get(name) == self.calls[name]:
                return (real.cudaError_t.cudaErrorMemoryAllocation, None)
            if name == "cudaStreamQuery" and int(arguments[0]) in self.captures:
                return (real.cudaError_t.cudaErrorStreamCaptureUnsupported,)
            result = imitation(*arguments)
            returned = (SUCCESS,) if result is None else (SUCCESS, result)
            assert results is None or len(returned) == len(results), name
            return returned

        return call

    def enqueue(self, stream, work):
        self.captures.get(int(stream), self.queues[int(stream)]).append(work)

    def view(self, address, size, kind="device"):
        found, buffer = self.memory[address]
        assert found == kind and size <= len(buffer)
        return memoryview(buffer).cast("B")[:size]

    def _allocate(self, kind, size):
        buffer = ctypes.create_string_buffer(size)
        self.memory[ctypes.addressof(buffer)] = kind, buffer
        return ctypes.addressof(buffer)

    def _free(self, kind, address):
        assert not any(self.queues.values()), "freed while work is queued"
        assert self.memory.pop(address)[0] == kind

    def _cudaGetLastError(self):
        pass

    def _cudaStreamQuery(self, stream):
        pass

    def _cudaGetDeviceProperties(self, device):
        assert all(hasattr(real.cudaDeviceProp, name) for name in ("major", "minor", "multiProcessorCount"))
        return SimpleNamespace(name=self.name, major=8, minor=7, multiProcessorCount=8)

    def _cudaHostAlloc(self, size, flags):
        return self._allocate("pinned", size)

    def _cudaMalloc(self, size):
        return self._allocate("device", size)

    def _cudaFreeHost(self, address):
        self._free("pinned", address)

    def _cudaFree(self, address):
        self._free("device", address)

    def _cudaStreamCreateWithFlags(self, flags):
        handle = next(self._handles)
        self.queues[handle] = []
        return real.cudaStream_t(handle)

    def _cudaStreamDestroy(self, stream):
        assert not self.queues.pop(int(stream))

    def _cudaStreamSynchronize(self, stream):
        assert int(stream) not in self.captures, "waited for a capturing stream"
        while self.queues[int(stream)]:
            self.queues[int(stream)].pop(0)()

    def _cudaMemcpyAsync(self, target, source, size, kind, stream):
        places = kind.name.removeprefix("cudaMemcpy").lower().replace("host", "pinned")
        source_kind, target_kind = places.split("to")

        def copy():
            self.view(target, size, target_kind)[:] = self.view(source, size, source_kind)

        self.enqueue(stream, copy)

    def _cudaStreamBeginCapture(self, stream, mode):
        self.captures[int(stream)] = []

    def _cudaStreamEndCapture(self, stream):
        return real.cudaGraph_t(self._keep(self.captures.pop(int(stream))))

    def _cudaGraphInstantiate(self, graph, flags):
        return real.cudaGraphExec_t(self._keep(self.graphs[int(graph)]))

    def _cudaGraphLaunch(self, graph, stream):
        self.queues[int(stream)] += self.graphs[int(graph)]

    def _cudaGraphDestroy(self, graph):
        del self.graphs[int(graph)]

    _cudaGraphExecDestroy = _cudaGraphDestroy

    def _keep(self, work):
        handle = next(self._handles)
        self.graphs[handle] = work
        return handle

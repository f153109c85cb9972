"""A stand-in for `tensorrt` that computes with ONNX Runtime.

Its enums, and the name and arguments of every call, are those of the real bindings of its version, which
scripts/tensorrt_signatures.py recorded. It also asserts the rules that NVIDIA's documentation gives.
"""

import enum
import functools
import inspect
import json
import weakref
from pathlib import Path

import numpy as np
import onnx

from sigedge.board.backends.cpu import CpuBackend
from sigedge.export.precision.half import rounding_stand_in

REAL_API = json.loads(Path(__file__).with_name("tensorrt_api.json").read_text())
_TYPE_NAMES = {"buffer": "bytes", "Buffer": "bytes", "SupportsInt": "int", "Dims": "tuple"}


class FakeTensorRt:
    def __init__(self, version, cuda):
        self.__version__, self.cuda = version, cuda
        self.builds = []  # the timing cache that each build started from
        self.failing = set()  # methods that report a failure
        self.can_capture = True
        self.distort = lambda graph, outputs: outputs
        self.contexts = weakref.WeakSet()
        enums = {
            name: enum.IntEnum(name.split(".")[-1], one) for name, one in REAL_API[version]["enums"].items()
        }
        vars(self).update(enums)
        for one in (Builder, OnnxParser, Runtime):
            setattr(self, one.__name__, functools.partial(one, self))
        self.ILogger = type("ILogger", (), {"Severity": enums["ILogger.Severity"]})


def fits(arguments, overload):
    parameters = [one.partition(": ")[2].partition(" = ") for one in overload.split(", ") if one]
    kinds = [kind.split(".")[-1] for kind, _, _ in parameters]
    required = sum(not has_default for _, has_default, _ in parameters)
    return required <= len(arguments) <= len(kinds) and all(
        _TYPE_NAMES.get(kind, kind) in (one.__name__ for one in type(argument).__mro__)
        for argument, kind in zip(arguments, kinds, strict=False)
    )


class Checked:
    """Holds each call of a public method to the real signature, and lets a test make it fail."""

    def __init__(self, api, *arguments):
        self._api = api
        if arguments:
            self._check("__init__", arguments)
        self._arguments = arguments

    def __getattribute__(self, name):
        found = object.__getattribute__(self, name)
        if name.startswith("_") or not inspect.ismethod(found):
            return found

        def call(*arguments):
            self._check(name, arguments)
            if name in self._api.failing:
                return {"bool": False, "int": -1}.get(
                    getattr(found.__annotations__.get("return"), "__name__", "")
                )
            return found(*arguments)

        return call

    def _check(self, name, arguments):
        overloads = REAL_API[self._api.__version__]["parameters"][f"{type(self).__name__}.{name}"]
        assert any(fits(arguments, one) for one in overloads), (name, arguments, overloads)


class INetworkDefinition:
    graph = None


class OnnxParser(Checked):
    num_errors = 1

    def parse(self, model) -> bool:
        self._arguments[0].graph = model
        return True

    def get_error(self, index):
        return "a parser error"


class IOptimizationProfile(Checked):
    def set_shape(self, name, least, usual, most):
        vars(self).setdefault("ranges", {})[name] = least, most


class ITimingCache(Checked):
    def serialize(self):
        return memoryview(self.timings + b"timed;")


class IBuilderConfig(Checked):
    has_tf32 = True

    def clear_flag(self, flag):
        self.has_tf32 &= flag != self._api.BuilderFlag.TF32

    def set_memory_pool_limit(self, pool, size):
        pass

    def add_optimization_profile(self, profile) -> int:
        self.ranges = profile.ranges
        return 0

    def create_timing_cache(self, timings):
        cache = ITimingCache(self._api)
        cache.timings = timings
        return cache

    def set_timing_cache(self, cache, ignore_mismatch) -> bool:
        self.cache = weakref.ref(cache)  # the caller must keep it alive
        return True


class Builder(Checked):
    def create_network(self, flags):
        assert flags == 1 << self._api.NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig(self._api)

    def create_optimization_profile(self):
        return IOptimizationProfile(self._api)

    def build_serialized_network(self, network, config):
        assert not config.has_tf32
        self._api.builds.append(config.cache().timings)
        header = json.dumps([self._api.__version__, self._api.cuda.name.decode(), config.ranges])
        return memoryview(header.encode() + b"\n" + network.graph)


class Runtime(Checked):
    def deserialize_cuda_engine(self, plan):
        header, _, graph = plan.partition(b"\n")
        version, gpu, ranges = json.loads(header)
        assert (version, gpu) == (self._api.__version__, self._api.cuda.name.decode()), "a stale engine"
        engine = ICudaEngine(self._api)
        engine.graph, engine.ranges = onnx.load_from_string(graph), ranges
        engine.backend = CpuBackend(rounding_stand_in(engine.graph), optimise=False)
        return engine


class ICudaEngine(Checked):
    def create_execution_context(self):
        context = IExecutionContext(self._api)
        context.engine, context.shapes, context.addresses = self, {}, {}
        context.changes, context.changes_at_last_run, context.output_shapes = 0, None, None
        self._api.contexts.add(context)
        return context

    def get_tensor_dtype(self, name):
        (tensor,) = (one for one in (*self.graph.graph.input, *self.graph.graph.output) if one.name == name)
        return self._api.DataType[onnx.TensorProto.DataType.Name(tensor.type.tensor_type.elem_type)]


class IExecutionContext(Checked):
    def set_input_shape(self, name, shape) -> bool:
        least, most = self.engine.ranges[name]
        self.shapes[name], self.output_shapes = shape, None
        self.changes += 1
        return bool(np.all(np.less_equal(least, shape) & np.less_equal(shape, most)))

    def get_tensor_shape(self, name):
        if self.output_shapes is None:
            outputs = self._compute({one: np.zeros(shape, np.float32) for one, shape in self.shapes.items()})
            self.output_shapes = {one: values.shape for one, values in outputs.items()}
        return {**self.shapes, **self.output_shapes}[name]

    def set_tensor_address(self, name, address) -> bool:
        self.addresses[name] = address
        self.changes += 1
        return True

    def execute_async_v3(self, stream) -> bool:
        cuda, changes = self._api.cuda, self.changes
        if stream in cuda.captures:
            assert self.changes_at_last_run == changes, "captured without a plain run at these shapes"
            if not self._api.can_capture:
                return False
        self.changes_at_last_run = changes

        def work():
            assert self.changes == changes, "the context changed after this work was queued or captured"
            inputs = {
                name: np.frombuffer(cuda.view(self.addresses[name], 4 * np.prod(shape)), np.float32).reshape(
                    shape
                )
                for name, shape in self.shapes.items()
            }
            for name, values in self._compute(inputs).items():
                cuda.view(self.addresses[name], values.nbytes)[:] = values.tobytes()

        cuda.enqueue(stream, work)
        return True

    def _compute(self, inputs):
        outputs = self._api.distort(self.engine.graph, self.engine.backend.run(inputs))
        return dict(zip((one.name for one in self.engine.graph.graph.output), outputs, strict=True))

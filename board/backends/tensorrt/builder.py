"""From an ONNX graph to a serialised engine."""

from collections.abc import Sequence
from typing import Any

from sigedge.board.backends.tensorrt.library import TensorRt
from sigedge.core.bundle import GraphInput
from sigedge.core.errors import SigedgeError

# By default the builder may take all of the GPU's memory, which on a Jetson is all of the board's.
WORKSPACE_BYTES = 1 << 30
# Part of each cached engine's key: it must change whenever `build_engine` would build another engine.
BUILD_OPTIONS = f"strongly typed, no TF32, workspace {WORKSPACE_BYTES}"


def build_engine(
    tensorrt: TensorRt, graph: bytes, inputs: Sequence[GraphInput], timings: bytes = b""
) -> tuple[bytes, bytes]:
    """The engine for the shape ranges of `inputs`, and the timing cache `timings` with what was learnt."""
    api, require = tensorrt.api, tensorrt.require
    builder = tensorrt.start(api.Builder)
    flags = 1 << int(api.NetworkDefinitionCreationFlag.STRONGLY_TYPED)  # the value differs by version
    network = require(builder.create_network(flags), "create a network")
    parser = api.OnnxParser(network, tensorrt.logger)  # it owns the weights until the build ends
    if not parser.parse(graph):
        reasons = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise SigedgeError(f"TensorRT could not parse the graph ({reasons}). Export the model again.")

    config = require(builder.create_builder_config(), "configure a build")
    config.clear_flag(api.BuilderFlag.TF32)  # or FP32 products would have only 10 bits of mantissa
    config.set_memory_pool_limit(api.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    # Only TensorRT-RTX has this choice. Left to itself, it builds for RTX cards.
    if tensorrt.has_gpu and hasattr(api, "ComputeCapability"):
        config.num_compute_capabilities = 1
        require(config.set_compute_capability(api.ComputeCapability.CURRENT, 0), "build for this GPU")
    profile = builder.create_optimization_profile()
    for one in inputs:
        profile.set_shape(one.name, one.smallest, one.usual, one.largest)
    require(config.add_optimization_profile(profile) >= 0, "accept the ranges of shapes")
    cache = _attach_timings(config, timings) or _attach_timings(config, b"")
    require(cache, "start a timing cache")

    engine = require(builder.build_serialized_network(network, config), "build the engine")
    return bytes(engine), bytes(require(cache.serialize(), "save its timing cache"))


def _attach_timings(config: Any, timings: bytes) -> Any:
    cache = config.create_timing_cache(timings)
    return cache if cache is not None and config.set_timing_cache(cache, False) else None

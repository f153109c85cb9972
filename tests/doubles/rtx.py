"""TensorRT-RTX in place of a Jetson's TensorRT: it parses and builds without a GPU, but runs nothing."""

import functools

import onnx
import pytest

from sigedge.board.backends.tensorrt.builder import build_engine
from sigedge.board.backends.tensorrt.library import TensorRt
from sigedge.export.lint import check_for_tensorrt
from sigedge.export.precision.graphs import for_deployment, measure_ranges
from sigedge.export.precision.half import to_half
from sigedge.export.precision.int8 import quantisable_layers, to_int8

NO_TIMING_CACHE = pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")


@functools.cache
def rtx():
    return TensorRt(pytest.importorskip("tensorrt_rtx"))


def build_every_precision(graph, spec, feed):
    """The most that export can convert, whether or not its gate would keep it. Returns how many it built."""
    folded = for_deployment(onnx.load_from_string(graph))
    layers = quantisable_layers(folded, spec.full_precision_scopes)
    limits = measure_ranges(folded, sorted({one.activation for one in layers}), [feed])
    int8 = to_int8(folded, {one: limits[one.activation] for one in layers}) if layers else None
    models = [one for one in (folded, to_half(folded, spec.full_precision_scopes), int8) if one is not None]
    timings = b""
    for model in models:
        check_for_tensorrt(model, spec)
        engine, timings = build_engine(rtx(), model.SerializeToString(), spec.inputs, timings)
        assert engine
    return len(models)

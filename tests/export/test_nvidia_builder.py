"""NVIDIA's own parser and builder, through our build code. TensorRT-RTX builds without a GPU."""

import numpy as np
import onnx
import pytest
from doubles.rtx import NO_TIMING_CACHE, build_every_precision, rtx
from doubles.toy import INPUT, parse

from sigedge.board.backends.tensorrt.builder import build_engine
from sigedge.board.backends.tensorrt.library import find_gpu
from sigedge.board.loading import find_bundle
from sigedge.board.tasks import builtin_paths
from sigedge.core.bundle import Graph
from sigedge.core.errors import SigedgeError
from sigedge.export.deploy import export
from sigedge.export.precision.graphs import for_deployment
from sigedge.export.precision.int8 import quantisable_layers
from sigedge.export.selftest import selftest

pytestmark = NO_TIMING_CACHE


@pytest.mark.parametrize("name", builtin_paths())
def test_every_built_in_builds(name):
    bundle = find_bundle(name)
    for graph, spec in bundle.manifest.graphs.items():
        assert build_every_precision(bundle.graph(graph), spec, bundle.reference(graph)[0])


def test_each_kind_of_layer_builds(rng):
    shapes = {"w": (4, 1, 3), "b": (4,), "up": (4, 4, 2), "m": (4, 4), "in": (1, 16, 4), "g": (2, 4)}
    body = """
        a = Conv<pads=[1, 1]>(x, w, b) n = InstanceNormalization(a, b, b)
        u = ConvTranspose<strides=[2]>(n, up) e = Elu(u) r = Resize(e, , scales)
        t = Transpose<perm=[2, 0, 1]>(r) p = MatMul(t, m) all, last = LSTM<hidden_size=4>(p, in, in)
        f = Flatten<axis=2>(last) y = Gemm<transB=1>(f, g)
    """
    weights = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    model = parse(body, weights | {"scales": np.float32([1, 1, 2])}, "(float[N, 1, T] x) => (float[N, 2] y)")
    feed = {"x": rng.normal(size=INPUT.usual).astype(np.float32)}
    assert build_every_precision(model.SerializeToString(), Graph(inputs=(INPUT,), outputs=("y",)), feed) == 3


def test_a_transposed_convolution_of_odd_channels_stays_in_float():
    graph = for_deployment(onnx.load_from_string(find_bundle("digits").graph("estimate")))
    weights = {one.name: tuple(one.dims[:2]) for one in graph.graph.initializer}
    channels = {
        node.name: weights.get(node.input[1]) for node in graph.graph.node if node.op_type == "ConvTranspose"
    }
    in_int8 = {layer.name for layer in quantisable_layers(graph, ())}
    assert (25, 1) in channels.values()
    assert (25, 1) not in [channels[name] for name in in_int8 & channels.keys()]


def test_a_refusal_carries_nvidias_reason():
    with pytest.raises(SigedgeError, match=r"could not parse.*DFT"):
        build_engine(rtx(), parse("y = DFT(x)").SerializeToString(), [INPUT])
    fixed = parse("y = Relu(x)", signature="(float[N, 2, T] x) => (float[N, 2, T] y)")
    with pytest.raises(SigedgeError, match=r"could not build the engine \(.*profile"):
        build_engine(rtx(), fixed.SerializeToString(), [INPUT], b"not a timing cache")


@pytest.mark.gpu
@pytest.mark.parametrize("name", builtin_paths())
def test_every_built_in_passes_its_self_test_on_a_real_gpu(name, tmp_path):
    try:
        find_gpu()
    except SigedgeError as error:
        pytest.skip(str(error))
    export(name, tmp_path)
    report = selftest(tmp_path, seconds=0.1)
    assert {one.status for one in report.results} == {"passed"}, report.problems

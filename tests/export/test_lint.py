import re

import numpy as np
import pytest
from doubles.toy import INPUT, parse

from sigedge.core.bundle import Graph
from sigedge.core.errors import SigedgeError
from sigedge.export.lint import check_for_tensorrt

SPEC = Graph(inputs=(INPUT,), outputs=("y",))
WEIGHTS = {
    "one": np.array(1, np.float32),
    "nought": np.array(0, np.float32),
    "ones": np.ones(2, np.float32),
    "zero": np.array(0, np.int8),
    "zeros": np.zeros(2, np.int8),
    "shifted": np.array(3, np.int8),
    "unsigned": np.array(0, np.uint8),
    "w": np.ones((1, 2, 1), np.float32),
    "bias": np.ones(1, np.int32),
    "scales": np.ones(3, np.float32),
    "gates": np.ones((1, 4, 1), np.float32),
}


def through_int8(source, result, scale, zero, axis=1):
    return (
        f"q = QuantizeLinear<axis={axis}>({source}, {scale}, {zero}) "
        f"{result} = DequantizeLinear<axis={axis}>(q, {scale}, {zero}) "
    )


def lint(body, spec=SPEC, **options):
    weights = {name: one for name, one in WEIGHTS.items() if name in re.findall(r"\w+", body)}
    check_for_tensorrt(parse(body, weights, **options), spec)


def test_a_sound_graph_passes():
    lint(through_int8("x", "y", "one", "zero"))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("f = DFT(x) y = ReduceMax<axes=[2]>(f)", "DFT /f is not supported"),
        ("n = NonZero(x) y = Identity(x)", "NonZero /n is not supported"),
        ("d = Cast<to=11>(x) y = Cast<to=1>(d)", "d has the type DOUBLE"),
        ("h = Cast<to=10>(x) y = Add(h, x)", "not valid ONNX"),
        ('y = Resize<mode="cubic">(x, , scales)', "mode=b'cubic'"),
        ("all, y = LSTM<hidden_size=1, layout=1>(x, gates, gates)", "layout=1"),
        ("y, where = MaxPool<kernel_shape=[1]>(x)", "indices"),
        ("axis = Size(x) y = CumSum(x, axis)", "needs axis to be a constant"),
        (through_int8("x", "y", "one", "shifted"), "zero point"),
        (through_int8("x", "y", "one", "unsigned"), "zero point"),
        (through_int8("x", "y", "nought", "zero"), "scales above zero"),
        (through_int8("x", "y", "ones", "zeros", axis=2), "activation several scales"),
        ("b = DequantizeLinear(bias, one) y = Add(x, b)", "biases must stay in float"),
        (through_int8("w", "v", "ones", "zeros") + "c = ConvTranspose(x, v) y = Conv(c, w)", "axis 0"),
    ],
)
def test_what_tensorrt_refuses_is_named(body, reason):
    with pytest.raises(SigedgeError, match=reason):
        lint(body)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"opset": 21}, "opset ai.onnx 21"),
        ({"signature": "(float[1, 1, T] x) => (float[1, 1, T] y)"}, "fixed in the graph"),
        ({"signature": "(float[N, T] x) => (float[N, T] y)"}, "another rank"),
        ({"spec": Graph(inputs=(INPUT,), outputs=("z",))}, "not those of the manifest"),
    ],
)
def test_opsets_and_shapes_are_checked(options, reason):
    with pytest.raises(SigedgeError, match=reason):
        lint("y = Relu(x)", **options)

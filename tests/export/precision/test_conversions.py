import numpy as np
import onnx
import pytest
from doubles.toy import parse, toy_graph
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from sigedge.board.backends.cpu import CpuBackend
from sigedge.core.errors import SigedgeError
from sigedge.export.precision.graphs import constants, element_types, for_deployment
from sigedge.export.precision.half import check_range, rounding_stand_in, to_half
from sigedge.export.precision.int8 import check_coverage, quantisable_layers, to_int8


def run(model, x):
    graph = model if isinstance(model, bytes) else model.SerializeToString()
    return CpuBackend(graph, optimise=False).run({"x": np.float32(x)})[0]


def test_folding_keeps_results_and_the_names_of_weights(rng):
    body = "twin = Identity(w) k = Constant<value=float{2}>() v = Mul(twin, k) y = Conv(x, v)"
    model = parse(body, {"w": np.float32([[[3]]])})
    folded, x = for_deployment(model), rng.normal(size=(1, 1, 4))
    dims = folded.graph.input[0].type.tensor_type.shape.dim
    assert [dim.WhichOneof("value") for dim in dims] == [None, "dim_value", None]
    assert [node.op_type for node in folded.graph.node] == ["Conv"]
    assert {name: one.item() for name, one in constants(folded.graph).items()} == {"w": 3, "twin": 3, "v": 6}
    np.testing.assert_allclose(run(folded, x), 6 * x, rtol=1e-6)


@pytest.mark.parametrize(("node", "alpha"), [("Elu", 1), ("Elu<alpha=0.5>", 0.5)])
def test_elu_keeps_its_values(node, alpha):
    x = np.linspace(-3, 3, 13)[None, None]
    expected = np.where(x > 0, x, alpha * np.expm1(x))
    np.testing.assert_allclose(run(for_deployment(parse(f"y = {node}(x)")), x), expected, atol=1e-6)


def test_fp16_leaves_the_scopes_in_fp32():
    half = to_half(toy_graph(), ("/signal/",))
    onnx.checker.check_model(half, full_check=True)
    types = element_types(half)
    found = {node.name: types[node.input[0]] for node in half.graph.node if node.op_type in ("Conv", "Add")}
    assert {name for name, kind in found.items() if kind == TensorProto.FLOAT} == {
        "/signal/Conv",
        "/signal/Add",
    }
    assert sum(node.op_type == "Cast" for node in half.graph.node) == 2
    assert to_half(toy_graph(), ("",)) is None


def test_fp16_leaves_sizes_and_long_sums_in_fp32():
    body = """
        size = Size(x) count = Cast<to=1>(size) twice = Add(count, count)
        wide = Resize(x, , scales) total = ReduceSum(wide) mean = Div(total, twice)
        y = Identity(mean)
    """
    model = parse(body, {"scales": np.float32([1, 1, 2])}, "(float[1, 1, T] x) => (float[1, 1, 1] y)")
    half = to_half(model, ("/mean",))
    onnx.checker.check_model(half, full_check=True)
    assert run(rounding_stand_in(half), np.full((1, 1, 70_000), 3)) == 3


def test_the_stand_in_rounds_as_the_reference_implementation_does(rng):
    half = to_half(parse("a = Mul(x, x) b = Add(a, x) c = Sub(b, a) y = Div(c, x)"), ())
    x = np.float32(10 ** rng.uniform(-4, 3, size=(1, 1, 500)))
    with np.errstate(all="ignore"):
        (expected,) = ReferenceEvaluator(half).run(None, {"x": x})
    assert np.isnan(expected).any() and np.nanmax(np.abs(expected - 1)) > 0.01
    np.testing.assert_array_equal(run(rounding_stand_in(half), x), expected)


@pytest.mark.parametrize(
    ("body", "k", "amplitude", "reason"),
    [
        ("a = Mul(x, x) b = Sigmoid(a) y = Mul(b, k)", 1, 300, r"a reaches 9e\+04"),
        ("y = Div(x, k)", 1e6, 1, r"k reaches 1e\+06"),
        ("a = Abs(x) b = Add(a, k) y = Div(x, b)", 1e-12, 1, "Silence gives NaN"),
    ],
)
def test_what_fp16_cannot_hold_is_refused(body, k, amplitude, reason):
    model = parse(body, {"k": np.array(k, np.float32)})
    with pytest.raises(SigedgeError, match=reason):
        check_range(model, to_half(model, ()), [{"x": np.full((1, 1, 4), amplitude, np.float32)}])


def test_int8_is_symmetric_with_a_scale_per_channel_and_a_float_bias(rng):
    weights = np.float32(rng.normal(size=(3, 1, 1)) * [[[1]], [[1e-3]], [[0]]])  # the last channel is dead
    bias = np.float32([1e-4, 2e-4, 3e-4])
    model = parse("y = Conv(x, w, b)", {"w": weights, "b": bias}, "(float[1, 1, T] x) => (float[1, 3, T] y)")
    x = rng.uniform(0, 3, size=(1, 1, 50))
    (layer,) = quantisable_layers(model, ())
    expected = weights[:, 0] * np.clip(np.round(x * 127 / 2), -128, 127) * 2 / 127 + bias[:, None]
    np.testing.assert_allclose(run(to_int8(model, {layer: 2.0}), x), expected, rtol=1e-5)


def test_a_range_must_cover_all_but_outliers():
    model = parse("y = Conv(x, w)", {"w": np.float32([[[1]]])})
    quantised = to_int8(model, dict.fromkeys(quantisable_layers(model, ()), 1.0))
    check_coverage(quantised, [{"x": np.float32([[[1] * 99 + [500]]])}])
    with pytest.raises(SigedgeError, match="10% of x"):
        check_coverage(quantised, [{"x": np.float32([[[1] * 90 + [-3] * 10]])}])

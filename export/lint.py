"""What TensorRT 10.3, the oldest that is supported, refuses in a graph or gets wrong."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from sigedge.core.arrays import Array
from sigedge.core.bundle import Graph
from sigedge.core.errors import SigedgeError
from sigedge.export.precision.graphs import attribute, constants, element_types, subgraphs

_OPSETS = range(9, 21)
_MAX_RANK = 8
_MAX_ELEMENTS = 2**31 - 1
_TYPES = ("FLOAT", "FLOAT16", "INT8", "INT32", "INT64", "BOOL")

# From NVIDIA's support matrix. Left out are the random operators, whose output cannot be checked, and those
# whose output's size depends on the data, for which no buffer can be allocated beforehand.
_OPERATOR_NAMES = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast Ceil Celu
    Clip Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DepthToSpace DequantizeLinear Div
    Dropout Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor Gather GatherElements GatherND Gemm
    GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization GRU
    HardSigmoid HardSwish Identity If InstanceNormalization IsNaN LayerNormalization LeakyRelu Less
    LessOrEqual Log LogSoftmax Loop LpNormalization LpPool LRN LSTM MatMul Max MaxPool Mean
    MeanVarianceNormalization Min Mod Mul Neg Not OneHot Or Pad Pow PRelu QuantizeLinear Range Reciprocal
    ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare Relu Reshape Resize ReverseSequence RNN RoiAlign Round Scan ScatterElements ScatterND Selu
    Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze
    Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where Xor
"""
_OPERATORS = frozenset(_OPERATOR_NAMES.split())
# The values that an attribute may have, its default first.
_ATTRIBUTES: dict[str, dict[str, tuple[object, ...]]] = {
    "GRU": {"layout": (0,)},
    "LSTM": {"layout": (0,), "input_forget": (0,)},
    "RNN": {"layout": (0,)},
    "Resize": {
        "mode": (b"nearest", b"linear"),
        "coordinate_transformation_mode": (
            b"half_pixel",
            b"pytorch_half_pixel",
            b"asymmetric",
            b"align_corners",
        ),
    },
    "ScatterElements": {"reduction": (b"none",)},
    "ScatterND": {"reduction": (b"none",)},
}
_CONSTANT_INPUTS = {
    "CumSum": (1,),
    "DequantizeLinear": (1, 2),
    "InstanceNormalization": (1, 2),
    "OneHot": (1,),
    "QuantizeLinear": (1, 2),
    "ReduceSum": (1,),
    "Slice": (3,),
    "Squeeze": (1,),
    "Unsqueeze": (1,),
}


def check_for_tensorrt(model: ModelProto, spec: Graph) -> None:
    """Raise, with every reason, unless TensorRT 10.3 takes `model` at the shapes of `spec`."""
    faults = [*_model_faults(model), *_shape_faults(model.graph, spec), *_graph_faults(model.graph, {})]
    if faults:
        raise SigedgeError(
            f"TensorRT 10.3 would refuse the graph: {'; '.join(dict.fromkeys(faults))}. "
            "Change the network, or export for the CPU."
        )


def _model_faults(model: ModelProto) -> Iterator[str]:
    for opset in model.opset_import:
        if opset.domain or opset.version not in _OPSETS:
            yield f"opset {opset.domain or 'ai.onnx'} {opset.version} is not one of ai.onnx 9 to 20"
    try:
        onnx.checker.check_model(model, full_check=True)  # strong typing forgives no mixed types
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        yield f"it is not valid ONNX ({str(error).strip()})"
        return
    for name, kind in element_types(model).items():
        if kind and TensorProto.DataType.Name(kind) not in _TYPES:
            yield f"{name} has the type {TensorProto.DataType.Name(kind)}"


def _shape_faults(graph: GraphProto, spec: Graph) -> Iterator[str]:
    names = [one.name for one in graph.input], [one.name for one in graph.output]
    if names != ([one.name for one in spec.inputs], [*spec.outputs]):
        yield "its inputs and outputs are not those of the manifest"
        return
    for tensor, declared in zip(graph.input, spec.inputs, strict=True):
        dims = tensor.type.tensor_type.shape.dim
        shapes = declared.smallest, declared.usual, declared.largest
        if any(len(shape) != len(dims) for shape in shapes):
            yield f"{tensor.name} has another rank than in the manifest"
        elif len(dims) > _MAX_RANK or math.prod(declared.largest) > _MAX_ELEMENTS:
            yield f"{tensor.name} has over {_MAX_RANK} axes or {_MAX_ELEMENTS} elements"
        for dim, sizes in zip(dims, zip(*shapes, strict=False), strict=False):
            if [*sizes] != sorted(sizes) or (dim.HasField("dim_value") and {*sizes} != {dim.dim_value}):
                yield f"the sizes {sizes} of an axis of {tensor.name} are out of order or fixed in the graph"


def _graph_faults(graph: GraphProto, outer: Mapping[str, Array]) -> Iterator[str]:
    literals = [node for node in graph.node if node.op_type == "Constant" and node.attribute[0].HasField("t")]
    fixed = {**outer, **constants(graph)}
    fixed |= {node.output[0]: numpy_helper.to_array(node.attribute[0].t) for node in literals}
    producers = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        for fault in (*_node_faults(node, fixed), *_quantisation_faults(node, fixed, producers)):
            yield f"{node.op_type} {node.name or node.output[0]} {fault}"
        for inner in subgraphs(node):
            yield from _graph_faults(inner, fixed)


def _node_faults(node: NodeProto, fixed: Mapping[str, Array]) -> Iterator[str]:
    if node.domain or node.op_type not in _OPERATORS:
        yield "is not supported"
    for name, allowed in _ATTRIBUTES.get(node.op_type, {}).items():
        if (value := attribute(node, name, allowed[0])) not in allowed:
            yield f"has {name}={value!r}"
    for index, name in enumerate(node.input):
        if name and index in _CONSTANT_INPUTS.get(node.op_type, ()) and name not in fixed:
            yield f"needs {name} to be a constant"
    if node.op_type == "MaxPool" and (
        any(node.output[1:]) or np.any(attribute(node, "dilations", 1) != np.array(1))
    ):
        yield "has indices or dilations"
    if node.op_type == "Loop" and not node.input[1]:
        yield "lacks its condition"


def _quantisation_faults(
    node: NodeProto, fixed: Mapping[str, Array], producers: Mapping[str, NodeProto]
) -> Iterator[str]:
    if node.op_type in ("QuantizeLinear", "DequantizeLinear") and all(n in fixed for n in node.input[1:]):
        scale, *zero = (fixed[name] for name in node.input[1:])
        if not zero or zero[0].dtype != np.int8 or zero[0].any():
            yield "needs a zero point of signed INT8 that is 0, and biases must stay in float"
        if not np.all((scale > 0) & np.isfinite(scale)):
            yield "needs finite scales above zero"
        if scale.size > 1 and node.op_type == "QuantizeLinear" and node.input[0] not in fixed:
            yield "gives an activation several scales"
    if node.op_type in ("Conv", "ConvTranspose") and node.input[1] in producers:
        source = producers[node.input[1]]
        per_channel = source.op_type == "DequantizeLinear" and np.size(fixed.get(source.input[1], 1)) > 1
        if per_channel and (node.op_type == "ConvTranspose" or attribute(source, "axis", 1) != 0):
            yield "may have scales per channel only along axis 0 of a Conv's weights"

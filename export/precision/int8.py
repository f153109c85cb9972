"""INT8 graphs in the form that TensorRT takes: symmetric Q/DQ pairs, with biases left in float."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.export.precision.graphs import (
    Feed,
    attribute,
    constants,
    convertible_nodes,
    rebuilt,
    rewired,
    tapped,
)

_LARGEST_CODE = 127
_SMALLEST_LIMIT = 1e-8  # a dead channel's limit is zero, and TensorRT refuses a scale of zero
_MOST_CLIPPED = 0.05  # the share of an activation that may lie beyond twice its limit


@dataclass(frozen=True)
class Layer:
    """A node that multiplies an activation by stored weights."""

    name: str
    activation: str
    output: str
    channel_axis: int | None  # of the weights; None gives them a single scale


def quantisable_layers(model: ModelProto, full_precision_scopes: tuple[str, ...]) -> list[Layer]:
    shapes = {one.name: one.dims for one in model.graph.initializer}
    layers = []
    for node in convertible_nodes(model, full_precision_scopes):
        channel_axes = {
            "Conv": 0,
            "ConvTranspose": None,  # TensorRT's releases disagree on its axis
            "Gemm": 0 if attribute(node, "transB", 0) else 1,
            "MatMul": 1,
        }
        if node.op_type not in channel_axes or node.input[1] not in shapes:
            continue
        shape = shapes[node.input[1]]
        # A Jetson's TensorRT has found no INT8 kernel for others, such as 25 inputs and one output.
        if node.op_type == "ConvTranspose" and (shape[0] % 4 or shape[1] % 4):
            continue
        if node.op_type != "MatMul" or len(shape) == 2:
            name = node.name or node.output[0]
            layers.append(Layer(name, node.input[0], node.output[0], channel_axes[node.op_type]))
    return layers


def to_int8(model: ModelProto, limits: Mapping[Layer, float]) -> ModelProto:
    """`model` with each layer of `limits` in INT8, its activation clipped to that limit.

    Each layer gets pairs of its own, so that other readers of its activation keep their precision.
    """
    layers = {layer.output: layer for layer in limits}
    stored = constants(model.graph)
    nodes: list[NodeProto] = []
    added: list[TensorProto] = []

    def through_int8(tensor: str, result: str, limit: Array, axis: int | None) -> str:
        scale = (np.maximum(limit, _SMALLEST_LIMIT) / _LARGEST_CODE).astype(np.float32)
        added.append(numpy_helper.from_array(np.asarray(scale), f"{result}/scale"))
        added.append(numpy_helper.from_array(np.zeros(scale.shape, np.int8), f"{result}/zero"))
        for operator, source, target in (
            ("QuantizeLinear", tensor, f"{result}/int8"),
            ("DequantizeLinear", f"{result}/int8", result),
        ):
            inputs = [source, f"{result}/scale", f"{result}/zero"]
            nodes.append(onnx.helper.make_node(operator, inputs, [target], f"{result}/{operator}", axis=axis))
        return result

    for node in model.graph.node:
        if (layer := layers.get(node.output[0])) is None:
            nodes.append(node)
            continue
        weights = np.abs(stored[node.input[1]])
        axis = layer.channel_axis
        if axis is not None and weights.shape[axis] == 1:
            axis = None
        peaks = weights.max(axis=tuple(one for one in range(weights.ndim) if one != axis))
        inputs = [
            through_int8(node.input[0], f"{layer.output}/activation", np.asarray(limits[layer]), None),
            through_int8(node.input[1], f"{layer.output}/weights", peaks, axis),
            *node.input[2:],
        ]
        nodes.append(rewired(node, inputs, node.output))
    return rebuilt(model, nodes, added)


def check_coverage(quantised: ModelProto, feeds: Sequence[Feed]) -> None:
    """Raise if the limits are far too narrow for `feeds`.

    Scores alone would pass a calibration that silences the layers that matter least on these data.
    """
    stored = constants(quantised.graph)
    limits = {
        node.input[0]: _LARGEST_CODE * stored[node.input[1]]
        for node in quantised.graph.node
        if node.op_type == "QuantizeLinear" and node.input[0] not in stored
    }
    backend = tapped(quantised, limits)
    clipped, counted = np.zeros((2, len(limits)))
    for activations in map(backend.run, feeds):
        clipped += [
            np.sum(np.abs(one) > 2 * limit) for one, limit in zip(activations, limits.values(), strict=True)
        ]
        counted += [one.size for one in activations]
    for name, share in zip(limits, clipped / np.maximum(counted, 1), strict=True):
        if share > _MOST_CLIPPED:
            raise SigedgeError(f"On held-out data, {share:.0%} of {name} is over twice its calibrated range.")

"""FP16 graphs, and a stand-in that rounds as a GPU does: ONNX Runtime would compute them in FP32."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from sigedge.board.backends.cpu import CpuBackend
from sigedge.core.errors import SigedgeError
from sigedge.export.precision.graphs import (
    Feed,
    attribute,
    constants,
    convertible_nodes,
    element_types,
    measure_ranges,
    rebuilt,
    rewired,
)

FP16_MAX = float(np.finfo(np.float16).max)
_HALF = "/fp16"
# A long sum can overflow or stall inside the operator, where no check of tensors would see it.
_ACCUMULATING = (
    "Reduce",
    "GlobalAveragePool",
    "InstanceNormalization",
    "LayerNormalization",
    "CumSum",
    "Softmax",
    "LogSoftmax",
)


def to_half(model: ModelProto, full_precision_scopes: tuple[str, ...]) -> ModelProto | None:
    """`model` in FP16 outside the scopes, with FP32 inputs and outputs. None if nothing can change.

    A tensor keeps its name in FP32 and gains a suffix in FP16. Each is cast to the other where it is
    made or first needed, and the casts that nothing reads are dropped.
    """
    floats = {name for name, kind in element_types(model).items() if kind == TensorProto.FLOAT}
    opset = model.opset_import[0].version
    candidates = convertible_nodes(model, full_precision_scopes)
    halved = {node.output[0] for node in candidates if node.output[0] in floats and _can_halve(node, opset)}
    if not halved:
        return None
    stored = constants(model.graph)
    with np.errstate(over="ignore"):  # `check_range` names the culprit
        added = [
            numpy_helper.from_array(stored[n].astype(np.float16), n + _HALF) for n in stored if n in floats
        ]
    nodes, in_half = [], set(stored)
    for node in model.graph.node:
        if node.output[0] not in halved:
            nodes.append(node)
            continue
        # The other float inputs of Resize are sizes.
        read = [name for name in node.input[: 1 if node.op_type == "Resize" else None] if name in floats]
        made = [name for name in node.output if name in floats]
        nodes += [_cast(n, n + _HALF, TensorProto.FLOAT16) for n in dict.fromkeys(read) if n not in in_half]
        nodes.append(rewired(node, _suffixed(node.input, read, _HALF), _suffixed(node.output, made, _HALF)))
        nodes += [_cast(name + _HALF, name, TensorProto.FLOAT) for name in made]
        in_half.update(read, made)
    return rebuilt(model, nodes, added)


def rounding_stand_in(half: ModelProto) -> bytes:
    """An FP32 graph that rounds to FP16 every tensor that `half` holds in it."""
    halves = {name for name, kind in element_types(half).items() if kind == TensorProto.FLOAT16}
    stored = constants(half.graph)
    widened = [numpy_helper.from_array(stored[n].astype(np.float32), n) for n in stored if n in halves]
    nodes = []
    for node in half.graph.node:
        made = [name for name in node.output if name in halves]
        outputs = _suffixed(node.output, made, "/exact")
        if node.op_type == "Cast" and attribute(node, "to", None) == TensorProto.FLOAT16:
            nodes.append(_cast(node.input[0], outputs[0], TensorProto.FLOAT))
        else:
            nodes.append(rewired(node, node.input, outputs))
        for name in made:
            nodes.append(_cast(f"{name}/exact", f"{name}/rounded", TensorProto.FLOAT16))
            nodes.append(_cast(f"{name}/rounded", name, TensorProto.FLOAT))
    return rebuilt(half, nodes, widened).SerializeToString()


def check_range(model: ModelProto, half: ModelProto, feeds: Sequence[Feed]) -> None:
    """Raise if `half` cannot hold what its FP32 original computes for `feeds`, or for silence.

    Scores alone would miss an overflow that a later sigmoid or clip turns back into a number.
    """
    tensors = [name.removesuffix(_HALF) for name in element_types(half) if name.endswith(_HALF)]
    remedy = "Keep that layer in FP32 through the model's full_precision_scopes, or use another precision."
    for name, peak in measure_ranges(model, tensors, feeds).items():
        if not peak <= FP16_MAX:
            raise SigedgeError(f"{name} reaches {peak:.3g}, which overflows FP16's {FP16_MAX:.0f}. {remedy}")
    silence = {name: np.zeros_like(values) for name, values in feeds[0].items()}
    exact, rounded = (
        all(np.isfinite(one).all() for one in CpuBackend(graph, optimise=False).run(silence))
        for graph in (model.SerializeToString(), rounding_stand_in(half))
    )
    if exact and not rounded:
        raise SigedgeError(f"Silence gives NaN or infinity, as when FP16 rounds a divisor to zero. {remedy}")


def _can_halve(node: NodeProto, opset: int) -> bool:
    """Whether FP16 inputs are allowed, and give an FP16 output."""
    if node.op_type.startswith(_ACCUMULATING) or node.op_type in ("If", "Loop", "Scan"):
        return False
    schema = onnx.defs.get_schema(node.op_type, opset)
    output = schema.outputs[0]
    return "tensor(float16)" in output.types and any(one.type_str == output.type_str for one in schema.inputs)


def _suffixed(names: Sequence[str], chosen: Sequence[str], suffix: str) -> list[str]:
    return [name + suffix if name in chosen else name for name in names]


def _cast(source: str, target: str, to: int) -> NodeProto:
    return onnx.helper.make_node("Cast", [source], [target], f"{target}/Cast", to=to)

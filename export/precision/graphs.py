"""Reading and editing ONNX graphs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from sigedge.board.backends.cpu import CpuBackend
from sigedge.calibration.ranges import Method, activation_ranges
from sigedge.core.arrays import Array

# The inputs of one call of a graph.
Feed = Mapping[str, Array]


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [one.g for one in node.attribute if one.HasField("g")]


def attribute(node: NodeProto, name: str, default: object) -> object:
    return next((onnx.helper.get_attribute_value(one) for one in node.attribute if one.name == name), default)


def constants(graph: GraphProto) -> dict[str, Array]:
    return {one.name: numpy_helper.to_array(one) for one in graph.initializer}


def element_types(model: ModelProto) -> dict[str, int]:
    """The TensorProto type of every tensor."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    computed = {
        one.name: one.type.tensor_type.elem_type for one in (*graph.input, *graph.value_info, *graph.output)
    }
    return computed | {one.name: one.data_type for one in graph.initializer}


def convertible_nodes(model: ModelProto, full_precision_scopes: tuple[str, ...]) -> Iterator[NodeProto]:
    """The nodes outside the scopes that compute on the inputs' values, and not just on their shapes."""
    carrying = {one.name for one in model.graph.input}
    for node in model.graph.node:
        if node.op_type not in ("Shape", "Size") and not carrying.isdisjoint(_reads(node)):
            carrying.update(filter(None, node.output))
            if not node.name.startswith(full_precision_scopes):
                yield node


def rebuilt(
    model: ModelProto,
    nodes: Sequence[NodeProto],
    added: Iterable[TensorProto] = (),
    keep: Collection[str] = (),
) -> ModelProto:
    """`model` with other nodes and more constants, less all that no output needs and `keep` does not name."""
    needed, live = {one.name for one in model.graph.output}, []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.output):
            live.append(node)
            needed.update(_reads(node))
    stored = {one.name: one for one in (*model.graph.initializer, *added)}
    result = ModelProto()
    result.CopyFrom(model)
    del result.graph.node[:], result.graph.initializer[:], result.graph.value_info[:]
    result.graph.node.extend(reversed(live))
    result.graph.initializer.extend(one for name, one in stored.items() if name in needed or name in keep)
    return result


def rewired(node: NodeProto, inputs: Iterable[str], outputs: Iterable[str]) -> NodeProto:
    result = onnx.helper.make_node(node.op_type, [*inputs], [*outputs], node.name, domain=node.domain)
    result.attribute.extend(node.attribute)
    return result


def tapped(model: ModelProto, tensors: Iterable[str]) -> CpuBackend:
    """A backend whose outputs are `tensors`."""
    result = ModelProto()
    result.CopyFrom(model)
    del result.graph.output[:]
    result.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    return CpuBackend(rebuilt(result, model.graph.node).SerializeToString(), optimise=False)


def measure_ranges(
    model: ModelProto, tensors: Sequence[str], feeds: Sequence[Feed], method: Method = "minmax"
) -> dict[str, float]:
    if not tensors:
        return {}
    backend = tapped(model, tensors)
    return activation_ranges(
        lambda: (dict(zip(tensors, backend.run(feed), strict=True)) for feed in feeds), method
    )


def for_deployment(model: ModelProto) -> ModelProto:
    """The same function as a trained graph, in the form that every precision starts from."""
    result = _fold_constants(model)
    # TensorRT requires axes of one name to be equal, which exporters that name them do not mean.
    for tensor in (*result.graph.input, *result.graph.output):
        for dim in tensor.type.tensor_type.shape.dim:
            dim.ClearField("dim_param")
    for node in result.graph.node:
        # NVIDIA's builder fails on an Elu after a ConvTranspose, but takes the Selu that equals it.
        if node.op_type == "Elu":
            alpha = attribute(node, "alpha", 1.0)
            node.CopyFrom(
                onnx.helper.make_node("Selu", node.input, node.output, node.name, alpha=alpha, gamma=1.0)
            )
    return result


def _fold_constants(model: ModelProto) -> ModelProto:
    """Compute all that depends on no input, since TensorRT wants weights, axes and pads as constants.

    Every weight stays under its name, so that training can go on from the result.
    """
    stored = {one.name for one in model.graph.initializer}
    # torch stores equal weights once, and names the twins by Identity nodes.
    twins = {
        one.output[0] for one in model.graph.node if one.op_type == "Identity" and one.input[0] in stored
    }
    known, outputs, nodes = set(stored), {one.name for one in model.graph.output}, []
    for node in model.graph.node:
        is_fixed = known.issuperset(_reads(node)) and not node.op_type.startswith("Random")
        if is_fixed and outputs.isdisjoint(node.output):
            known.update(node.output)
        else:
            nodes.append(node)
    wanted = sorted((twins | {name for node in nodes for name in _reads(node)}) & (known - stored))
    without_inputs = ModelProto()
    without_inputs.CopyFrom(model)
    del without_inputs.graph.input[:]
    values = tapped(without_inputs, wanted).run({}) if wanted else []
    return rebuilt(model, nodes, map(numpy_helper.from_array, values, wanted), keep=stored | twins)


def _reads(node: NodeProto) -> list[str]:
    inner = (name for graph in subgraphs(node) for one in graph.node for name in _reads(one))
    return [name for name in (*node.input, *inner) if name]

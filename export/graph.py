"""Between torch modules and the ONNX graphs of a bundle."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import onnx
import torch
from onnx import numpy_helper
from torch import nn

from sigedge.board.backends.base import Backend
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Graph, Manifest, graph_member, pack_arrays, reference_member
from sigedge.core.errors import SigedgeError

OPSET = 17


@dataclass(frozen=True)
class GraphSource:
    """A module to store as a graph. `example` becomes its reference input, so it must be simulated."""

    module: nn.Module
    graph: Graph
    example: Mapping[str, Array]


class TorchBackend(Backend):
    """Lets the board's runners drive a network that is not exported yet. Inputs go by keyword."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        device = next(self._module.parameters()).device
        with torch.no_grad():
            found = self._module(**{name: torch.tensor(one, device=device) for name, one in inputs.items()})
        return [one.cpu().numpy() for one in (found if isinstance(found, tuple) else (found,))]


def make_bundle(manifest: Manifest, sources: Mapping[str, GraphSource]) -> Bundle:
    """A bundle of `manifest` with each source as an FP32 graph and its reference arrays."""
    members = {}
    for name, source in sources.items():
        outputs = TorchBackend(source.module.cpu().eval()).run(source.example)
        named_outputs = dict(zip(source.graph.outputs, outputs, strict=True))
        members[graph_member(name, "fp32")] = _to_onnx(source)
        members[reference_member(name)] = pack_arrays({**source.example, **named_outputs})
    return Bundle(manifest, {}).updated(members, graphs={name: one.graph for name, one in sources.items()})


def restore_weights(module: nn.Module, graph: bytes) -> None:
    """Load into `module` the weights of the graph made from its twin: a bundle stores them only there."""
    proto = onnx.load_from_string(graph).graph
    stored = {one.name: numpy_helper.to_array(one) for one in proto.initializer}
    # The exporter stores equal tensors once, and names the twins by Identity nodes.
    twins = [node for node in proto.node if node.op_type == "Identity" and node.input[0] in stored]
    stored.update({node.output[0]: stored[node.input[0]] for node in twins})
    sizes = {name: one.size for name, one in stored.items()}
    missing = [name for name, one in module.named_parameters() if sizes.get(name) != one.numel()]
    if missing:
        raise SigedgeError(
            f"The bundle's graph lacks the weight {missing[0]} at today's size. Train from scratch instead."
        )
    state = {
        name: torch.tensor(stored[name]).reshape(one.shape)
        for name, one in module.state_dict().items()
        if name in stored
    }
    module.load_state_dict(state, strict=False)


def _to_onnx(source: GraphSource) -> bytes:
    inputs = source.graph.inputs
    dynamic_axes = {
        one.name: {
            axis: "batch" if axis == 0 else f"{one.name}_{axis}"
            for axis, (least, most) in enumerate(zip(one.smallest, one.largest, strict=True))
            if least != most
        }
        for one in inputs
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # It calls itself legacy, but the newer exporter cannot write opset 17.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            source.module,
            tuple(torch.tensor(source.example[one.name]) for one in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=[one.name for one in inputs],
            output_names=list(source.graph.outputs),
            dynamic_axes=dynamic_axes,
            opset_version=OPSET,
            do_constant_folding=False,  # folding would rename the weights that `restore_weights` looks for
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    opsets = {one.domain: one.version for one in model.opset_import}
    if opsets != {"": OPSET}:
        raise SigedgeError(f"torch wrote the opsets {opsets}, not {OPSET}. Install a supported torch.")
    onnx.checker.check_model(model)
    return buffer.getvalue()

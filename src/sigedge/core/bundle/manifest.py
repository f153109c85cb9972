"""What a bundle says about its model."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 2

Precision = Literal["fp32", "fp16", "int8"]


class Record(BaseModel):
    """A frozen, validated piece of stored JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class GraphInput(Record):
    """A float32 input of a graph, and the range of shapes that its runner feeds it."""

    name: str
    smallest: tuple[int, ...]
    usual: tuple[int, ...]
    largest: tuple[int, ...]


class Graph(Record):
    """One ONNX graph, stored once in each of its `precisions`."""

    inputs: tuple[GraphInput, ...]
    outputs: tuple[str, ...]
    precisions: tuple[Precision, ...] = ("fp32",)
    # Nodes whose names start with one of these carry the signal itself, and so stay in FP32.
    full_precision_scopes: tuple[str, ...] = ()


class Contract(Record):
    """The signal that a model was trained for. None accepts any."""

    rate_hz: float | None = None
    unit: str | None = None
    axis: tuple[float, float, int] | None = None  # first value, last value, points

    def points_or(self, usual_points: int) -> int:
        """The length of spectrum that the model requires, if it requires one."""
        return self.axis[2] if self.axis else usual_points


class Manifest(Record):
    """Everything in a bundle but its graphs and arrays."""

    name: str
    task: Literal["denoise", "separate", "compress"]
    runner: str  # a key of sigedge.board.registry.RUNNERS
    method: str
    preset: str
    contract: Contract = Contract()
    delay_samples: int = 0
    settings: dict[str, Any] = {}  # read by the runner
    network: dict[str, Any] = {}  # what the sdk needs to rebuild the network
    graphs: dict[str, Graph] = {}
    scores: dict[str, float] = {}
    training: dict[str, Any] = {}

"""What a bundle says about its model."""

from typing import Any, Literal

from sigedge.core.errors import SigedgeError
from sigedge.core.rates import rates_differ
from sigedge.core.records import Record
from sigedge.core.signal import Signal

FORMAT_VERSION = 2

Precision = Literal["fp32", "fp16", "int8"]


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
    task: str  # the name of the model's call, such as denoise
    runner: str  # a key of sigedge.board.tasks.RUNNERS
    method: str
    preset: str
    contract: Contract = Contract()
    delay_samples: int = 0
    settings: dict[str, Any] = {}  # read by the runner
    network: dict[str, Any] = {}  # what the sdk needs to rebuild the network
    graphs: dict[str, Graph] = {}
    scores: dict[str, float] = {}
    training: dict[str, Any] = {}

    def require_fit(self, signal: Signal) -> None:
        """Raise if `signal` is known to differ from what the model was trained for."""
        rate_hz, unit, axis = self.contract.rate_hz, self.contract.unit, self.contract.axis
        if signal.kind == "time" and rates_differ(signal.rate_hz, rate_hz):
            raise self._mismatch(f"{rate_hz:g} Hz", f"at {signal.rate_hz:g} Hz", "Resample")
        if unit and (others := set(signal.units) - {unit, ""}):
            raise self._mismatch(f"values in {unit}", f"in {others.pop()}", "Convert")
        if axis and signal.kind == "spectrum":
            first, last, points = axis
            ends = (signal.axis[0], signal.axis[-1]) if signal.axis else (first, last)
            if max(abs(ends[0] - first), abs(ends[1] - last)) > abs(last - first) / points:
                found = "on one from {:g} to {:g}".format(*ends)
                raise self._mismatch(f"an axis from {first:g} to {last:g}", found, "Resample")
            if signal.width != points:
                raise self._mismatch(f"{points} points", f"{signal.width} long", "Resample")

    def _mismatch(self, trained_for: str, found: str, remedy: str) -> SigedgeError:
        return SigedgeError(
            f"The model {self.name} was trained for {trained_for}, and these data are {found}. "
            f"{remedy} them, use a built-in model, or train one on such data."
        )

"""The one interface between runners and whatever computes their graphs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from sigedge.core.arrays import Array
from sigedge.core.bundle import GraphInput
from sigedge.core.errors import SigedgeError


class Backend(ABC):
    """One graph, ready to run."""

    @abstractmethod
    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """The graph's outputs, in order, which the caller then owns. Safe to call from several threads."""

    def close(self) -> None:  # noqa: B027 - most backends hold only what Python frees
        """Release what the backend holds."""


# Opens the named graph of one bundle.
GraphOpener = Callable[[str], Backend]


def check_shape(declared: GraphInput, shape: tuple[int, ...]) -> None:
    """Raise unless `shape` lies in the range that engines are built for."""
    ranges = zip(declared.smallest, shape, declared.largest, strict=False)
    if len(shape) != len(declared.largest) or not all(least <= size <= most for least, size, most in ranges):
        raise SigedgeError(
            f"The input {declared.name} has the shape {shape}, but the model declares {declared.smallest} "
            f"to {declared.largest}. Pass smaller pieces, or widen the range in the model's manifest."
        )

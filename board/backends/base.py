"""The one interface between runners and whatever computes their graphs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from sigedge.core.arrays import Array


class Backend(ABC):
    """One graph, ready to run."""

    @abstractmethod
    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        """The graph's outputs, in order, which the caller then owns. Safe to call from several threads."""

    def close(self) -> None:  # noqa: B027 - most backends hold only what Python frees
        """Release what the backend holds."""


# Opens the named graph of one bundle.
GraphOpener = Callable[[str], Backend]

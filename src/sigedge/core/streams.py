"""Streams whose result does not depend on how the samples arrived: each hop comes from its own window."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sigedge.core.arrays import Array, as_rows, overlapping, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress


class Link(Protocol):
    """Takes data in pieces. `push` returns what a piece has finished, and `flush` the rest."""

    def push(self, piece: Any, /) -> Any: ...

    def flush(self) -> Any: ...


class Stream(Protocol):
    """A link of [channels, n] pieces. The pieces that it returns, joined, are aligned with them."""

    delay_samples: int

    def push(self, chunk: Array, /) -> Array: ...

    def flush(self) -> Array: ...


def push_through(links: Sequence[Link], piece: Any) -> Any:
    """What `piece` finishes, where each link feeds the next."""
    for link in links:
        piece = link.push(piece)
    return piece


def flush_through(links: Sequence[Link]) -> list[Any]:
    """The pieces that are left in links that feed each other."""
    pieces: list[Any] = []
    for link in links:
        pieces = [*map(link.push, pieces), link.flush()]
    return pieces


def push_all(stream: Stream, rows: Array, out: Array, block_samples: int, progress: Progress) -> None:
    """Fill `out` with the stream's result for all of [channels, samples], a block at a time."""
    samples, done = rows.shape[1], 0
    for start in range(0, samples, block_samples):
        finished = stream.push(rows[:, start : start + block_samples])
        out[:, done : done + finished.shape[1]] = finished
        done += finished.shape[1]
        progress(min(1.0, (start + block_samples) / samples), "")
    out[:, done:] = stream.flush()


class BufferedStream(ABC):
    """Checks each chunk, and holds the samples that are still needed. `lead_samples` of NaN come first."""

    delay_samples: int

    def __init__(self, channels: int, lead_samples: int = 0) -> None:
        self._held = self._lead = np.full((channels, lead_samples), np.nan)
        self._pushed_samples = 0  # of this recording, before the chunk in hand

    def push(self, chunk: ArrayLike) -> Array:
        """Take [channels, n], and return the samples that it finishes."""
        rows = as_rows(chunk)
        if len(rows) != len(self._held):
            raise SigedgeError(
                f"This stream has {len(self._held)} channels, and the chunk's shape is {rows.shape}. "
                "Push [channels, samples]."
            )
        held = np.concatenate([self._held, rows], axis=1, dtype=np.float64)
        require_bounded(held[:, self._held.shape[1] :], first_sample=self._pushed_samples)
        finished, spent_samples = self._advance(held)
        self._held = held[:, spent_samples:]
        self._pushed_samples += rows.shape[1]
        return finished

    def flush(self) -> Array:
        """Return the rest. The next push starts a new recording."""
        rest = self._finish(self._held)
        self._held, self._pushed_samples = self._lead, 0
        return rest

    @abstractmethod
    def _advance(self, held: Array) -> tuple[Array, int]:
        """What `held` finishes, and how many of its first samples are no longer needed."""

    @abstractmethod
    def _finish(self, held: Array) -> Array:
        """The rest, now that nothing follows `held`."""


class HopStream(BufferedStream):
    """`process` maps [channels, hops, history + delay] to [..., hops, hop], whose first axes become rows.

    A window is the history, the hop and the look-ahead. Before the start and after the end it holds NaN.
    """

    def __init__(
        self,
        process: Callable[[Array], Array],
        channels: int,
        history_samples: int,
        hop_samples: int,
        delay_samples: int,
    ) -> None:
        super().__init__(channels, history_samples)
        self.delay_samples = delay_samples
        self._process = process
        self._history_samples, self._hop_samples = history_samples, hop_samples

    def _advance(self, held: Array) -> tuple[Array, int]:
        finished = self._finish_hops(held)
        return finished, finished.shape[1]

    def _finish(self, held: Array) -> Array:
        future = np.full((len(held), self.delay_samples - 1), np.nan)
        return self._finish_hops(np.hstack([held, future]))[:, : held.shape[1] - self._history_samples]

    def _finish_hops(self, held: Array) -> Array:
        window_samples = self._history_samples + self.delay_samples
        if held.shape[1] < window_samples:
            return np.empty((len(held), 0))
        windows = overlapping(held, window_samples, self._hop_samples)
        return self._process(windows).reshape(-1, windows.shape[1] * self._hop_samples)

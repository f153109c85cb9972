"""Examples of one kind of source, and random draws from them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sigedge.board.separate.settings import MAX_KINDS
from sigedge.core.arrays import Array, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.mixing import TAPS
from sigedge.sdk.training.datasets import split_in_time

MAX_SIDE = 128
WINDOW_SAMPLES = 512
_LEVEL_SPREAD_DB = 6


class Examples(ABC):
    name: str
    shape: tuple[int, ...]  # of one mixture
    weight: float  # how often this kind is drawn, beside the others
    values: Array

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """[count, ...] of sources."""

    @abstractmethod
    def split(self) -> tuple["Examples", "Examples"]:
        """Those for training and those for validation."""


class Images(Examples):
    """[n, height, width] from 0 (background) to 1."""

    def __init__(self, name: str, images: Array, weight: float = 1.0) -> None:
        self.name, self.shape, self.weight = name, images.shape[1:], weight
        self.values = images.astype(np.float32, copy=False)
        if len(self.shape) != 2 or any(size % 4 or not 8 <= size <= MAX_SIDE for size in self.shape):
            raise SigedgeError(
                f"The examples {name} have the shape {images.shape}. Give [n, height, width], with sides "
                f"from 8 to {MAX_SIDE} that are multiples of 4: pad or crop them."
            )
        if not (images.size and images.min() >= 0 and 0 < images.max() <= 1):
            raise SigedgeError(f"The examples {name} must run from 0 to at most 1, without NaN. Scale them.")

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.values[rng.integers(len(self.values), size=count)]

    def split(self) -> tuple[Examples, Examples]:
        if len(self.values) < 2:
            raise SigedgeError(f"{self.name} is one image. Give a folder or an array of many of each kind.")
        held = max(1, len(self.values) // 20)
        return Images(self.name, self.values[:-held], self.weight), Images(
            self.name, self.values[-held:], self.weight
        )


class Signals(Examples):
    """Rows of any length and unit, with NaN in gaps. Draws have a margin for the filters on each side."""

    def __init__(
        self, name: str, rows: Sequence[Array], window: int = WINDOW_SAMPLES, weight: float = 1.0
    ) -> None:
        self.name, self.shape, self.weight, self._rows = name, (window,), weight, rows
        self._span = window + TAPS[1][0] - 1
        stretches = [scaled for row in rows for one in _unbroken(row) if (scaled := self._scaled(one)).size]
        if not stretches:
            raise SigedgeError(
                f"The examples {name} hold no stretch of {self._span:,} samples that varies and has no gap. "
                "Give longer recordings, or a shorter --window."
            )
        self.values = np.concatenate(stretches)
        ends = np.cumsum([len(one) for one in stretches])
        self._starts = np.concatenate(
            [
                np.arange(end - len(one), end - self._span + 1)
                for end, one in zip(ends, stretches, strict=True)
            ]
        )

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        levels = 10 ** (rng.uniform(-_LEVEL_SPREAD_DB, _LEVEL_SPREAD_DB, (count, 1)) / 20)
        windows = self.values[rng.choice(self._starts, (count, 1)) + np.arange(self._span)]
        # A mean within the deviation is part of the waveform. A larger one is a baseline.
        means = windows.mean(axis=1, keepdims=True)
        return levels * (windows - means * (np.abs(means) > windows.std(axis=1, keepdims=True)))

    def split(self) -> tuple[Examples, Examples]:
        parts = split_in_time([row[None, None] for row in self._rows], self._span)
        training, validation = (
            Signals(self.name, [track[0, 0] for track in part], self.shape[0], self.weight) for part in parts
        )
        return training, validation

    def slowness(self) -> float:
        """The share of a window's variance that its quarters' means hold."""
        windows = self.draw(np.random.default_rng(0), 256)[:, : self.shape[0]]
        return float(windows.reshape(256, 4, -1).mean(axis=2).var(axis=1).sum() / windows.var(axis=1).sum())

    def _scaled(self, stretch: Array) -> Array:
        """With unit power in an average window; empty if it is too short or constant."""
        windows = stretch[: len(stretch) // self._span * self._span].reshape(-1, self._span)
        if not np.ptp(windows, axis=1).any():
            return stretch[:0]
        return stretch / np.sqrt(windows.var(axis=1).mean())


def _unbroken(row: Array) -> list[Array]:
    require_bounded(row[None])
    edges = np.flatnonzero(np.diff(np.isnan(row), prepend=True, append=True))
    return [row[first:last].astype(np.float64) for first, last in edges.reshape(-1, 2)]


def checked_kinds(kinds: Sequence[Examples]) -> list[Examples]:
    """`kinds` if they can be mixed. Signals come back with the slowest first, to carry the baseline."""
    if not 1 <= len(kinds) <= MAX_KINDS:
        raise SigedgeError(
            f"Got {len(kinds)} kinds of source. Give from 1 to {MAX_KINDS}, "
            "with --signals, --images or --simulate."
        )
    if len({kind.shape for kind in kinds}) > 1:
        shapes = ", ".join(f"{kind.name} {kind.shape}" for kind in kinds)
        raise SigedgeError(f"The kinds differ in shape: {shapes}. Give only signals, or images of one size.")
    return sorted(kinds, key=lambda kind: -kind.slowness() if isinstance(kind, Signals) else 0)


def fingerprint(kinds: Sequence[Examples]) -> str:
    digest = hashlib.sha256()
    for kind in kinds:
        digest.update(repr((kind.name, kind.shape, kind.weight)).encode() + kind.values.tobytes())
    return digest.hexdigest()

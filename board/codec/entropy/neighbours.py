"""A value's neighbours suggest its size. This finds how much each of them should count."""

from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.primitives.kernel import float32, summing_kernel, unsigned
from sigedge.core.arrays import Array

_LIVELY_OCTETS, _QUIET_OCTETS = 384, 128
_SPREAD = np.arange(_LIVELY_OCTETS) * 0.618034 % 1  # does not fall in step with rows or blocks


@dataclass(frozen=True)
class Layout:
    """Where a value's relatives lie: `stride` columns to its left, and `period` rows above it."""

    rows: int
    columns: int
    stride: int = 4
    period: int = 7

    def flat(self, groups: Array | None) -> Array:
        """Without `groups`, all values are in group 0."""
        return np.zeros(self.rows * self.columns, np.uint8) if groups is None else groups.ravel()


@dataclass(frozen=True)
class Neighbourhoods:
    """Their members: how far back in a flat plane each lies, whose it is, and with what share."""

    backs: Array
    owners: Array
    shares: Array

    @staticmethod
    def of(*neighbourhoods: list[int] | dict[int, float]) -> "Neighbourhoods":
        """From lists of distances, or distances with their shares."""
        members = [
            (back, owner, one[back] if isinstance(one, dict) else 1)
            for owner, one in enumerate(neighbourhoods)
            for back in one
        ]
        backs, owners, shares = zip(*members, strict=True)
        return Neighbourhoods(np.array(backs), np.array(owners), np.array(shares, np.float32))

    def fit(self, sizes: Array, usual_weights: Array) -> Array:
        """The weights under which a geometric distribution explains a sample of `sizes` best.

        These are flat uint8, padded to a multiple of eight. A stored byte b means a weight of (b / 256)².
        """
        octets, stands_for = _sample(sizes.view(np.uint64))
        features = np.zeros((len(usual_weights) + 3, 8 * len(octets)), np.float32)
        weights = np.square(usual_weights / 256, dtype=np.float32)
        _gather(sizes, octets, self.backs, self.owners, self.shares, features)
        _most_likely(features, stands_for.repeat(8), weights)
        return np.minimum(np.rint(256 * np.sqrt(weights)), 255).astype(np.uint8)


def running_mean(spacing: int) -> dict[int, float]:
    """The members that matter in a mean that forgets an eighth at each step."""
    return {spacing * (age + 1): (7 / 8) ** age / 8 for age in range(16)}


def _sample(octets: Array) -> tuple[Array, Array]:
    """Some octets, and how many each stands for. Zeros are sampled apart, as the others can be rare."""
    wanted = min(max(len(octets) // 32, 32), _LIVELY_OCTETS)
    lively = np.flatnonzero(octets != 0)
    anywhere = (_SPREAD[: wanted // 3] * len(octets)).astype(np.int64)
    chosen = lively[(_SPREAD[: min(wanted, len(lively))] * len(lively)).astype(np.int64)]
    places = np.concatenate([chosen, anywhere[octets[anywhere] == 0]])
    stands_for = np.full(len(places), len(octets) / len(anywhere), np.float32)
    stands_for[: len(chosen)] = len(lively) / max(len(chosen), 1)
    return places, stands_for


@summing_kernel
def _gather(sizes: Array, octets: Array, backs: Array, owners: Array, shares: Array, features: Array) -> None:
    """A row of `features` for each neighbourhood, and last the sizes themselves."""
    for index in range(len(octets)):
        for member in range(len(backs) + 1):
            is_own = member == len(backs)
            row, share = (len(features) - 1, float32(1)) if is_own else (owners[member], shares[member])
            first = 8 * octets[index] - (0 if is_own else backs[member])
            if first >= 0:
                for at in range(8):
                    size = float32(sizes[unsigned(first + at)])
                    features[unsigned(row), unsigned(8 * index + at)] += share * size


@summing_kernel
def _most_likely(features: Array, stands_for: Array, weights: Array) -> None:
    """Multiplicative updates, which keep the weights positive. Two rows of `features` are scratch."""
    count = len(weights)
    pushes, pulls, sizes = features[count], features[count + 1], features[count + 2]
    for _ in range(10):
        for index in range(len(sizes)):
            pulls[index] = 0.01
        for row in range(count):
            weight = weights[row]
            for index in range(len(sizes)):
                pulls[index] += weight * features[row, index]
        for index in range(len(sizes)):
            pushes[index] = stands_for[index] / (float32(1) + pulls[index])
            pulls[index] = pushes[index] * sizes[index] / pulls[index]
        for row in range(count):
            pull, push = float32(1e-6), float32(1e-3)
            for index in range(len(sizes)):
                pull += features[row, index] * pulls[index]
                push += features[row, index] * pushes[index]
            weights[row] = min(max(weights[row] * (pull / push) ** 1.5, 1e-9), 1.0)

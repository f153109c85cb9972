"""Two-dimensional arrays of integers through the entropy coder, with contexts fitted to each."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sigedge.board.codec.entropy import (
    MAX_SIZE,
    MAX_TOKENS,
    WEIGHT_BITS,
    Context,
    decode_values,
    encode_values,
    token_of,
)
from sigedge.board.codec.kernel import int64, summing_kernel
from sigedge.board.codec.wire import Reader, Writer, require
from sigedge.core.arrays import Array

_NEAR = 5  # the first neighbourhoods lie in the value's own row
# A stored byte b means a weight of b * b / 65536 for each member of its neighbourhood.
_USUAL_WEIGHTS = np.array([90, 60, 140, 40, 30, 90, 60, 35, 25, 50, 25, 25, 40], np.uint8)
_FIT_FROM_VALUES = 4096
_MAX_SHIFT = 24


@dataclass(frozen=True)
class Layout:
    """Where a value's relatives lie: `stride` columns to its left, and `period` rows above it."""

    rows: int
    columns: int
    stride: int = 4
    period: int = 7

    def far_neighbourhoods(self) -> list[list[int]]:
        """How far back, row by row, the members of each neighbourhood in earlier rows lie."""
        row, stride = self.columns, self.stride
        neighbourhoods = [
            [row],
            [row - 1, row + 1],
            [row - stride, row + stride],
            [row - 3, row - 2, row + 2],
            [2 * row],
            [2 * row - 1, 2 * row + 1],
            [3 * row, 4 * row, 5 * row, 6 * row],
            [self.period * row],
        ]
        return [
            [back for back in one if 0 < back < self.rows * row and self.rows > 1] for one in neighbourhoods
        ]


def put_plane(out: Writer, plane: Array, layout: Layout | None = None, groups: Array | None = None) -> None:
    """Store integers [rows, columns] within int32. `groups` is uint8 of the same shape, from 0 to 7."""
    layout = layout or Layout(*plane.shape)
    values = np.ascontiguousarray(plane, np.int32).ravel()
    largest, mean = _largest_and_mean(values)
    if not largest:
        out.count(0)
        return
    tokens, shift = token_of(largest) + 1, max(mean.bit_length() - 10, 0)
    fitted = len(values) >= _FIT_FROM_VALUES
    weights = _fit_weights(values, layout, shift) if fitted else _USUAL_WEIGHTS
    out.count(tokens, 2 * shift + fitted)
    if fitted:
        out.array(weights, np.uint8)
    words = np.empty(3 * len(values) + 4, np.int32)
    written = encode_values(
        values, _flat(groups, values.size), words, _context(layout, weights.tobytes(), shift), tokens
    )
    out.count(written)
    out.array(words[:written], np.uint16)


def get_plane(source: Reader, layout: Layout, groups: Array | None = None) -> Array:
    """The int32 [rows, columns] that `put_plane` stored."""
    plane = np.zeros((layout.rows, layout.columns), np.int32)
    if tokens := source.count(MAX_TOKENS):
        shift, fitted = divmod(source.count(2 * _MAX_SHIFT + 1), 2)
        weights = source.array(len(_USUAL_WEIGHTS), np.uint8) if fitted else _USUAL_WEIGHTS
        words = source.array(source.count(3 * plane.size + 4), np.uint16).astype(np.int32)
        context = _context(layout, weights.tobytes(), shift)
        read = decode_values(plane.ravel(), _flat(groups, plane.size), words, context, tokens)
        require(read == len(words) + 2, "its coded values do not add up")
    return plane


@summing_kernel
def _largest_and_mean(values: Array) -> tuple[int, int]:
    """Of the numbers that the coder makes of the values, by folding in their signs."""
    largest = total = 0
    for index in range(len(values)):
        number = int64(values[index]) << 1 ^ int64(values[index]) >> 63
        largest, total = max(largest, number), total + number
    return largest, total // len(values)


def _flat(groups: Array | None, size: int) -> Array:
    return np.zeros(size, np.uint8) if groups is None else groups.ravel()


@lru_cache(64)
def _context(layout: Layout, stored_weights: bytes, shift: int) -> Context:
    weights = np.frombuffer(stored_weights, np.uint8).astype(np.int32) ** 2 >> 16 - WEIGHT_BITS
    neighbourhoods = zip(layout.far_neighbourhoods(), weights[_NEAR:].tolist(), strict=True)
    far = np.array([(back, weight) for one, weight in neighbourhoods for back in one if weight], np.int32)
    far_offsets, far_weights = far.reshape(-1, 2).T.copy()
    return tuple(weights[:_NEAR].tolist()), layout.stride, far_offsets, far_weights, shift


def _fit_weights(values: Array, layout: Layout, shift: int) -> Array:
    """The stored weights under which a geometric distribution explains a sample of the values best."""
    neighbourhoods = [[layout.stride], [layout.stride - 1, layout.stride + 1], *layout.far_neighbourhoods()]
    members = np.array([(back, 3 + index) for index, one in enumerate(neighbourhoods) for back in one])
    wanted = min(max(len(values) // 256, 256), 1024)
    weights = _most_likely(*_sample(values, wanted), values, members, shift, (_USUAL_WEIGHTS / 256) ** 2)
    return np.minimum(np.rint(256 * np.sqrt(weights)), 255).astype(np.uint8)


def _sample(values: Array, wanted: int) -> tuple[Array, Array]:
    """Places, and how many values each stands for. Zeros are sampled apart, as the others can be rare."""
    spread = (np.arange(wanted) + np.arange(wanted) * 0.618034 % 1) / wanted
    others = np.flatnonzero(values != 0)
    anywhere = (spread * len(values)).astype(np.int64)
    places = np.concatenate(
        [others[(spread * len(others)).astype(np.int64)], anywhere[values[anywhere] == 0]]
    )
    return places, np.where(values[places] == 0, float(len(values)), float(len(others)))


@summing_kernel
def _size(values: Array, place: int, shift: int) -> int:
    return min(abs(int64(values[place])) >> shift, MAX_SIZE) if place >= 0 else 0


@summing_kernel
def _most_likely(
    places: Array, stands_for: Array, values: Array, members: Array, shift: int, weights: Array
) -> Array:
    """Multiplicative updates, which keep the weights positive."""
    sizes, features = np.empty(len(places)), np.zeros((len(weights), len(places)))
    for index, place in enumerate(places):
        sizes[index] = _size(values, place, shift)
        features[0, index], features[1, index] = (
            _size(values, place - 1, shift),
            _size(values, place - 2, shift),
        )
        for back in range(16, 0, -1):
            features[2, index] = (7 * features[2, index] + _size(values, place - back, shift)) / 8
        for member in range(len(members)):
            features[members[member, 1], index] += _size(values, place - members[member, 0], shift)
    expected, shares = np.empty(len(places)), np.empty(len(places))
    for _ in range(12):
        expected[:] = 0.01
        for row in range(len(weights)):
            for index in range(len(places)):
                expected[index] += weights[row] * features[row, index]
        for index in range(len(places)):
            shares[index] = stands_for[index] / (1 + expected[index])
            expected[index] = shares[index] * sizes[index] / expected[index]
        for row in range(len(weights)):
            pull, push = 1e-6, 1e-3
            for index in range(len(places)):
                pull += features[row, index] * expected[index]
                push += features[row, index] * shares[index]
            weights[row] = min(weights[row] * (pull / push) ** 1.5, 1)
    return weights

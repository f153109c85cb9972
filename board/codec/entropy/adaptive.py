"""The entropy coder of small planes: a range coder that learns as it goes, with integers alone.

A token's table is picked by the size that its neighbours suggest. Each table starts as a two-sided geometric
distribution of that size.
"""

from functools import lru_cache

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout, Neighbourhoods, running_mean
from sigedge.board.codec.entropy.tokens import (
    MAX_TOKENS,
    blank_tokens,
    first_of,
    raw_bits_of,
    token_of,
    unzigzag,
    zigzag,
)
from sigedge.board.codec.primitives.kernel import int64, kernel, subkernel, unsigned
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

_MAX_SIZE = (1 << 14) - 1  # neighbours count up to this, so that their weighted sum fits int32
_MAX_SHIFT = 24
_WEIGHT_BITS = 12
_NEAR = 5  # the first neighbourhoods lie in the value's own row
_USUAL_WEIGHTS = np.array([90, 60, 140, 40, 30, 90, 60, 35, 25, 50, 25, 25, 40], np.uint8)
_FIT_FROM_VALUES = 4096
_LEVELS = 96
_LEVEL_BITS = 6  # the finest step between levels is 1/64
_OBSERVATION = 1 << 10  # what one token adds to its count
_PRIOR_OBSERVATIONS = 24
_FORGET_AT = _OBSERVATION << 15
# A table is one row: its tokens' edges, their counts, and where a decoder's search starts.
_EDGES, _COUNTS, _SHORTCUTS, _TABLE = 0, 128, 256, 336

# The weights of the last value, the one before, their running mean, the one a stride back, and those
# beside that; the stride; and the offsets and weights of neighbours in earlier rows.
Context = tuple[tuple[int, ...], int, Array, Array]


def put_adaptive(
    out: Writer, plane: Array, layout: Layout | None = None, groups: Array | None = None
) -> None:
    layout, values = layout or Layout(*plane.shape), np.ascontiguousarray(plane, np.int32).ravel()
    largest, total = _survey(values)
    if not largest:
        out.count(0)
        return
    tokens, mean_bits = largest + 1, (total // len(values)).bit_length()
    shift, fitted = max(mean_bits - 10, 0), len(values) >= _FIT_FROM_VALUES
    out.count(tokens, 2 * shift + fitted)
    weights = _USUAL_WEIGHTS
    if fitted:
        sizes = blank_tokens(len(values))
        sizes[: len(values)] = np.minimum(np.abs(values).view(np.uint32) >> max(mean_bits - 5, 0), 255)
        weights = _neighbourhoods(layout).fit(sizes, _USUAL_WEIGHTS)
        out.array(weights, np.uint8)
    words = np.empty(3 * len(values) + 4, np.int32)
    context = _context(layout, weights.tobytes())
    written = _run(values, layout.flat(groups), words, context, tokens, shift, False)
    out.count(written)
    out.array(words[:written], np.uint16)


def get_adaptive(source: Reader, layout: Layout, groups: Array | None = None) -> Array:
    plane, tokens = np.zeros((layout.rows, layout.columns), np.int32), source.count(MAX_TOKENS)
    if not tokens:
        return plane
    shift, fitted = divmod(source.count(2 * _MAX_SHIFT + 1), 2)
    weights = source.array(len(_USUAL_WEIGHTS), np.uint8) if fitted else _USUAL_WEIGHTS
    words = source.array(source.count(3 * plane.size + 4), np.uint16).astype(np.int32)
    context = _context(layout, weights.tobytes())
    read = _run(plane.ravel(), layout.flat(groups), words, context, tokens, shift, True)
    require(read == len(words) + 2, "its coded values do not add up")
    return plane


def _far_neighbourhoods(layout: Layout) -> list[list[int]]:
    """How far back the members of each neighbourhood in earlier rows lie."""
    row, stride = layout.columns, layout.stride
    neighbourhoods = [
        [row],
        [row - 1, row + 1],
        [row - stride, row + stride],
        [row - 3, row - 2, row + 2],
        [2 * row],
        [2 * row - 1, 2 * row + 1],
        [3 * row, 4 * row, 5 * row, 6 * row],
        [layout.period * row],
    ]
    end = layout.rows * row if layout.rows > 1 else 0
    return [[back for back in one if 0 < back < end] for one in neighbourhoods]


@lru_cache(64)
def _neighbourhoods(layout: Layout) -> Neighbourhoods:
    near = [1], [2], running_mean(1), [layout.stride], [layout.stride - 1, layout.stride + 1]
    return Neighbourhoods.of(*near, *_far_neighbourhoods(layout))


@lru_cache(64)
def _context(layout: Layout, stored_weights: bytes) -> Context:
    weights = [byte * byte >> 16 - _WEIGHT_BITS for byte in stored_weights]
    neighbourhoods = zip(_far_neighbourhoods(layout), weights[_NEAR:], strict=True)
    far = np.array([(back, weight) for one, weight in neighbourhoods for back in one if weight], np.int32)
    far_offsets, far_weights = far.reshape(-1, 2).T.copy()
    return tuple(weights[:_NEAR]), layout.stride, far_offsets, far_weights


def _run(
    values: Array, groups: Array, words: Array, context: Context, tokens: int, shift: int, decoding: bool
) -> int:
    """Between `values` and 16-bit numbers in int32 `words`.

    Returns how many words were written, or 2 more than were read, or -1 for words that no encoder writes.
    """
    offsets = context[2].tolist()
    sizes = np.zeros(max([context[1] + 2, *offsets]) + len(values), np.int16)
    sums = np.empty(min([1024, *offsets]), np.int32)
    tables = np.empty(8 * _LEVELS * _TABLE, np.int32)
    until_rebuild = np.zeros(8 * _LEVELS, np.int32)  # 1 when it is due, and 0 for a table not yet used
    return _code(values, groups, words, context, tokens, shift, decoding, sizes, sums, tables, until_rebuild)


@kernel
def _survey(values: Array) -> tuple[int, int]:
    """The largest token, and the sum of the folded values."""
    largest = total = 0
    for index in range(len(values)):
        number = zigzag(values[index])
        largest, total = max(largest, number), total + number
    return token_of(largest), total


@subkernel
def _power(base: int, exponent: int) -> int:
    """Of a fraction with 30 bits."""
    result = 1 << 30
    while exponent and result:
        if exponent & 1:
            result = result * base >> 30
        base = base * base >> 30
        exponent >>= 1
    return result


@subkernel
def _rebuild(table: Array, tokens: int, is_new: bool, level: int, shift: int, decoding: bool) -> int:
    """Share 65,536 among the tokens by their counts, and say how many to code until the next time."""
    if is_new:
        mean = ((first_of(level) + first_of(level + 1)) << 3 if level else 1) << shift  # in 1/1024
        ratio, above = (1 << 30) - (1 << 40) // (mean + 1024), 1 << 30
        for token in range(tokens):
            following = first_of(token + 1)
            beyond = (_power(ratio, following + 1 >> 1) + _power(ratio, (following >> 1) + 1)) >> 1
            table[_COUNTS + token] = max(above - beyond, 0) * (_PRIOR_OBSERVATIONS * _OBSERVATION) >> 30
            above = beyond
    total, below = 1, 0
    for token in range(tokens):
        total += table[_COUNTS + token]
    scale = ((65536 - tokens) << 30) // total
    for token in range(tokens):
        table[_EDGES + token] = (below * scale >> 30) + token
        below += table[_COUNTS + token]
        table[_COUNTS + token] >>= total > _FORGET_AT
    table[_EDGES + tokens] = 65536
    token = 0
    for slot in range(64 if decoding else 0):
        while table[_EDGES + token + 1] <= slot << 10:
            token += 1
        table[_SHORTCUTS + slot] = token
    return min(total // (4 * _OBSERVATION) + 1, 512)


@subkernel
def _weigh_far(sums: Array, sizes: Array, start: int, offsets: Array, weights: Array) -> None:
    for index in range(len(sums)):
        sums[index] = (1 << _WEIGHT_BITS - _LEVEL_BITS) - 1
    for tap in range(len(offsets)):
        weight, earlier = weights[tap], sizes[start - offsets[tap] :]
        for index in range(len(sums)):
            sums[index] += weight * earlier[index]


@subkernel
def _finish(words: Array, written: int, low: int) -> int:
    # The interval is at least 2^32 wide, so one more word, followed by zeros, lies inside it.
    words[written] = (low + (1 << 32) - 1) >> 32
    for index in range(written, 0, -1):
        words[index - 1] += words[index] >> 16
        words[index] &= 65535
    return written + 1


@kernel
def _code(  # noqa: C901 - one loop for both directions, so that they cannot drift apart
    values: Array,
    groups: Array,
    words: Array,
    context: Context,
    tokens: int,
    shift: int,
    decoding: bool,
    sizes: Array,
    sums: Array,
    tables: Array,
    until_rebuild: Array,
) -> int:
    near_weights, stride, far_offsets, far_weights = context
    last_weight, second_weight, recent_weight, stride_weight, beside_weight = near_weights
    reach, u = len(sizes) - len(values), unsigned
    width, low, at = 1 << 48, 0, 0  # when decoding, `low` is the stream's place within the interval
    while decoding and at < 3:
        low = low << 16 | (words[at] if at < len(words) else 0)
        at += 1
    last = second = recent = 0
    for start in range(0, len(values), len(sums)):
        count = min(len(sums), len(values) - start)
        _weigh_far(sums[:count], sizes, reach + start, far_offsets, far_weights)
        for index in range(start, start + count):
            strided = u(reach + index - stride)
            expected = sums[u(index - start)] + (recent_weight * recent >> 8) + stride_weight * sizes[strided]
            expected += beside_weight * (sizes[strided - u(1)] + sizes[strided + u(1)])
            expected += second_weight * second + last_weight * last
            level = token_of(expected >> _WEIGHT_BITS - _LEVEL_BITS)
            chosen = groups[u(index)] * _LEVELS + level
            table, left = chosen * _TABLE, until_rebuild[u(chosen)] - 1
            if left <= 0:
                left = _rebuild(tables[table:], tokens, left < 0, level, shift, decoding)
            until_rebuild[u(chosen)] = left

            width >>= 16
            if decoding:
                token = number = 0
                if low >= width * tables[u(table + _EDGES + 1)]:
                    place = int64(u(low) // u(width))
                    if place > 65535:
                        return -1
                    token = int64(tables[u(table + _SHORTCUTS + (place >> 10))])
                    while tables[u(table + _EDGES + token + 1)] <= place:
                        token += 1
                    number = first_of(token)
            else:
                number = zigzag(values[u(index)])
                token = token_of(number)
            edge = tables[u(table + _EDGES + token)]
            low += -width * edge if decoding else width * edge
            width *= tables[u(table + _EDGES + token + 1)] - edge
            tables[u(table + _COUNTS + token)] += _OBSERVATION

            raw_bits = raw_bits_of(token)
            while raw_bits or width < 1 << 32:
                if width < 1 << 32:
                    if decoding:
                        low = low << 16 | (words[u(at)] if at < len(words) else 0)
                    else:
                        words[u(at)], low = low >> 32, (low & 0xFFFFFFFF) << 16
                    width <<= 16
                    at += 1
                    continue
                bits = min(raw_bits, 16)
                raw_bits -= bits
                width >>= bits
                if decoding:
                    piece = int64(u(low) // u(width))
                    if piece >> bits:
                        return -1
                    low -= width * piece
                    number |= piece << raw_bits
                else:
                    low += width * (number >> raw_bits & (1 << bits) - 1)

            if decoding:
                values[u(index)] = unzigzag(number)
            second, last = last, min((number + 1) >> 1 >> shift, _MAX_SIZE)
            sizes[u(reach + index)], recent = last, (7 * recent >> 3) + 32 * last
    return at if decoding else _finish(words, at, low)

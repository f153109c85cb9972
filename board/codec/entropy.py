"""The one entropy coder: an adaptive range coder that computes with integers alone.

A value becomes a token and raw bits. The token's table is picked by the size that the value's neighbours
suggest. Each table starts as a two-sided geometric distribution of that size, and then learns.
"""

import numpy as np

from sigedge.board.codec.kernel import inlined, int64, kernel, leading_zeros
from sigedge.core.arrays import Array

MAX_TOKENS = 124  # enough for any int32
MAX_SIZE = (1 << 14) - 1  # neighbours count up to this, so that their weighted sum fits int32
WEIGHT_BITS = 12
_LEVELS = 96
_LEVEL_BITS = 6  # the finest step between levels is 1/64
_OBSERVATION = 1 << 10  # what one token adds to its count
_PRIOR_OBSERVATIONS = 24
_FORGET_AT = _OBSERVATION << 15
# A table is one row: its tokens' edges, their counts, and where a decoder's search starts.
_EDGES, _COUNTS, _SHORTCUTS, _TABLE = 0, 128, 256, 336

# The weights of the last value, the one before, their running mean, the one a stride back, and those
# beside that; the stride; the offsets and weights of neighbours in earlier rows; and the shift of sizes.
Context = tuple[tuple[int, ...], int, Array, Array, int]


@kernel
def token_of(number: int) -> int:
    """0 to 7 stand for themselves; above that, four tokens share each octave."""
    raw_bits = 61 - leading_zeros(number | 4)
    return 4 * raw_bits + (number >> raw_bits)


@kernel
def _first_of(token: int) -> int:
    raw_bits = max(token // 4 - 1, 0)
    return (token - 4 * raw_bits) << raw_bits


@kernel
def _power(base: int, exponent: int) -> int:
    """Of a fraction with 30 bits."""
    result = 1 << 30
    while exponent and result:
        if exponent & 1:
            result = result * base >> 30
        base = base * base >> 30
        exponent >>= 1
    return result


@kernel
def _start_counts(counts: Array, level: int, shift: int) -> None:
    mean = max((_first_of(level) + _first_of(level + 1)) << 3 if level else 1, 1) << shift  # in 1/1024
    ratio = (1 << 30) - (1 << 40) // (mean + 1024)
    above = 1 << 30
    for token in range(len(counts)):
        following = _first_of(token + 1)
        beyond = (_power(ratio, (following + 1) // 2) + _power(ratio, following // 2 + 1)) // 2
        counts[token] = max(above - beyond, 0) * (_PRIOR_OBSERVATIONS * _OBSERVATION) >> 30
        above = beyond


@kernel
def _rebuild(table: Array, tokens: int, is_new: bool, level: int, shift: int, decoding: bool) -> int:
    """Share 65,536 among the tokens by their counts, and say how many to code until the next time."""
    counts, edges, shortcuts = table[_COUNTS : _COUNTS + tokens], table[_EDGES:], table[_SHORTCUTS:]
    if is_new:
        _start_counts(counts, level, shift)
    total = 1
    for count in counts:
        total += count
    scale = ((65536 - len(counts)) << 30) // total
    below = 0
    for token in range(len(counts)):
        edges[token] = (below * scale >> 30) + token
        below += counts[token]
        if total > _FORGET_AT:
            counts[token] >>= 1
    edges[len(counts)] = 65536
    if decoding:
        token = 0
        for slot in range(64):
            while edges[token + 1] <= slot << 10:
                token += 1
            shortcuts[slot] = token
    return min(total // (4 * _OBSERVATION) + 1, 512)


@kernel
def _weigh_far(sums: Array, sizes: Array, start: int, offsets: Array, weights: Array) -> None:
    for index in range(len(sums)):
        sums[index] = (1 << WEIGHT_BITS - _LEVEL_BITS) - 1
    for tap in range(len(offsets)):
        weight, earlier = weights[tap], sizes[start - offsets[tap] :]
        for index in range(len(sums)):
            sums[index] += weight * earlier[index]


@kernel
def _finish(words: Array, written: int, low: int) -> int:
    # The interval is at least 2^32 wide, so one more word, followed by zeros, lies inside it.
    words[written] = (low + (1 << 32) - 1) >> 32
    for index in range(written, 0, -1):
        words[index - 1] += words[index] >> 16
        words[index] &= 65535
    return written + 1


@inlined
def _code(  # noqa: C901 - one loop for both directions, so that they cannot drift apart
    values: Array, groups: Array, words: Array, context: Context, tokens: int, decoding: bool
) -> int:
    near_weights, stride, far_offsets, far_weights, shift = context
    last_weight, second_weight, recent_weight, stride_weight, beside_weight = near_weights
    reach, chunk = stride + 2, 1024
    for offset in far_offsets:
        reach, chunk = max(reach, offset), min(chunk, offset)
    sizes, sums = np.zeros(reach + len(values), np.int16), np.empty(chunk, np.int32)
    tables, u = (
        np.empty(8 * _LEVELS * _TABLE, np.int32),
        np.uint64,
    )  # unsigned indices are not checked for wrapping
    until_rebuild = np.zeros(8 * _LEVELS, np.int32)  # 1 when it is due, and 0 for a table not yet used

    width, low, at = 1 << 48, 0, 0  # when decoding, `low` is the stream's place within the interval
    while decoding and at < 3:
        low = low << 16 | (words[at] if at < len(words) else 0)
        at += 1
    last = second = recent = 0
    for start in range(0, len(values), chunk):
        part, part_groups = values[start : start + chunk], groups[start:]
        part_sizes, strided = sizes[reach + start :], sizes[reach + start - stride - 1 :]
        _weigh_far(sums[: len(part)], sizes, reach + start, far_offsets, far_weights)
        if not decoding:  # an encoder knows the values, so it can weigh the near ones in bulk too
            for index in range(len(part)):
                part_sizes[index] = min(abs(int64(part[index])) >> shift, MAX_SIZE)
            before = sizes[reach + start - 2 :]
            for index in range(len(part)):
                near = second_weight * before[index] + last_weight * before[index + 1]
                near += stride_weight * strided[index + 1] + beside_weight * (
                    strided[index] + strided[index + 2]
                )
                sums[index] += near
        for index in range(len(part)):
            expected = sums[index] + (recent_weight * recent >> 8)
            if decoding:
                expected += stride_weight * strided[index + 1] + beside_weight * (
                    strided[index] + strided[index + 2]
                )
                expected += second_weight * second + last_weight * last
            level = token_of(expected >> WEIGHT_BITS - _LEVEL_BITS)
            chosen = part_groups[index] * _LEVELS + level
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
                    number = _first_of(token)
            else:
                number = int64(part[index]) << 1 ^ int64(part[index]) >> 63
                token = token_of(number)
            edge = tables[u(table + _EDGES + token)]
            low += -width * edge if decoding else width * edge
            width *= tables[u(table + _EDGES + token + 1)] - edge
            tables[u(table + _COUNTS + token)] += _OBSERVATION

            raw_bits = (token >> 2) - 1
            while raw_bits > 0 or width < 1 << 32:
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
                part[index] = number >> 1 ^ -(number & 1)
                second, last = last, min((number + 1) >> 1 >> shift, MAX_SIZE)
                part_sizes[index] = last
            recent = (7 * recent >> 3) + 32 * part_sizes[index]
    return at if decoding else _finish(words, at, low)


@kernel
def encode_values(values: Array, groups: Array, words: Array, context: Context, tokens: int) -> int:
    """Code int32 `values` as 16-bit numbers in int32 `words`, and return how many those are.

    Values of different `groups` (uint8, 0 to 7) use different tables. All their tokens are below `tokens`.
    """
    return _code(values, groups, words, context, tokens, False)


@kernel
def decode_values(values: Array, groups: Array, words: Array, context: Context, tokens: int) -> int:
    """Fill `values`. Returns 2 more than the number of words used, or -1 for words that no encoder writes."""
    return _code(values, groups, words, context, tokens, True)

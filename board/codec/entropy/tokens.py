"""A value of a plane is coded as a token, which tells its rough size, and raw bits, which tell the rest."""

import numpy as np

from sigedge.board.codec.primitives.kernel import (
    int32,
    int64,
    kernel,
    leading_zeros,
    subkernel,
    uint32,
    unsigned,
)
from sigedge.board.codec.primitives.wire import require
from sigedge.core.arrays import Array

MAX_TOKENS = 124  # enough for any int32
_WITH_RAW_BITS = np.uint64(0xF8F8F8F8F8F8F8F8)  # in eight tokens at once


@subkernel
def zigzag(value: int) -> int:
    """0, -1, 1, -2 become 0, 1, 2, 3."""
    return int64(value) << 1 ^ int64(value) >> 63


@subkernel
def unzigzag(number: int) -> int:
    return number >> 1 ^ -(number & 1)


@subkernel
def _raw_bits_in(number: int) -> int:
    return 61 - leading_zeros(number | 4)


@subkernel
def token_of(number: int) -> int:
    """0 to 7 stand for themselves; above that, four tokens share each octave."""
    return 4 * _raw_bits_in(number) + (number >> _raw_bits_in(number))


@subkernel
def raw_bits_of(token: int) -> int:
    return (token >> 2) - (token > 3)


@subkernel
def first_of(token: int) -> int:
    return (token - 4 * raw_bits_of(token)) << raw_bits_of(token)


def blank_tokens(count: int) -> Array:
    """With zeros up to a multiple of eight."""
    return np.zeros(count + -count % 8, np.uint8)


def split(values: Array) -> tuple[Array, Array]:
    """Flat int32 `values` as tokens, padded as `blank_tokens`, and their raw bits in uint32 words."""
    tokens, words = blank_tokens(len(values)), np.empty(len(values) + 1, np.uint32)
    bits = _split(values, tokens, tokens.view(np.uint64), words)
    return tokens, words[: -(-bits // 32)]


def join(tokens: Array, raw_words: Array, count: int) -> Array:
    """The `count` values that `split` took apart."""
    values = np.empty(count, np.int32)
    padded = np.concatenate([raw_words, np.zeros(10, np.uint32)])  # eight values may overrun unseen
    bits = _join(values, tokens, tokens.view(np.uint64), padded, 32 * len(raw_words))
    require(-(-bits // 32) == len(raw_words), "its raw bits do not add up")
    return values


@kernel
def _split(values: Array, tokens: Array, octets: Array, words: Array) -> int:
    for index in range(len(values)):
        tokens[index] = min(uint32(zigzag(values[index])), uint32(8))
    waiting = bits = 0
    for octet in range(len(octets)):
        if octets[octet] & _WITH_RAW_BITS:
            for index in range(8 * octet, min(8 * octet + 8, len(values))):
                number, held = zigzag(values[unsigned(index)]), bits & 31
                tokens[unsigned(index)], count = token_of(number), _raw_bits_in(number)
                waiting |= (number & (1 << count) - 1) << held
                words[unsigned(bits >> 5)] = waiting
                waiting >>= held + count & 32
                bits += count
    words[bits >> 5] = waiting
    return bits


@kernel
def _join(values: Array, tokens: Array, octets: Array, words: Array, most_bits: int) -> int:
    for index in range(len(values)):
        values[index] = unzigzag(int32(tokens[index]))
    bits = 0
    for octet in range(len(octets)):
        if octets[octet] & _WITH_RAW_BITS and bits <= most_bits:
            for index in range(8 * octet, min(8 * octet + 8, len(values))):
                token, at = int64(tokens[unsigned(index)]), unsigned(bits >> 5)
                window = (int64(words[at + unsigned(1)]) << 32 | int64(words[at])) >> (bits & 31)
                values[unsigned(index)] = unzigzag(first_of(token) | window & (1 << raw_bits_of(token)) - 1)
                bits += raw_bits_of(token)
    return bits

"""The entropy coder of large planes: rANS with stored tables, and integers alone.

A row is coded in four passes over interleaved columns. No value's context includes one of its own pass, so
a pass finds its contexts in bulk, and the processor works on several of its tokens at once.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sigedge.board.codec.entropy.adaptive import get_adaptive, put_adaptive
from sigedge.board.codec.entropy.neighbours import Layout, Neighbourhoods, running_mean
from sigedge.board.codec.entropy.tokens import MAX_TOKENS, blank_tokens, join, split
from sigedge.board.codec.primitives.kernel import int64, kernel, subkernel, uint16, unsigned
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

_RUN = 4  # columns that are left out together if they hold only zeros
_USUAL_WEIGHTS = np.array([90, 60, 35, 40, 120, 100, 50, 30, 50], np.uint8)
_GROUPS, _LEVELS, _TOKENS = 8, 32, 128  # a symbol is (group * 32 + level) * 128 + token
_SYMBOLS = _GROUPS * _LEVELS * _TOKENS
_SIZES = 2048  # expected, in 64ths
_LEVEL_STARTS = (
    *(1, 2, 4, 7, 11, 16, 23, 32, 45, 64, 88, 120, 152, 184, 216, 248),
    *(280, 312, 344, 376, 416, 464, 512, 576, 640, 736, 832, 960, 1152, 1408, 1792),
)
_LEVEL_OF = np.searchsorted(_LEVEL_STARTS, np.arange(_SIZES), "right")
_FIRST_SYMBOLS = ((_LEVELS * np.arange(_GROUPS)[:, None] + _LEVEL_OF) * _TOKENS).astype(np.uint16).ravel()
_SLOT_BITS = 15
_SLOTS = 1 << _SLOT_BITS
_SHORTCUT_BITS = 6  # a decoder's search starts anew every 64 slots: 4 * _TOKENS shortcuts for a context
_LEAST_STATE = 1 << 17  # and a state is below 2^32 times that
_MAX_ROOT = 1 << 12


def put_tabled(out: Writer, plane: Array, layout: Layout, groups: Array | None) -> None:
    layout = _with_even_stride(layout)
    tokens, raw_words = split(np.ascontiguousarray(plane, np.int32).ravel())
    weights = _neighbourhoods(layout).fit(tokens + 1 >> 1, _USUAL_WEIGHTS)
    largest = tokens[: plane.size].reshape(layout.rows, -1).max(axis=0)
    empty_runs = np.maximum.reduceat(largest, np.arange(0, layout.columns, _RUN)) == 0
    passes = _Passes.of(layout, weights, empty_runs)
    symbols = np.empty(layout.rows * len(passes.places), np.uint16)
    counts = np.zeros((_GROUPS * _LEVELS, _TOKENS), np.int32)
    _count_symbols(tokens, layout.flat(groups), passes, symbols, counts.ravel())

    counts = counts[:, : int(largest.max()) + 1]
    is_used = counts.sum(axis=1) > 0
    # A count is known to about its root, so finer steps than these would cost more than they save.
    roots = np.ceil(np.sqrt(counts[is_used]) / 1.5 - 0.5).astype(np.int32)
    words, states = np.empty(len(symbols) // 2 + 4, np.uint32), np.empty(4, np.int64)
    first = _encode(symbols, _edges(is_used, roots), words, states)

    out.array(weights, np.uint8)
    out.count(roots.shape[1])
    for small in (empty_runs[None], is_used.reshape(_GROUPS, _LEVELS), roots.T):
        put_adaptive(out, small)
    out.count(*states.tolist())
    for stored in (words[first:], raw_words):
        out.count(len(stored))
        out.array(stored, np.uint32)


def get_tabled(source: Reader, layout: Layout, groups: Array | None) -> Array:
    layout, count = _with_even_stride(layout), layout.rows * layout.columns
    weights, kinds = source.array(len(_USUAL_WEIGHTS), np.uint8), source.count(MAX_TOKENS, 1)
    empty_runs = get_adaptive(source, Layout(1, -(-layout.columns // _RUN)))[0] != 0
    is_used = get_adaptive(source, Layout(_GROUPS, _LEVELS)).ravel() != 0
    roots = get_adaptive(source, Layout(kinds, int(np.count_nonzero(is_used)))).T
    require(((roots >= 0) & (roots <= _MAX_ROOT)).all() and roots.any(axis=1).all(), "a table is impossible")
    states = np.array([source.count((_LEAST_STATE << 32) - 1, _LEAST_STATE) for _ in range(4)])
    words, raw_words = (source.array(source.count(count), np.uint32) for _ in range(2))

    tables = np.empty(5 * _SYMBOLS, np.uint16)
    tables[:_SYMBOLS] = _edges(is_used, roots)
    tokens, passes = blank_tokens(count), _Passes.of(layout, weights, empty_runs)
    read = _decode(tokens, layout.flat(groups), passes, tables, words, states)
    require(read == len(words) and (states == _LEAST_STATE).all(), "its coded values do not add up")
    return join(tokens, raw_words, count).reshape(layout.rows, layout.columns)


def _with_even_stride(layout: Layout) -> Layout:
    """An odd one would mix the passes up. Without blocks, 2 makes them halve the gaps between columns."""
    return replace(layout, stride=2) if layout.stride % 8 else layout


@lru_cache(16)
def _neighbourhoods(layout: Layout) -> Neighbourhoods:
    """Of those in the value's own row, only the left halves."""
    row, stride = layout.columns, layout.stride
    far = [row], [row - 1, row + 1], [max(row - stride, 1), row + stride], [layout.period * row]
    return Neighbourhoods.of(*far, running_mean(row), [1], [3], [stride - 1, stride + 1], [stride])


class _Passes(NamedTuple):
    """What the kernels need to find the contexts of a plane."""

    rows: int
    stride: int
    group_mask: int
    places: Array  # the columns that are coded, pass after pass
    borders: Array  # of the passes among those
    weights: Array  # in 512ths
    gains: Array  # each pass scales up the neighbours that it sees, so that all expect the same on average
    sizes: Array  # of the last rows, in a ring, with zeros at both sides
    means: Array  # running down each column, in 1024ths
    sums: Array
    keys: Array  # group * `_SIZES` + expected size

    @staticmethod
    def of(layout: Layout, stored_weights: Array, empty_runs: Array) -> "_Passes":
        columns = np.flatnonzero(~empty_runs.repeat(_RUN)[: layout.columns])
        turns = (2 * (columns & 1) + (columns // layout.stride & 1)).astype(np.uint8)
        weights = [byte * byte >> 7 for byte in stored_weights.tolist()]
        far = 1 + sum(weights[:5]) + weights[1] + weights[2]
        near, strided = 2 * (weights[5] + weights[6]) + 4 * weights[7], 2 * weights[8]
        seen = far, far + strided, far + near, far + near + strided
        return _Passes(
            layout.rows,
            layout.stride,
            _GROUPS - 1 if layout.stride == 2 else 1,  # more tables do not repay in a plane with blocks
            columns[np.argsort(turns, kind="stable")].astype(np.uint32),
            np.bincount(turns + 1, minlength=5).cumsum(),
            np.array(weights, np.uint16),
            np.array([min(4096 * (far + seen[3]) // one, 65535) for one in seen], np.uint16),
            np.zeros((layout.period + 1, layout.columns + 2 * layout.stride + 2), np.uint16),
            *np.zeros((3, layout.columns), np.uint16),
        )


def _edges(is_used: Array, roots: Array) -> Array:
    """Where each symbol's slots begin. A context without a table gives them all to token 0."""
    counts = np.square(roots, dtype=np.int64)
    slots = counts * (_SLOTS - roots.shape[1]) // counts.sum(axis=1, keepdims=True) + (roots > 0)
    slots[np.arange(len(slots)), roots.argmax(axis=1)] += _SLOTS - slots.sum(axis=1)
    edges = np.full((len(is_used), _TOKENS), _SLOTS, np.uint16)
    edges[:, 0] = 0
    edges[is_used, 1 : roots.shape[1] + 1] = slots.cumsum(axis=1)
    return edges.ravel()


@subkernel
def _upper_half(one: int, other: int) -> int:
    """Of the product of two uint16, which is one vector instruction."""
    return uint16(uint16(one) * uint16(other) >> unsigned(16))


@subkernel
def _find_keys(passes: _Passes, row: int, turn: int, tokens: Array, groups: Array) -> None:
    """For one pass of a row, from the `tokens` of the passes before it. Sums wrap at 2^16."""
    ring, weights, means, sums, keys = passes.sizes, passes.weights, passes.means, passes.sums, passes.keys
    u, stride, margin = unsigned, unsigned(passes.stride), passes.stride + 1
    latest = row - (turn == 0)  # the row that the pass before this one added to
    own, oldest = ring[(latest + len(ring)) % len(ring)], ring[(row + 1) % len(ring)]
    known, row_groups = tokens[max(latest, 0) * len(sums) :], groups[row * len(sums) :]
    for column in range(len(sums) if latest >= 0 else 0):
        own[u(margin + column)] = uint16(known[column] + 1) >> 1
    if turn == 0:
        up, beside, strided, periodic, mean = weights[0], weights[1], weights[2], weights[3], weights[4]
        for column in range(len(sums)):
            means[column] += 128 * own[u(margin + column)] - (uint16(means[column] + 7) >> 3)
        for column in range(len(sums)):
            at = u(margin + column)
            total = up * own[at] + beside * (own[at - u(1)] + own[at + u(1)]) + periodic * oldest[at]
            total += strided * (own[at - stride] + own[at + stride])
            sums[column] = total + _upper_half(means[column], 64 * mean)
    if turn == 2:
        first, third, beside = weights[5], weights[6], weights[7]
        for column in range(len(sums)):
            at = u(margin + column)
            left, right = at - stride, at + stride
            total = first * (own[at - u(1)] + own[at + u(1)]) + third * (own[at - u(3)] + own[at + u(3)])
            total += beside * (own[left - u(1)] + own[left + u(1)] + own[right - u(1)] + own[right + u(1)])
            sums[column] += total
    strided, gain = uint16(weights[8] * (turn & 1)), passes.gains[turn]
    for column in range(len(sums)):
        at = u(margin + column)
        expected = _upper_half(sums[column] + strided * (own[at - stride] + own[at + stride]), gain)
        keys[column] = min(expected, uint16(_SIZES - 1)) + _SIZES * (row_groups[column] & passes.group_mask)


@kernel
def _count_symbols(tokens: Array, groups: Array, passes: _Passes, symbols: Array, counts: Array) -> None:
    places, keys, done = passes.places, passes.keys, unsigned(0)
    for row in range(passes.rows):
        own = tokens[row * len(keys) :]
        for turn in range(4):
            _find_keys(passes, row, turn, tokens, groups)
            for index in range(passes.borders[turn], passes.borders[turn + 1]):
                column = places[unsigned(index)]
                symbols[done] = symbol = _FIRST_SYMBOLS[keys[column]] + own[column]
                counts[symbol] += 1
                done += unsigned(1)


@kernel
def _encode(symbols: Array, edges: Array, words: Array, states: Array) -> int:
    """Last symbol first, into the end of `words`. Returns where they begin. Four states take turns."""
    at = len(words)
    a = b = c = d = _LEAST_STATE
    for index in range(len(symbols) - 1, -1, -1):
        symbol = symbols[unsigned(index)]
        edge = int64(edges[symbol])
        slots = edges[symbol + unsigned(1)] - edge
        is_full = int64(d >= slots * (_LEAST_STATE << 32 - _SLOT_BITS))  # too hard to foresee for a branch
        words[unsigned(at - 1)], d = d, d >> 32 * is_full
        at -= is_full
        # This is d // slots exactly, since d is far below 2^53. Floats divide faster.
        a, b, c, d = d + edge + int64((d + 0.5) * (1.0 / slots)) * (_SLOTS - slots), a, b, c
    states[0], states[1], states[2], states[3] = a, b, c, d
    return at


@subkernel
def _fill_shortcuts(tables: Array) -> None:
    """After the edges, the symbol at which the search for a slot starts."""
    for first in range(0, _SYMBOLS, _TOKENS):
        shortcuts, symbol = tables[_SYMBOLS + 4 * first :], first
        while tables[symbol] < _SLOTS:
            start, stop = int64(tables[symbol]) - 1, int64(tables[symbol + 1]) - 1
            for place in range((start >> _SHORTCUT_BITS) + 1, (stop >> _SHORTCUT_BITS) + 1):
                shortcuts[unsigned(place)] = symbol
            symbol += 1


@kernel
def _decode(tokens: Array, groups: Array, passes: _Passes, tables: Array, words: Array, states: Array) -> int:
    """Fill `tokens`, and move `states` on. Returns how many words that took."""
    u, places, keys, at = unsigned, passes.places, passes.keys, 0
    a, b, c, d = u(states[0]), u(states[1]), u(states[2]), u(states[3])
    _fill_shortcuts(tables)
    for row in range(passes.rows):
        own = tokens[row * len(keys) :]
        for turn in range(4):
            _find_keys(passes, row, turn, tokens, groups)
            for index in range(passes.borders[turn], passes.borders[turn + 1]):
                column, slot = places[u(index)], a & u(_SLOTS - 1)
                shortcut = u(4) * _FIRST_SYMBOLS[keys[column]] + (slot >> u(_SHORTCUT_BITS))
                symbol = u(tables[u(_SYMBOLS) + shortcut])
                while tables[symbol + u(1)] <= slot:
                    symbol += u(1)
                edge = u(tables[symbol])
                state = (tables[symbol + u(1)] - edge) * (a >> u(_SLOT_BITS)) + slot - edge
                if state < u(_LEAST_STATE):
                    state = state << u(32) | (u(words[u(at)]) if at < len(words) else u(0))
                    at += 1
                a, b, c, d = b, c, d, state
                own[column] = symbol & u(_TOKENS - 1)
    states[0], states[1], states[2], states[3] = a, b, c, d
    return at

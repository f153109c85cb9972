"""Sizes under the three classical lossless coders that the GAN codec's paper compares with."""

import heapq

import numpy as np

from sigedge.core.arrays import Array


def huffman_bytes(values: Array) -> int:
    """One code over the samples, with a table of each value and its code's length."""
    weights = np.unique(values, return_counts=True)[1].tolist()
    table_bytes, bits = len(weights) * (values.itemsize + 1), 0
    heapq.heapify(weights)
    while len(weights) > 1:
        merged = heapq.heappop(weights) + heapq.heappop(weights)
        bits += merged  # each merge makes the codes of all the samples under it one bit longer
        heapq.heappush(weights, merged)
    return table_bytes + -(-bits // 8)


def lzw_bytes(values: Array) -> int:
    """Over the stored bytes, with codes that grow from 9 to 16 bits, and then start again."""
    data = values.tobytes()
    known: dict[tuple[int, int], int] = {}
    prefix, bits = data[0], 0
    for byte in data[1:]:
        if (prefix, byte) in known:
            prefix = known[prefix, byte]
            continue
        bits += (256 + len(known)).bit_length()
        known[prefix, byte] = 256 + len(known)
        if 256 + len(known) == 1 << 16:
            known.clear()
        prefix = byte
    return -(-(bits + (256 + len(known)).bit_length()) // 8)


def run_length_bytes(values: Array) -> int:
    """Pairs of a value and a count of up to 256."""
    flat = values.ravel()
    runs = np.diff(np.flatnonzero(flat[1:] != flat[:-1]), prepend=-1, append=len(flat) - 1)
    return int(np.sum(-(-runs // 256))) * (values.itemsize + 1)

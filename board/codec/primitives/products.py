"""Matrix products in tiles so small that BLAS keeps them on the calling thread.

Left to itself it would take every core, whatever `threads` a model was given.
"""

import numpy as np

from sigedge.core.arrays import Array

_TILE_PRODUCTS = 1 << 18


def times(rows: Array, matrix: Array) -> Array:
    """`rows` [many, k] @ `matrix` [k, n]."""
    tile = max(_TILE_PRODUCTS // matrix.size, 2)
    if len(rows) <= tile:
        return rows @ matrix
    out, whole = np.empty((len(rows), matrix.shape[1]), rows.dtype), len(rows) - len(rows) % tile
    np.matmul(
        rows[:whole].reshape(-1, tile, len(matrix)), matrix, out[:whole].reshape(-1, tile, out.shape[1])
    )
    np.matmul(rows[whole:], matrix, out[whole:])
    return out


def mix_rows(matrix: Array, groups: Array, out: Array) -> None:
    """`matrix` [k, k] @ each of `groups` [n, k, many], into `out`."""
    tile = _TILE_PRODUCTS // matrix.size
    for start in range(0, groups.shape[2], tile):
        np.matmul(matrix, groups[:, :, start : start + tile], out[:, :, start : start + tile])


def moments(rows: Array) -> Array:
    """`rows.T @ rows` for [a multiple of 128, up to 45]."""
    tiles = rows.reshape(-1, 128, rows.shape[1])
    return (tiles.transpose(0, 2, 1) @ tiles).sum(axis=0)

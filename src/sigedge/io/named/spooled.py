"""An array that is too long for memory, and is collected piece by piece in a scratch file."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from sigedge.core.arrays import Array


class Spooled:
    """It grows along `axis`, which is its first or its last."""

    def __init__(self, scratch: IO[bytes], first: Array, axis: int) -> None:
        self.axis, self.dtype, self.shape = axis, first.dtype, first.shape
        self._scratch, self._pieces = scratch, 1
        np.save(scratch, first, allow_pickle=False)

    def append(self, piece: Array) -> None:
        np.save(self._scratch, piece, allow_pickle=False)
        self._pieces, self.dtype = self._pieces + 1, np.result_type(self.dtype, piece.dtype)
        self.shape = tuple(size + piece.shape[at] * (at == self.axis) for at, size in enumerate(self.shape))

    def pieces(self) -> Iterator[Array]:
        self._scratch.seek(0)
        return (np.load(self._scratch).astype(self.dtype, copy=False) for _ in range(self._pieces))


def write_npy(file: IO[bytes], values: Array | Spooled) -> None:
    if not isinstance(values, Spooled):
        np.lib.format.write_array(file, np.asarray(values), allow_pickle=False)
        return
    # In Fortran's order the last axis varies most slowly, so that its pieces follow each other.
    described = np.lib.format.dtype_to_descr(values.dtype)
    header = {"descr": described, "fortran_order": values.axis > 0, "shape": values.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for piece in values.pieces():
        file.write(piece.tobytes("F" if values.axis else "C"))

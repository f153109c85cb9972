"""Arrays too large for memory, as memory-mapped .npy files."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file
from sigedge.io import npy
from sigedge.io.files import naming


def open_rows(path: PathLike) -> Array:
    """A .npy file as a read-only [rows, samples] array in its stored dtype."""
    with naming(path):
        Path(path).stat()
        return npy.checked_rows(npy.mapped(Path(path)))


def plain_array_shape(path: PathLike) -> tuple[int, ...] | None:
    """The stored shape of a .npy file that `open_rows` takes; None for a table or any other file."""
    if Path(path).suffix.lower() != ".npy" or not Path(path).is_file():
        return None
    with naming(path):
        values = npy.mapped(Path(path))
    return values.shape if isinstance(values, np.ndarray) and not values.dtype.names else None


@contextmanager
def create_rows(path: PathLike, shape: tuple[int, ...]) -> Iterator[Array]:
    """Yield a writable float64 array, which becomes the .npy file `path` only if the block succeeds."""
    if not math.prod(shape):
        raise SigedgeError(f"An array of shape {shape} holds no samples to write.")
    with whole_file(path) as scratch:
        values = np.lib.format.open_memmap(scratch, "w+", np.float64, shape)
        # The file is sparse so far, and a full disk would end the process with SIGBUS at some store.
        with scratch.open("rb+") as file:
            _reserve(file.fileno(), scratch.stat().st_size)
        yield values
        values.flush()


def _reserve(descriptor: int, size_bytes: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, size_bytes)
        return
    free = os.fstatvfs(descriptor)
    if free.f_bavail * free.f_frsize < size_bytes:
        raise OSError(f"{size_bytes:,} bytes do not fit on the disk")

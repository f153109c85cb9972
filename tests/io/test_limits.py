"""Small files that stand for huge ones are refused without taking the memory."""

import struct
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pytest

from sigedge import SigedgeError, read

HUGE = {"descr": "<f8", "fortran_order": False, "shape": (3, 10**9)}


def sparse_text(path):
    with path.open("wb") as file:
        file.write(b"1,2\n" * 2000)
        file.truncate(3 * 10**9)


def sparse_npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, HUGE | {"descr": "|i1"})
        file.truncate(file.tell() + 3 * 10**9)


def lying_npz(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("signal.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, HUGE)


def unwritten_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("signal", HUGE["shape"], "f8", chunks=True)


def packed_mat(path):
    elements = zlib.compress(struct.pack("<II", 14, 2**32 - 8) + bytes(100))
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"
    path.write_bytes(header + struct.pack("<II", 15, len(elements)) + elements)


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def endless_line(path):
    path.write_text("1," * 2_000_000)


def many_columns(path):
    path.write_text(("1.5," * 30_000 + "\n") * 3)


@pytest.mark.parametrize(
    "make",
    [sparse_text, sparse_npy, lying_npz, unwritten_hdf5, packed_mat, stray_cell, endless_line, many_columns],
)
def test_refused_in_little_memory(tmp_path, make):
    make(tmp_path / "huge")
    tracemalloc.start()
    try:
        with pytest.raises(SigedgeError, match="the limit is"):
            read(tmp_path / "huge")
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()

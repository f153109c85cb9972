"""MATLAB's .mat, versions 5 and 7.3. A struct's fields are named 'struct/field'."""

import os
import re
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import texts
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_UNPACKED_BYTES, MAX_VALUES, check_limit
from sigedge.io.named.variables import Variables, beside_samples
from sigedge.io.options import Options

_HEADER_BYTES = 128
_COMPRESSED = 15  # the type of an element
_MAX_SAVED_BYTES = 2**31
_VALID_NAME = re.compile(r"[A-Za-z]\w{0,62}(/[A-Za-z]\w{0,62})*", re.ASCII)


def load(path: Path, options: Options) -> Variables:
    with path.open("rb") as file:
        is_hdf5 = file.read(_HEADER_BYTES).endswith((b"\x00\x02IM", b"\x02\x00MI"))  # the version
    return _load_hdf5(path, options) if is_hdf5 else _load_classic(path)


def _load_hdf5(path: Path, options: Options) -> Variables:
    from sigedge.io import hdf5

    stored, arrays = hdf5.load(path, options), {}
    unkept = list(stored.unkept)
    for name, values in stored.arrays.items():
        attributes = stored.attributes.get(name, {})
        if name.startswith("#"):  # the contents of cells and objects
            continue
        if "MATLAB_object_decode" in attributes or name.endswith(("/real", "/imag")):
            unkept.append(f"the object or complex array {name!r}")
        elif "MATLAB_empty" in attributes:
            arrays[name] = np.empty((0, 0))
        elif texts(attributes.get("MATLAB_class", np.empty(0))) == ["char"]:
            arrays[name] = np.array(["".join(map(chr, row)) for row in values.T])
        else:
            arrays[name] = values.T  # MATLAB stores columns first
    return replace(stored, arrays=arrays, attributes={}, unkept=tuple(unkept))


def _load_classic(path: Path) -> Variables:
    import scipy.io

    arrays: dict[str, Array] = {}
    unkept: list[str] = []

    def gather(name: str, value: Any) -> None:
        if type(value) is not np.ndarray:
            unkept.append(f"the object or sparse array {name!r}")
        elif value.dtype.names and value.size == 1:
            for key in value.dtype.names:
                gather(f"{name}/{key}", value[key].item())
        elif not value.dtype.hasobject:
            arrays[name] = value
        elif all(np.shape(one) == (1,) and one.dtype.kind == "U" for one in value.flat):
            arrays[name] = np.array([one[0] for one in value.flat], dtype=str)
        else:
            unkept.append(f"the cell or struct array {name!r}")

    with parsing("a MAT file"):
        check_limit(_unpacked_bytes(path), MAX_UNPACKED_BYTES, "bytes when unpacked")
        sizes = [
            int(np.prod(shape, dtype=float)) for _, shape, kind in scipy.io.whosmat(path) if kind != "sparse"
        ]
        check_limit(max(sizes, default=0), MAX_VALUES, "values in one array")
        for name, value in scipy.io.loadmat(path).items():
            if not name.startswith("__"):
                gather(name, value)
    return Variables(arrays, unkept=tuple(unkept))


def _unpacked_bytes(path: Path) -> int:
    """From the tags of the elements, of which only the first bytes are unpacked."""
    total = 0
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        while header.startswith(b"MATLAB") and len(head := file.read(tag.size)) == tag.size:
            element, size = tag.unpack(head)
            start = file.read(min(size, 4096))
            total += (
                tag.unpack(zlib.decompressobj().decompress(start, tag.size))[1]
                if element == _COMPRESSED
                else size
            )
            file.seek(size - len(start), os.SEEK_CUR)
    return total


def _is_held(name: str, values: Array) -> bool:
    return bool(_VALID_NAME.fullmatch(name)) and values.dtype.kind != "M" and values.nbytes < _MAX_SAVED_BYTES


def unheld(variables: Variables) -> list[str]:
    others = [
        name for name, values in variables.arrays.items() if name != variables.main and _is_held(name, values)
    ]
    attributes = {key for own in variables.attributes.values() for key in own} & {"rate_hz"}
    return beside_samples(variables, (*others, *attributes))


def save(path: Path, variables: Variables) -> None:
    import scipy.io

    check_limit(variables.values.nbytes, _MAX_SAVED_BYTES - 1024, "bytes in one array for a MAT file")
    tree: dict[str, Any] = {} if variables.rate_hz is None else {"rate_hz": variables.rate_hz}
    for name, values in variables.arrays.items():
        if _is_held(name, values) or name == variables.main:
            *groups, last = name.split("/") if _VALID_NAME.fullmatch(name) else ["signal"]
            node = tree
            for group in groups:
                node = node.setdefault(group, {})
            node[last] = values
    with path.open("wb") as file:
        scipy.io.savemat(file, tree, long_field_names=True)

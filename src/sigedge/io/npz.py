"""NumPy's .npz. An attribute is stored as the array 'owner@key'."""

import math
import zipfile
from pathlib import Path

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_UNPACKED_BYTES, MAX_VALUES, check_limit
from sigedge.io.named.spooled import write_npy
from sigedge.io.named.variables import Variables, fields_apart
from sigedge.io.options import Options


def load(path: Path, options: Options) -> Variables:
    arrays: dict[str, Array] = {}
    attributes: dict[str, dict[str, Array]] = {}
    unkept = []
    with parsing("a .npz archive"), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise SigedgeError(
                "It is a zip archive with no NumPy array in it. Unpack it, and read its files."
            )
        check_limit(sum(member.file_size for member in members), MAX_UNPACKED_BYTES, "bytes when unpacked")
        headers = [_header(archive, member) for member in members]
        check_limit(max(count for count, _ in headers), MAX_VALUES, "values in one array")
        check_limit(
            sum(count * dtype.itemsize for count, dtype in headers), MAX_UNPACKED_BYTES, "bytes of arrays"
        )
        for member, (_, dtype) in zip(members, headers, strict=True):
            name = member.filename.removesuffix(".npy")
            if dtype.hasobject:
                unkept.append(f"the pickled variable {name!r}")
                continue
            with archive.open(member) as file:
                values = np.lib.format.read_array(file, allow_pickle=False)
            owner, mark, key = name.partition("@")
            if mark:
                attributes.setdefault(owner, {})[key] = values
            else:
                arrays |= fields_apart(name, values)
        unkept += [f"the file {name!r}" for name in archive.namelist() if not name.endswith((".npy", "/"))]
    return Variables(arrays, attributes, unkept=tuple(unkept))


def _header(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, np.dtype[np.generic]]:
    """The number and type of a member's values."""
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    return math.prod(shape), dtype


def unheld(variables: Variables) -> list[str]:
    return []


def save(path: Path, variables: Variables) -> None:
    attributes = {
        f"{owner}@{key}": one for owner, own in variables.attributes.items() for key, one in own.items()
    }
    # np.savez would take a variable called 'file' for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in (variables.arrays | attributes).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                write_npy(file, values)

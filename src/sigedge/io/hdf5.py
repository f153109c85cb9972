"""HDF5, which also underlies netCDF-4 and MAT 7.3."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import texts
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_UNPACKED_BYTES, MAX_VALUES, check_limit
from sigedge.io.named.spooled import Spooled
from sigedge.io.named.variables import Variables, fields_apart
from sigedge.io.options import Options


def load(path: Path, options: Options) -> Variables:
    arrays: dict[str, Array] = {}
    attributes: dict[str, dict[str, Array]] = {}
    unkept: list[str] = []
    with parsing("HDF5"), h5py.File(path, "r") as file:
        nodes: dict[str, Any] = {"": file}
        file.visititems(nodes.__setitem__)
        datasets = {name: node for name, node in nodes.items() if isinstance(node, h5py.Dataset)}
        check_limit(
            max((one.size or 0 for one in datasets.values()), default=0), MAX_VALUES, "values in one array"
        )
        size_bytes = sum((one.size or 0) * one.dtype.itemsize for one in datasets.values())
        check_limit(size_bytes, MAX_UNPACKED_BYTES, "bytes of arrays")
        for name, node in nodes.items():
            if isinstance(node, h5py.Group):
                links = (key for key in node if not isinstance(node.get(key, getlink=True), h5py.HardLink))
                unkept += [f"the link {key!r}" for key in links]
            for key in node.attrs:
                if (value := _plain(node.attrs[key])) is None:
                    unkept.append(f"the attribute {key!r}")
                else:
                    attributes.setdefault(name, {})[key] = value
        for name, dataset in datasets.items():
            # Samples that lie in other files are not followed there.
            parts = (
                {name: None}
                if dataset.external or dataset.is_virtual or dataset.shape is None
                else fields_apart(name, dataset[...])
            )
            plain = {key: _plain(one) for key, one in parts.items()}
            arrays |= {key: one for key, one in plain.items() if one is not None}
            unkept += [f"the dataset {key!r}" for key, one in plain.items() if one is None]
    return Variables(arrays, attributes, unkept=tuple(unkept))


def _plain(value: Any) -> Array | None:
    """Numbers or text; nothing for references and ragged arrays."""
    values = np.asarray(value)
    if not values.dtype.hasobject:
        return values
    if all(isinstance(one, bytes | str) for one in values.flat):
        return np.array(texts(values), dtype=str).reshape(values.shape)
    return None


def unheld(variables: Variables) -> list[str]:
    return []


def save(path: Path, variables: Variables) -> None:
    with h5py.File(path, "w") as file:
        for name, values in variables.arrays.items():
            if isinstance(values, Spooled):
                _save_pieces(file, name, values)
                continue
            has_checksum = values.size > 1 and values.dtype.kind in "iuf"
            file.create_dataset(name, data=_storable(values), fletcher32=has_checksum)
        for owner, attributes in variables.attributes.items():
            node = file[owner or "/"] if (owner or "/") in file else file.create_group(owner)
            for key, value in attributes.items():
                node.attrs[key] = _storable(value)


def _save_pieces(file: h5py.File, name: str, values: Spooled) -> None:
    dtype, first = _storable(np.empty(0, values.dtype)).dtype, 0
    dataset = file.create_dataset(name, values.shape, dtype, fletcher32=dtype.kind in "iuf")
    for piece in values.pieces():
        stop = first + piece.shape[values.axis]
        dataset[(slice(None),) * values.axis + (slice(first, stop),)], first = _storable(piece), stop


def _storable(values: Array) -> Array:
    values = np.asarray(values)
    return values.astype(str).astype(h5py.string_dtype()) if values.dtype.kind in "UM" else values

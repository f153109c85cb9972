"""What a file holds beside its scans, as an archive stores it: other variables, and attributes."""

import json
import math

import numpy as np

from sigedge.board.codec.archive import Archive
from sigedge.board.codec.container import RecordKind
from sigedge.board.codec.primitives.wire import MalformedError, Reader, Writer, require
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.io import Variables

MAX_BYTES = 1 << 30
_MAX_INDEX_BYTES = 1 << 26
_KINDS = "biufcSUMm"
_NO_SCANS = np.empty(0, np.uint8)


def pack_companions(variables: Variables) -> bytes:
    """All of `variables` but the values of its main array."""
    entries = [(None, name, one) for name, one in (variables.arrays | {variables.main: _NO_SCANS}).items()]
    named: list[tuple[str | None, str, Array]] = [*entries]
    named += [(owner, key, one) for owner, own in variables.attributes.items() for key, one in own.items()]
    if odd := [name for _, name, one in named if one.dtype.kind not in _KINDS]:
        raise SigedgeError(f"An archive cannot hold the type of {odd[0]!r}. Save it as numbers or text.")
    if sum(one.nbytes for _, _, one in named) > MAX_BYTES:
        raise SigedgeError(
            "The file's other variables take over 1 GiB. Save the large ones in files of their own."
        )
    index = [[owner, name, one.dtype.str, one.shape] for owner, name, one in named]
    out = Writer()
    out.deflated(json.dumps({"main": variables.main, "entries": index}).encode())
    out.deflated(b"".join(one.tobytes() for _, _, one in named))
    return bytes(out.data)


def read_companions(archive: Archive) -> Variables | None:
    """With an empty main array; None if they are lost. The scans of an archive without any are 'scans'."""
    if not archive.source.has_variables:
        return Variables({"scans": _NO_SCANS}, main="scans")
    for payload in archive.sound_payloads(RecordKind.VARIABLES):
        try:
            return _unpack(Reader(payload))
        except (MalformedError, ValueError, TypeError, LookupError, OverflowError, RecursionError):
            continue
    return None


def _unpack(source: Reader) -> Variables:
    index, content = json.loads(source.deflated(_MAX_INDEX_BYTES)), source.deflated(MAX_BYTES)
    variables, offset = Variables({}, {}, index["main"]), 0
    for owner, name, dtype_name, shape in index["entries"]:
        require(isinstance(name, str) and isinstance(owner, str | None), "a name is no text")
        require(
            dtype_name[0] in "<>|" and dtype_name[1] in _KINDS and min(shape, default=0) >= 0, "a type is odd"
        )
        dtype = np.dtype(dtype_name)
        require(dtype.kind in _KINDS, "a type is odd")
        array = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        (variables.arrays if owner is None else variables.attributes.setdefault(owner, {}))[name] = array
    require(variables.main in variables.arrays, "it names no scans")
    return variables

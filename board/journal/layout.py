"""The bytes of one file: a header, then checksummed blocks, of which a cut or damaged one spoils no other."""

import base64
import json
import math
import mmap
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, TypeAdapter

from sigedge.board.pipeline.blocks import Block, End, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, texts
from sigedge.core.signal import Signal
from sigedge.core.storage import whole_file

SUFFIX = ".sgr"
RAW_FOLDER = "raw"
FORMAT_VERSION = 2
# One row for each block of values. `begin` is where it or its first companion starts, and `body` its values.
INDEX = np.dtype(
    [(name, "i8") for name in ("begin", "body", "bytes", "first", "frames", "width", "flags")]
    + [("time_s", "f8"), ("type", "S4")]
)

_FILE_MARK, _BLOCK_MARK = b"\x89SGR", b"\x89BLK"
_FILE_HEAD = struct.Struct("<4sII")  # mark, version, bytes of JSON
_BLOCK_HEAD = struct.Struct("<4sQIIdI4sI")  # mark, first, frames, width, time_s, flags, type, bytes of data
_CHECKSUM_BYTES = 4
_HEAD_BYTES = _BLOCK_HEAD.size + _CHECKSUM_BYTES
_SEALED = 0x2144DF1C  # the CRC-32 of any bytes that end in their own
_SIGNAL = TypeAdapter(Signal)
_PACKETS, _TIMES, _CARRIED = b"sgz\0", b"tim\0", b"col\0"
_NUMBER_TYPE = re.compile(rb"[<>|]([iu][1248]|f[248])")
_LAST_FRAME = 1 << 62
_JOINED_BYTES = 1 << 20

Bytes = bytes | mmap.mmap


class DamagedHeaderError(SigedgeError):
    """Nothing in the file can be trusted."""


class _Additions(BaseModel):
    offset: int = 0
    carried: tuple[tuple[str, str], ...] = ()


class Header(NamedTuple):
    signal: Signal
    offset: int = 0  # added to the frame numbers, so that they go on rising from one start to the next
    carried: tuple[tuple[str, str], ...] = ()  # the name and unit of each column that blocks carry
    version: int = FORMAT_VERSION
    size_bytes: int = 0

    @classmethod
    def of(cls, block: Block, offset: int = 0) -> "Header":
        return cls(block.signal, offset, tuple((column.name, column.unit) for column in block.carried))


class Scan(NamedTuple):
    rows: Array  # of INDEX
    knots: dict[int, Array]  # by row, of blocks that have their own
    unread_bytes: int


def header_bytes(header: Header) -> bytes:
    described = vars(header.signal) | {"preamble": base64.b64encode(header.signal.preamble).decode()}
    text = json.dumps(described | {"offset": header.offset, "carried": header.carried}).encode()
    return _sealed(_FILE_HEAD.pack(_FILE_MARK, FORMAT_VERSION, len(text)) + text)


def block_bytes(block: Block, offset: int = 0) -> bytes:
    """The block, after the companions that hold its times and carried columns, if it has any."""

    def record(kind: bytes, data: bytes, width: int, time_s: float = block.time_s) -> bytes:
        place = (block.first + offset, block.frames, width, time_s, block.flags)
        return _sealed(_BLOCK_HEAD.pack(_BLOCK_MARK, *place, kind, len(data))) + _sealed(data)

    companions = b""
    if block.knots is not None:
        companions += record(_TIMES, block.knots.astype("<f8").tobytes(), 2, block.knots[-1, 1])
    if block.carried:
        values = (column.values for column in block.carried)
        columns = [one.tolist() if one.dtype.kind in "iuf" else texts(one) for one in values]
        companions += record(_CARRIED, json.dumps(columns, separators=(",", ":")).encode(), len(columns))
    if isinstance(block.data, bytes):
        return companions + record(_PACKETS, block.data, block.signal.width)
    return companions + record(block.data.dtype.str.encode(), block.data.tobytes(), block.data.shape[1])


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    """One file of all blocks, which are of one signal. It appears whole or not at all."""
    with whole_file(path) as scratch, scratch.open("wb") as file:
        for block in blocks:
            file.write((b"" if file.tell() else header_bytes(Header.of(block))) + block_bytes(block))
        if not file.tell():
            raise SigedgeError(
                f"There is no result to write into {path}. Write .csv, which may have no rows."
            )


@contextmanager
def opened(path: Path) -> Iterator[Bytes]:
    """The file's bytes, of which only those that are used are read."""
    with path.open("rb") as file:
        if not path.stat().st_size:
            yield b""
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data


def forget_pages(data: Bytes) -> None:
    """Lets go of what has been read, so that a long file does not fill the memory."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)


def read_header(data: Bytes) -> Header:
    _, _, text_bytes = _FILE_HEAD.unpack(data[: _FILE_HEAD.size].ljust(_FILE_HEAD.size))
    return _parsed_header(data[: _FILE_HEAD.size + text_bytes + _CHECKSUM_BYTES])


def scan(data: Bytes, begin: int, end: int) -> Scan:
    """The blocks between two places, from their heads. Their values are checked when they are read."""
    knots: dict[int, Array] = {}
    unread_bytes = [end - begin]

    def rows() -> Iterator[tuple[object, ...]]:
        count, companions_begin, companions_first = 0, 0, -1
        for body, (_, first, frames, width, time_s, flags, kind, size_bytes) in _heads(data, begin, end):
            unread_bytes[0] -= _HEAD_BYTES + size_bytes + _CHECKSUM_BYTES
            if first != companions_first:
                companions_begin, companions_first = body - _HEAD_BYTES, first
                knots.pop(count, None)
            if kind == _TIMES and (own := _knots(_body(data, body, size_bytes), frames)) is not None:
                knots[count] = own
            elif kind not in (_TIMES, _CARRIED):
                yield companions_begin, body, size_bytes, first, frames, width, flags, time_s, kind
                count, companions_first = count + 1, -1
                if size_bytes > mmap.PAGESIZE and not count % 64:
                    forget_pages(data)
        knots.pop(count, None)

    return Scan(np.fromiter(rows(), INDEX), knots, unread_bytes[0])


def read_ends(data: Bytes, header: Header) -> tuple[float, Flag, End] | None:
    """The time and flags of the first block, and the end of the last, if there is any."""
    begin, size_bytes = header.size_bytes, len(data)
    firsts = (head for _, head in _heads(data, begin, size_bytes) if head[6] not in (_TIMES, _CARRIED))
    if not (head := next(firsts, None)):
        return None
    position, marks, tail = size_bytes, 0, None
    while position > begin and (tail is None or not tail.rows.size or marks < 3):  # and two companions
        position, marks = max(begin, data.rfind(_BLOCK_MARK, begin, position)), marks + 1
        tail = scan(data, position, size_bytes)
    assert tail
    last, knots = tail.rows[-1], tail.knots.get(len(tail.rows) - 1)
    block = Block(
        header.signal, int(last["first"]), int(last["frames"]), float(last["time_s"]), b"", knots=knots
    )
    if header.signal.kind == "table":
        block = read_block(data, header, last) or replace(block, data=np.array([[block.time_s]]))
    return head[4], Flag(head[5]), End.of(block)


def read_block(data: Bytes, header: Header, row: np.void, knots: Array | None = None) -> Block | None:
    """The block of one row of the index, unless its values are damaged."""
    begin, body, size_bytes, first, frames, width, flags, time_s, _ = row.item()
    kind = bytes(row["type"])
    values: Array | bytes | None = _body(data, body, size_bytes)
    if isinstance(values, bytes) and kind + b"\0" != _PACKETS:
        fits = _NUMBER_TYPE.fullmatch(kind) and 0 < frames * width * int(kind[2:]) == size_bytes
        values = np.frombuffer(values, kind.decode()).reshape(frames, width) if fits else None
    if values is None:
        return None
    carried = _carried(data, header, begin, body - _HEAD_BYTES) if header.carried else ()
    return Block(header.signal, first, frames, time_s, values, Flag(flags), 0.0, knots, carried)


def read_values(data: Bytes, header: Header, index: Array) -> Iterator[Block | None]:
    """The blocks of an index, joined where they are small and without their times. None if one is damaged."""
    rows, before = index[1:], index[:-1]
    follows = (rows["first"] == before["first"] + before["frames"]) & (rows["type"] != _PACKETS)
    for key in ("type", "flags", "width"):
        follows &= rows[key] == before[key]
    follows &= (rows["body"] // _JOINED_BYTES == before["body"] // _JOINED_BYTES) & (not header.carried)
    for group in np.split(index, np.flatnonzero(~follows) + 1):
        head = read_block(data, header, group[0])
        if head and len(group) > 1 and not isinstance(head.data, bytes):
            bodies = [_body(data, *place) for place in group[["body", "bytes"]].tolist()]
            if None not in bodies and (group["bytes"] == group["frames"] * head.data[0].nbytes).all():
                values = np.frombuffer(b"".join(filter(None, bodies)), head.data.dtype)
                yield replace(
                    head, frames=int(group["frames"].sum()), data=values.reshape(-1, head.data.shape[1])
                )
                forget_pages(data)
                continue
        yield head
        yield from (read_block(data, header, row) for row in group[1:])
        forget_pages(data)


def read_blocks(path: Path) -> list[Block]:
    """The sound blocks of a small file, as they were written."""
    data = path.read_bytes()
    header = read_header(data)
    index, knots, _ = scan(data, header.size_bytes, len(data))
    blocks = (read_block(data, header, row, knots.get(at)) for at, row in enumerate(index))
    return [block for block in blocks if block]


@lru_cache(maxsize=16)  # the files of one start have the same header, which may hold a long axis
def _parsed_header(data: bytes) -> Header:
    try:
        if not data.startswith(_FILE_MARK) or len(data) < _FILE_HEAD.size or zlib.crc32(data) != _SEALED:
            raise ValueError("its checksum differs")
        if (version := _FILE_HEAD.unpack_from(data)[1]) > FORMAT_VERSION:
            raise SigedgeError(f"It has the newer format {version}. Upgrade sigedge.")
        text = data[_FILE_HEAD.size : -_CHECKSUM_BYTES]
        signal, added = _SIGNAL.validate_json(text), _Additions.model_validate_json(text)
        if signal.width < 1 or not 0 < (signal.rate_hz or 1) < math.inf:
            raise ValueError("its width or rate is impossible")
        signal = replace(signal, preamble=base64.b64decode(signal.preamble))
        return Header(signal, added.offset, added.carried, version, len(data))
    except ValueError as error:
        raise DamagedHeaderError("Its header is damaged. Copy it again.") from error


def _heads(data: Bytes, position: int, end: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Where the body of each whole block starts, and the fields of its head."""
    while (position := data.find(_BLOCK_MARK, position, end)) >= 0:
        body = position + _HEAD_BYTES
        if body > end or zlib.crc32(sealed := data[position:body]) != _SEALED:
            position += 1
            continue
        head = _BLOCK_HEAD.unpack_from(sealed)
        stop = body + head[7] + _CHECKSUM_BYTES
        # One that has lost bytes reaches into the next, which then begins inside it.
        is_whole = stop == end or data[stop : stop + 4] == _BLOCK_MARK
        is_whole = is_whole or (stop < end and data.find(_BLOCK_MARK, body, stop + 3) < 0)
        if is_whole and head[1] < _LAST_FRAME and head[2] and math.isfinite(head[4]):
            yield body, head
        position = stop if is_whole else body


def _body(data: Bytes, start: int, size_bytes: int) -> bytes | None:
    body, stop = data[start : start + size_bytes], start + size_bytes
    return body if zlib.crc32(data[stop : stop + _CHECKSUM_BYTES], zlib.crc32(body)) == _SEALED else None


def _knots(body: bytes | None, frames: int) -> Array | None:
    if not body or len(body) % 16:
        return None
    knots = np.frombuffer(body, "<f8").reshape(-1, 2)
    spans_block = (knots[0, 0], knots[-1, 0]) == (0, frames - 1) and (np.diff(knots[:, 0]) > 0).all()
    return knots if spans_block and np.isfinite(knots).all() else None


def _carried(data: Bytes, header: Header, begin: int, end: int) -> tuple[Column, ...]:
    for start, (_, _, frames, *_, kind, size_bytes) in _heads(data, begin, end):
        if kind == _CARRIED and (body := _body(data, start, size_bytes)):
            try:
                columns = zip(header.carried, json.loads(body), strict=True)
                return tuple(Column(name, np.reshape(one, frames), unit) for (name, unit), one in columns)
            except (ValueError, TypeError):
                break
    return ()


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")

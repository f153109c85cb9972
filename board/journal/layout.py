"""The bytes of one file: a header, then checksummed blocks, of which a cut or damaged one spoils no other."""

import base64
import json
import math
import re
import struct
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

SUFFIX = ".sgr"
RAW_FOLDER = "raw"
FORMAT_VERSION = 1

_FILE_MARK, _BLOCK_MARK = b"\x89SGR", b"\x89BLK"
_FILE_HEAD = struct.Struct("<4sII")  # mark, version, bytes of JSON
_BLOCK_HEAD = struct.Struct("<4sQIIdI4sI")  # mark, first, frames, width, time_s, flags, type, bytes of data
_CHECKSUM_BYTES = 4
_SIGNAL = TypeAdapter(Signal)
_MOST_DAMAGED_BLOCKS = 1000  # each may claim the whole file, and cost a checksum of it
_PACKETS = b"sgz\0"
_NUMBER_TYPE = re.compile(rb"[<>|]([iu][1248]|f[248])\0")
_FILE_NAME = re.compile(r"(\d{8,})-.*\.sgr")


class DamagedHeaderError(SigedgeError):
    """Nothing in the file can be trusted."""


@dataclass(frozen=True)
class Contents:
    signal: Signal
    blocks: list[Block]
    unread_bytes: int


def numbered_files(folder: Path) -> list[tuple[int, Path]]:
    """The daemon's files in a folder, oldest first. Numbers give the order, as clocks can be set back."""
    matches = (_FILE_NAME.fullmatch(path.name) for path in folder.iterdir())
    return sorted((int(match[1]), folder / match[0]) for match in matches if match)


def header_bytes(signal: Signal) -> bytes:
    described = vars(signal) | {"preamble": base64.b64encode(signal.preamble).decode()}
    text = json.dumps(described).encode()
    return _sealed(_FILE_HEAD.pack(_FILE_MARK, FORMAT_VERSION, len(text)) + text)


def block_bytes(block: Block, offset: int = 0) -> bytes:
    """`offset` is added to the frame numbers, so that they go on rising from one run to the next."""
    if isinstance(block.data, bytes):
        width, kind, data = block.signal.width, _PACKETS, block.data
    else:
        width, kind, data = block.data.shape[1], block.data.dtype.str.encode(), block.data.tobytes()
    place = (block.first + offset, block.frames, width, block.time_s, block.flags)
    return _sealed(_BLOCK_HEAD.pack(_BLOCK_MARK, *place, kind, len(data))) + _sealed(data)


def read_contents(path: Path) -> Contents:
    data = path.read_bytes()
    signal, position = _read_header(memoryview(data))
    blocks, unread_bytes = [], len(data) - position
    failures = 0
    while (position := data.find(_BLOCK_MARK, position)) >= 0 and failures < _MOST_DAMAGED_BLOCKS:
        block, stop = _read_block(memoryview(data), position, signal)
        failures += not block and stop > position + 1
        if block:
            blocks.append(block)
            unread_bytes -= stop - position
        position = stop
    return Contents(signal, blocks, unread_bytes)


def _read_header(data: memoryview) -> tuple[Signal, int]:
    mark, version, text_bytes = _FILE_HEAD.unpack(bytes(data[: _FILE_HEAD.size]).ljust(_FILE_HEAD.size))
    stop = _FILE_HEAD.size + text_bytes + _CHECKSUM_BYTES
    try:
        if mark != _FILE_MARK or not _is_sealed(data[:stop]):
            raise ValueError("its checksum differs")
        if version > FORMAT_VERSION:
            raise SigedgeError(f"It has the newer format {version}. Upgrade sigedge.")
        signal = _SIGNAL.validate_json(bytes(data[_FILE_HEAD.size : stop - _CHECKSUM_BYTES]))
        if signal.width < 1 or not 0 < (signal.rate_hz or 1) < math.inf:
            raise ValueError("its width or rate is impossible")
        return replace(signal, preamble=base64.b64decode(signal.preamble)), stop
    except ValueError as error:
        raise DamagedHeaderError("Its header is damaged. Copy it again.") from error


def _read_block(data: memoryview, start: int, signal: Signal) -> tuple[Block | None, int]:
    """The block at `start`, if it is sound, and where to look for the next."""
    body_start = start + _BLOCK_HEAD.size + _CHECKSUM_BYTES
    if body_start > len(data) or not _is_sealed(data[start:body_start]):
        return None, start + 1
    _, first, frames, width, time_s, flags, kind, size_bytes = _BLOCK_HEAD.unpack_from(data, start)
    stop = body_start + size_bytes + _CHECKSUM_BYTES
    if stop > len(data) or not _is_sealed(data[body_start:stop]):
        return None, body_start  # it may have lost bytes, so that the next begins inside it
    body = data[body_start : stop - _CHECKSUM_BYTES]
    if kind == _PACKETS:
        return Block(signal, first, frames, time_s, bytes(body), Flag(flags)), stop
    if not _NUMBER_TYPE.fullmatch(kind) or not 0 < frames * width * int(kind[2:3]) == size_bytes:
        return None, stop
    values = np.frombuffer(body, kind[:3].decode()).reshape(frames, width)
    return Block(signal, first, frames, time_s, values, Flag(flags)), stop


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")


def _is_sealed(data: memoryview) -> bool:
    return zlib.crc32(data[:-_CHECKSUM_BYTES]) == int.from_bytes(data[-_CHECKSUM_BYTES:], "little")

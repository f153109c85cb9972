"""The archive: a run of checksummed records, each of which can be found and read without the others."""

import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.errors import SigedgeError

SUFFIX = ".sgz"
MAGIC = b"\x89SGZ"
FORMAT_VERSION = 2
MAX_PACKET_SAMPLES, MAX_PACKET_SCANS = 1 << 24, 1024
MAX_RANK = 32
DTYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
_MAX_COUNT = 1 << 56
_MAGIC_PATTERN = re.compile(re.escape(MAGIC))


class RecordKind(IntEnum):
    PACKET = 0
    DECODER = 1
    VARIABLES = 2


@dataclass(frozen=True)
class ArrayLayout:
    """The array that an archive's packets come from. Each of them repeats this."""

    dtype: np.dtype
    shape: tuple[int, ...]  # with the samples of a scan last; of a stream, (samples,)
    axis: int  # where that last axis belongs
    is_stream: bool = False
    has_variables: bool = False

    @property
    def samples(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def scans(self) -> int:
        return math.prod(self.shape[:-1])


@dataclass(frozen=True)
class PacketHead:
    source: ArrayLayout
    scans: range

    def to_bytes(self) -> bytes:
        source, out = self.source, Writer()
        flags = (source.dtype.str[0] == ">") + 2 * source.is_stream + 4 * source.has_variables
        out.count(DTYPES.index(source.dtype.str[1:]), flags, len(source.shape), *source.shape, source.axis)
        out.count(self.scans.start, len(self.scans))
        return bytes(out.data)

    @staticmethod
    def from_bytes(data: memoryview) -> "PacketHead":
        reader = Reader(data)
        name, flags = DTYPES[reader.count(len(DTYPES) - 1)], reader.count(7)
        shape = tuple(reader.count(_MAX_COUNT) for _ in range(reader.count(MAX_RANK)))
        axis = reader.count(max(len(shape) - 1, 0))
        source = ArrayLayout(np.dtype("<>"[flags & 1] + name), shape, axis, bool(flags & 2), bool(flags & 4))
        first, count = reader.count(_MAX_COUNT), reader.count(_MAX_COUNT)
        require(math.prod(filter(None, shape)) <= _MAX_COUNT, "its shape is impossible")
        require(max(count, 1) * source.samples <= MAX_PACKET_SAMPLES, "it claims too many samples")
        require(count <= MAX_PACKET_SCANS or not source.samples, "it claims too many scans")
        require(
            len(shape) == 1 if source.is_stream else first + count <= source.scans, "it exceeds its array"
        )
        return PacketHead(source, range(first, first + count))


@dataclass(frozen=True)
class ArchiveRecord:
    """A record whose header is sound. Its body may not be."""

    version: int
    kind: int
    head: memoryview
    body: memoryview  # the payload and its checksum; short if the record was cut
    span: range  # its bytes in the archive

    def payload(self) -> memoryview:
        require(_is_sealed(self.body), "its checksum differs")
        return self.body[:-4]


def make_record(kind: RecordKind, payload: bytes | bytearray, head: bytes = b"") -> bytes:
    described = Writer()
    described.count(len(payload))
    described.data += head
    header = MAGIC + bytes([FORMAT_VERSION, kind, len(described.data)]) + described.data
    return b"".join([header, _checksum(header), payload, _checksum(payload)])


def split_records(data: bytes) -> list[bytes]:
    """The records of a stream's output, one by one."""
    return [data[record.span.start : record.span.stop] for record in find_records(memoryview(data))]


def find_records(data: memoryview, skim: bool = False) -> Iterator[ArchiveRecord]:
    """The records of an archive, passing over whatever lies between them.

    To `skim` is to read no payload that ends where a record begins. That is fast, but if a payload has lost
    just as many bytes as the next records hold, they are missed.
    """
    # The allowance keeps nested false headers from costing quadratic time.
    record, may_check_bytes = _next_record(data, 0), 4 * len(data)
    while record:
        following = _record_at(data, record.span.stop)
        if not (skim and (following or record.span.stop == len(data))):
            # A record that has lost bytes has the next one begin inside it.
            may_check_bytes -= len(record.body)
            whole = may_check_bytes >= 0 and _is_sealed(record.body)
            following = _next_record(data, record.span.stop if whole else record.span.start + 1)
            if not whole:
                stop = min(record.span.stop, following.span.start if following else len(data))
                record = replace(record, body=record.body[:0], span=range(record.span.start, stop))
        yield record
        record = following


def _next_record(data: memoryview, start: int) -> ArchiveRecord | None:
    found = (_record_at(data, match.start()) for match in _MAGIC_PATTERN.finditer(data, start))
    return next(filter(None, found), None)


def _record_at(data: memoryview, start: int) -> ArchiveRecord | None:
    fixed = data[start : start + 7]
    if len(fixed) < 7 or fixed[:4] != MAGIC:
        return None
    version, kind, head_bytes = fixed[4:]
    body_start = start + 7 + head_bytes + 4
    if body_start > len(data) or not _is_sealed(data[start:body_start]):
        return None
    if version > FORMAT_VERSION:
        raise SigedgeError(
            f"The archive has format {version}, and this sigedge reads up to {FORMAT_VERSION}. "
            "Upgrade sigedge."
        )
    head = data[start + 7 : body_start - 4]
    reader = Reader(head)
    try:
        stop = body_start + reader.count(_MAX_COUNT) + 4
    except SigedgeError:
        return None
    return ArchiveRecord(version, kind, head[reader.position :], data[body_start:stop], range(start, stop))


def _checksum(data: bytes | bytearray | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _is_sealed(data: memoryview) -> bool:
    return _checksum(data[:-4]) == data[-4:]

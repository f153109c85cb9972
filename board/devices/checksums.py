"""The checksums that devices put at the end of a frame."""

import binascii
import zlib
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from fastcrc import crc16

from sigedge.core.arrays import Array

ChecksumName = Literal["sum8", "xor8", "sum16", "crc16-ccitt", "crc16-xmodem", "crc16-modbus", "crc32"]


class Checksum(NamedTuple):
    size_bytes: int
    of_rows: Callable[[Array], Array]  # from uint8 [frames, bytes] to [frames]


def _each_row(checksum: Callable[[bytes], int]) -> Callable[[Array], Array]:
    return lambda rows: np.array([checksum(row.tobytes()) for row in rows])


CHECKSUMS: dict[ChecksumName, Checksum] = {
    "sum8": Checksum(1, lambda rows: rows.sum(axis=1, dtype=np.uint8)),
    "xor8": Checksum(1, lambda rows: np.bitwise_xor.reduce(rows, axis=1)),
    "sum16": Checksum(2, lambda rows: rows.sum(axis=1, dtype=np.uint16)),
    "crc16-ccitt": Checksum(2, _each_row(lambda data: binascii.crc_hqx(data, 0xFFFF))),
    "crc16-xmodem": Checksum(2, _each_row(lambda data: binascii.crc_hqx(data, 0))),
    "crc16-modbus": Checksum(2, _each_row(crc16.modbus)),
    "crc32": Checksum(4, _each_row(zlib.crc32)),
}

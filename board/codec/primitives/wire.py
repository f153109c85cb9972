"""Numbers and blocks of bytes, as packets store them."""

import zlib
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError


class MalformedError(SigedgeError):
    """Bytes that no encoder writes. Its message is a clause, for the error that names the packet."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise MalformedError(problem)


@cache
def _little_endian(dtype: type | np.dtype) -> np.dtype:
    return np.dtype(dtype).newbyteorder("<")


class Writer:
    def __init__(self) -> None:
        self.data = bytearray()

    def count(self, *numbers: int) -> None:
        """Whole numbers from 0 up, seven bits to a byte, lowest first."""
        for number in numbers:
            while number > 127:
                self.data.append(number & 127 | 128)
                number >>= 7
            self.data.append(number)

    def signed(self, *numbers: int) -> None:
        self.count(*(2 * abs(number) - (number < 0) for number in numbers))

    def array(self, values: ArrayLike, dtype: type | np.dtype) -> None:
        self.data += np.asarray(values, _little_endian(dtype)).tobytes()

    def block(self, content: bytes | bytearray) -> None:
        self.count(len(content))
        self.data += content

    def deflated(self, content: bytes) -> None:
        self.count(len(content))
        self.block(zlib.compress(content))


class Reader:
    """Reads what a `Writer` wrote. Every size is checked before it is used."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self.position = 0

    def count(self, most: int, least: int = 0) -> int:
        number = 0
        for shift in range(0, 70, 7):
            require(self.position < len(self._data), "it ends early")
            byte, self.position = self._data[self.position], self.position + 1
            number |= (byte & 127) << shift
            if byte < 128:
                break
        if not least <= number <= most:
            raise MalformedError(f"a number is {number}, outside {least} to {most}")
        return number

    def skips(self, byte: int) -> bool:
        """Pass over the next byte if it is this one."""
        found = self._data[self.position : self.position + 1] == bytes([byte])
        self.position += found
        return found

    def signed(self, largest: int) -> int:
        half, negative = divmod(self.count(2 * largest), 2)
        return -half - 1 if negative else half

    def array(self, length: int, dtype: type | np.dtype) -> Array:
        stored = _little_endian(dtype)
        return np.frombuffer(self._take(length * stored.itemsize), stored).astype(dtype)

    def finite(self, length: int, dtype: type | np.dtype) -> Array:
        values = self.array(length, dtype)
        require(np.isfinite(values).all(), "a scale is not finite")
        return values

    def block(self) -> memoryview:
        return self._take(self.count(len(self._data)))

    def deflated(self, most_bytes: int) -> bytes:
        size = self.count(most_bytes)
        try:
            content = zlib.decompressobj().decompress(self.block(), size + 1)
        except zlib.error as error:
            raise MalformedError("a deflated block does not unpack") from error
        require(len(content) == size, "a deflated block has the wrong size")
        return content

    def _take(self, size: int) -> memoryview:
        require(self.position + size <= len(self._data), "it ends early")
        self.position += size
        return self._data[self.position - size : self.position]

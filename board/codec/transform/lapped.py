"""The default base layer: a lapped cosine transform along each scan, and a cosine transform across scans."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.planes import get_plane, put_plane
from sigedge.board.codec.primitives.kernel import float32, kernel, unsigned
from sigedge.board.codec.primitives.products import mix_rows, times
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

BLOCKS = (8, 16, 32, 64, 128)
MAX_GROUP = 32
# How far two decoders may differ, for a signal within ±1. Float32 sums in another order differ by 5e-7.
MARGIN = 2.0**-18


@dataclass(frozen=True)
class Transform:
    """An orthonormal transform of float32 [scans, samples], whose last block is padded."""

    block: int  # samples
    group: int  # scans
    lag: int = 1  # scans this far apart become neighbours; 0 for the given `order`
    order: Array | None = None

    def scan_order(self, scans: int) -> Array:
        return np.argsort(np.arange(scans) % self.lag, kind="stable") if self.order is None else self.order

    def inverse(self, coefficients: Array) -> Array:
        """Of [scans, blocks, the lowest frequencies]; the others are zero."""
        scans, _, frequencies = coefficients.shape
        blocks = across_scans(coefficients.reshape(scans, -1), self.group, inverse=True).reshape(
            -1, frequencies
        )
        signal = times(blocks, _cosines_along(self.block)[:frequencies]).reshape(scans, -1)
        _lap(signal, *_window(self.block), -1)
        return signal if self.lag == 1 else signal[np.argsort(self.scan_order(scans))]

    def plane(self, scans: int, samples: int) -> tuple[Layout, Array]:
        """The coefficients' layout, and their groups: by quarter of the band, and the mean scan apart."""
        columns = samples + -samples % self.block
        bands = (np.arange(columns) % self.block * 4 // self.block * 2).astype(np.uint8)
        groups = bands + (np.arange(scans) % self.group == 0).astype(np.uint8)[:, None]
        return Layout(scans, columns, self.block, self.group if self.group > 2 else 7), groups


def along_scans(signal: Array, block: int) -> Array:
    """The MDCT of each row of [scans, samples]: for one block after another, its frequencies."""
    scans, samples = signal.shape
    padded = np.empty((scans, samples + -samples % block), np.float32)
    padded[:, :samples], padded[:, samples:] = signal, 0
    _lap(padded, *_window(block), 1)
    return times(padded.reshape(-1, block), _cosines_along(block)).reshape(scans, -1)


def across_scans(rows: Array, group: int, inverse: bool = False) -> Array:
    """The DCT-II of each `group` of rows, and of the shorter group that is left."""
    if group == 1:
        return rows
    out, whole = np.empty(rows.shape, np.float32), len(rows) - len(rows) % group
    for part, size in ((slice(whole), group), (slice(whole, None), len(rows) - whole)):
        if size:
            cosines, shape = _cosines_across(size), (-1, size, rows.shape[1])
            mix_rows(cosines.T if inverse else cosines, rows[part].reshape(shape), out[part].reshape(shape))
    return out


@dataclass(frozen=True)
class TransformLayer:
    """Quantised coefficients."""

    transform: Transform
    step: float  # exact in float32
    codes: Array  # int32 [scans, padded samples]

    def decode(self) -> Array:
        """float32 [scans, padded samples]."""
        block = self.transform.block
        occupied = np.flatnonzero(np.bitwise_or.reduce(self.codes).reshape(-1, block).any(axis=0))
        # Only the frequencies up to the last eight that hold anything.
        band = np.empty((self.codes.size // block, (occupied.max(initial=0) | 7) + 1), np.float32)
        _fill_band(self.codes.ravel(), block, float32(self.step), band.ravel())
        return self.transform.inverse(band.reshape(len(self.codes), -1, band.shape[1]))

    def put(self, out: Writer) -> None:
        transform = self.transform
        out.count(BLOCKS.index(transform.block), transform.group, transform.lag)
        if transform.order is not None:
            put_plane(out, np.diff(transform.order, prepend=0)[None])
        out.array(self.step, np.float32)
        put_plane(out, self.codes, *transform.plane(*self.codes.shape))

    @staticmethod
    def get(source: Reader, scans: int, samples: int) -> "TransformLayer":
        block, group = BLOCKS[source.count(len(BLOCKS) - 1)], source.count(MAX_GROUP, 1)
        lag, order = source.count(scans), None
        if not lag:
            order = get_plane(source, Layout(1, scans)).cumsum()
            require(np.array_equal(np.sort(order), np.arange(scans)), "its order of scans is no order")
        transform, step = Transform(block, group, lag, order), float(source.finite(1, np.float32)[0])
        return TransformLayer(transform, step, get_plane(source, *transform.plane(scans, samples)))


@cache
def _cosines_along(block: int) -> Array:
    """The DCT-IV, which is its own inverse."""
    middles = np.arange(block) + 0.5
    return (np.sqrt(2 / block) * np.cos(np.pi / block * np.outer(middles, middles))).astype(np.float32)


@cache
def _cosines_across(group: int) -> Array:
    cosines = np.sqrt(2 / group) * np.cos(np.pi / group * np.outer(np.arange(group), np.arange(group) + 0.5))
    cosines[0] /= np.sqrt(2)
    return cosines.astype(np.float32)


@cache
def _window(block: int) -> tuple[Array, Array]:
    """The sine window, from the middle of its slope outwards: its rising and its falling half."""
    angles = np.pi / 4 * (1 + (2 * np.arange(block // 2) + 1) / block)
    return np.sin(angles).astype(np.float32), np.cos(angles).astype(np.float32)


@kernel
def _fill_band(codes: Array, block: int, step: float, band: Array) -> None:
    blocks = 1 if len(band) == len(codes) else len(codes) // block
    taken = len(band) // blocks
    for one in range(blocks):
        for index in range(taken):
            band[unsigned(one * taken + index)] = float32(codes[unsigned(one * block + index)]) * step


@kernel
def _lap(signal: Array, keep: Array, swap: Array, direction: int) -> None:
    """Rotate each pair of samples that mirror each other about a border between blocks."""
    half, sign = len(keep), float32(direction)
    for row in range(len(signal)):
        for border in range(2 * half, signal.shape[1], 2 * half):
            for index in range(half):
                before, after = unsigned(border - 1 - index), unsigned(border + index)
                left, right = signal[row, before], signal[row, after]
                signal[row, after] = keep[index] * right + sign * swap[index] * left
                signal[row, before] = keep[index] * left - sign * swap[index] * right

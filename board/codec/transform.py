"""The default base layer: a lapped cosine transform along each scan, and a cosine transform across scans."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sigedge.board.codec.kernel import float32, kernel
from sigedge.board.codec.planes import Layout, get_plane, put_plane
from sigedge.board.codec.products import mix_rows, times
from sigedge.board.codec.wire import Reader, Writer, require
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
        return self.transform.inverse(_occupied_band(self.codes, self.transform.block, float32(self.step)))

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
def _occupied_band(codes: Array, block: int, step: float) -> Array:
    """The coefficients as [scans, blocks, frequencies], up to the last eight that hold any."""
    scans, columns = codes.shape
    occupied, frequencies = np.zeros(columns, np.int32), 8
    for scan in range(scans):
        for column in range(columns):
            occupied[column] |= codes[scan, column]
    for column in range(columns):
        if occupied[column]:
            frequencies = max(frequencies, (column & block - 1 | 7) + 1)
    band, flat, u = np.empty(codes.size // block * frequencies, np.float32), codes.ravel(), np.uint64
    blocks, taken = (1, codes.size) if frequencies == block else (codes.size // block, frequencies)
    for one in range(blocks):
        for index in range(taken):
            band[u(one * taken + index)] = float32(flat[u(one * block + index)]) * step
    return band.reshape(scans, -1, frequencies)


@kernel
def _lap(signal: Array, keep: Array, swap: Array, direction: int) -> None:
    """Rotate each pair of samples that mirror each other about a border between blocks."""
    half, turned = len(keep), swap * float32(direction)
    for row in range(len(signal)):
        for border in range(2 * half, signal.shape[1], 2 * half):
            for index in range(half):
                before, after = np.uint64(border - 1 - index), np.uint64(border + index)
                left, right = signal[row, before], signal[row, after]
                signal[row, after] = keep[index] * right + turned[index] * left
                signal[row, before] = keep[index] * left - turned[index] * right

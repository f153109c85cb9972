"""Lossy layers work on a signal within ±1. This is the way there and back, and the measure of their error."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigedge.board.codec.exact import typical_value
from sigedge.board.codec.kernel import summing_kernel
from sigedge.board.codec.quality import Columns
from sigedge.board.codec.wire import Reader, Writer, require
from sigedge.core.arrays import Array

# Past these, squares leave float64's range, or integers lose bits in it.
_MAX_FLOAT, _MAX_INTEGER = 1e120, 2**50


@dataclass(frozen=True)
class Scaling:
    dtype: np.dtype
    least: float
    middle: float
    most: float

    @staticmethod
    def of(values: Array) -> "Scaling":
        return Scaling(values.dtype, float(values.min()), float(typical_value(values)), float(values.max()))

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind != "f"

    @property
    def peak(self) -> float:
        return max(-self.least, self.most)

    @property
    def is_usable(self) -> bool:
        return self.peak == 0 or 1 / _MAX_FLOAT < self.peak < (
            _MAX_INTEGER if self.is_integer else _MAX_FLOAT
        )

    @cached_property
    def scale(self) -> float:
        """A power of two, so that scaling rounds nothing."""
        return 2.0 ** math.frexp(max(self.most - self.middle, self.middle - self.least))[1]

    @cached_property
    def rounding_margin(self) -> float:
        """What the arithmetic of `restore` and its cast to the stored type may add to an error, scaled."""
        if self.is_integer:
            return 2.0**-50 * self.peak / self.scale
        precision = np.finfo(self.dtype)
        cast = max(float(precision.eps) * self.peak, float(precision.smallest_subnormal))
        return (2.0**-50 * self.peak + cast) / self.scale

    def restore(self, signal: Array) -> Array:
        values = np.multiply(signal, self.scale, dtype=np.float64)
        values += self.middle
        np.clip(values, self.least, self.most, out=values)
        return (np.rint(values, out=values) if self.is_integer else values).astype(self.dtype)

    def put(self, out: Writer) -> None:
        out.array([self.least, self.middle, self.most], self.dtype)

    @staticmethod
    def get(source: Reader, dtype: np.dtype) -> "Scaling":
        scaling = Scaling(dtype, *source.finite(3, dtype).astype(np.float64).tolist())
        require(
            scaling.least <= scaling.middle <= scaling.most and scaling.is_usable, "its range is impossible"
        )
        return scaling


class Scaled:
    """Finite [scans, samples] within ±1. Samples at `gaps` are stand-ins, whose error does not count."""

    def __init__(self, values: Array, scaling: Scaling, gaps: Array | None) -> None:
        self.scaling = scaling
        self.exact = values.astype(np.float64, order="C")
        if gaps is not None:
            self.exact[gaps] = np.nan
        self.signal = np.empty(values.shape, np.float32)  # 0 in gaps
        counts, sums, squares = _scale(self.exact, scaling.middle, 1 / scaling.scale, self.signal)
        means = sums / np.maximum(counts, 1)
        scatter = np.maximum(squares - sums * means, 0)
        self.columns = Columns(counts, means * scaling.scale + scaling.middle, scatter * scaling.scale**2)
        self.count = max(float(counts.sum()), 1)

    def errors(
        self, base: Array | None, margin: float, units: Array | None = None, unit: float = 0.0
    ) -> tuple[Array, float]:
        """Each column's squared error and the largest error, in the scans' units.

        They are the worst that a decoder can reach whose signal is within `margin` of `base` plus `units`
        times `unit`. The rows of both may be longer than a scan.
        """
        one, scale = self.scaling, self.scaling.scale
        ends = (one.least - one.middle, one.most - one.middle)
        margin = (margin + one.rounding_margin) * scale
        return _errors(self.exact, base, units, unit, scale, ends, margin, one.is_integer)


@summing_kernel
def _scale(values: Array, middle: float, gain: float, signal: Array) -> tuple[Array, Array, Array]:
    """Scale `values` in place and into `signal`. Returns each column's count, sum and sum of squares."""
    scans, samples = values.shape
    counts, sums, squares = np.zeros(samples), np.zeros(samples), np.zeros(samples)
    for scan in range(scans):
        for index in range(samples):
            value = (values[scan, index] - middle) * gain
            values[scan, index] = value
            counts[index] += 1.0 if value == value else 0.0
            value = value if value == value else 0.0
            signal[scan, index] = value
            sums[index] += value
            squares[index] += value * value
    return counts, sums, squares


@summing_kernel
def _errors(
    exact: Array,
    base: Array | None,
    units: Array | None,
    unit: float,
    scale: float,
    ends: tuple[float, float],
    margin: float,
    rounds: bool,
) -> tuple[Array, float]:
    scans, samples = exact.shape
    squares, largest = np.zeros(samples), np.zeros(samples)
    least, most = ends
    for scan in range(scans):
        for index in range(samples):
            found = 0.0 if base is None else base[scan, index]
            found += 0.0 if units is None else units[scan, index] * unit
            found, wanted = found * scale, exact[scan, index] * scale
            found = least if found < least else most if found > most else found
            low, high = found - margin, found + margin
            if rounds:
                low, high = np.ceil(low - 0.5), np.floor(high + 0.5)
            error = high - wanted if high - wanted > wanted - low else wanted - low
            error = error if wanted == wanted else 0.0
            squares[index] += error * error
            largest[index] = error if error > largest[index] else largest[index]
    return squares, largest.max()

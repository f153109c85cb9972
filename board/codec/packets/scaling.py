"""Lossy layers work on a signal within ±1. This is the way there and back, and the measure of their error."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigedge.board.codec.packets.quality import Columns
from sigedge.board.codec.prediction.lossless import typical_value
from sigedge.board.codec.primitives.kernel import float32, kernel
from sigedge.board.codec.primitives.wire import Reader, Writer, require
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
    def float_type(self) -> type[np.floating]:
        """What its signal is computed in. Float32 is twice as fast, and holds short integers exactly."""
        return np.float32 if self.is_integer and self.dtype.itemsize <= 2 else np.float64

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
        if self.float_type == np.float32:
            return 2.0**-20
        if self.is_integer:
            return 2.0**-50 * self.peak / self.scale
        precision = np.finfo(self.dtype)
        cast = max(float(precision.eps) * self.peak, float(precision.smallest_subnormal))
        return (2.0**-50 * self.peak + cast) / self.scale

    def restore(self, signal: Array) -> Array:
        values = np.multiply(signal, self.scale, dtype=self.float_type)
        if self.is_integer:
            np.rint(values, out=values)
        values += self.middle
        return np.clip(values, self.least, self.most, out=values).astype(self.dtype)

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
        self.exact = values.astype(scaling.float_type, order="C")
        if gaps is not None:
            self.exact[gaps] = np.nan
        counts, sums, squares = np.zeros((3, values.shape[1]))
        middle, gain = np.array([scaling.middle, 1 / scaling.scale], self.exact.dtype)
        _scale(self.exact, middle, gain, sums, squares)
        counts += len(values) if gaps is None else len(values) - gaps.sum(axis=0)
        self.signal = np.asarray(self.exact if gaps is None else np.nan_to_num(self.exact), np.float32)
        means = sums / np.maximum(counts, 1)
        scatter = np.maximum(squares - sums * means, 0)
        self.columns = Columns(counts, means * scaling.scale + scaling.middle, scatter * scaling.scale**2)
        self.count = max(float(counts.sum()), 1)

    def errors(self, signal: Array, margin: float) -> tuple[Array, float]:
        """Each column's squared error and the largest error, in the scans' units.

        They are the worst of any decoder within `margin` of `signal`, whose rows may be longer than a scan.
        """
        one, kind = self.scaling, self.exact.dtype
        limits = [one.least - one.middle, one.most - one.middle, (margin + one.rounding_margin) * one.scale]
        squares, largest = np.zeros((2, self.exact.shape[1]), kind)
        signal, settings = np.ascontiguousarray(signal, kind), np.array([one.scale, *limits], kind)
        _find_errors(self.exact, signal, settings, one.is_integer, squares, largest)
        return squares.astype(np.float64), float(largest.max())


@kernel
def _scale(values: Array, middle: float, gain: float, sums: Array, squares: Array) -> None:
    """In place. Also adds up each column's values and squares, but for NaN."""
    for scan in range(len(values)):
        for index in range(len(sums)):
            value = (values[scan, index] - middle) * gain
            values[scan, index] = value
            known = np.float64(value) if value == value else 0.0
            sums[index] += known
            squares[index] += known * known


@kernel
def _find_errors(
    exact: Array, signal: Array, settings: Array, rounds: bool, squares: Array, largest: Array
) -> None:
    scale, least, most, margin, half = settings[0], settings[1], settings[2], settings[3], float32(0.5)
    for scan in range(len(exact)):
        for index in range(len(squares)):
            found, wanted = signal[scan, index] * scale, exact[scan, index] * scale
            found = least if found < least else most if found > most else found
            low, high = found - margin, found + margin
            if rounds:
                low, high = np.ceil(low - half), np.floor(high + half)
            error = high - wanted if high - wanted > wanted - low else wanted - low
            error = error if wanted == wanted else float32(0)
            squares[index] += error * error
            largest[index] = error if error > largest[index] else largest[index]

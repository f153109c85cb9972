"""Rounds transform coefficients for the fewest bits at a given squared error."""

import math

import numpy as np

from sigedge.board.codec.primitives.kernel import float32, int32, kernel, subkernel, summing_kernel
from sigedge.core.arrays import Array

# Of a step. A wider dead zone would save 1% of the bytes, but lose more of the weak echoes.
_ROUND_UP_FROM = 0.6


def step_for(coefficients: Array, squared_error: float, guess: float) -> float:
    """About the largest step at which the squared errors of float32 `coefficients` add up to that."""
    step, slope, previous = guess, 1.2, None
    for _ in range(8):
        miss = math.log((_squared_error(coefficients.ravel(), float32(step)) + 1e-30) / squared_error)
        if abs(miss) < 3e-3:
            break
        if previous:
            slope = min(max((miss - previous[1]) / math.log(step / previous[0]), 0.05), 2.5)
        previous = step, miss
        step *= math.exp(-min(max(miss / slope, -1), 1))
    return float(float32(step))


def codes_of(coefficients: Array, step: float) -> Array:
    codes = np.empty(coefficients.shape, np.int32)
    _fill_codes(coefficients.ravel(), float32(step), codes.ravel())
    return codes


@summing_kernel
def rough_bits(coefficients: Array, step: float) -> float:
    """What flat `coefficients` cost: half of log2(1 + (2c / step)²) each, read off that float's bits."""
    gain, total = float32(2 / step), 0
    for index in range(len(coefficients)):
        scaled = gain * coefficients[index]
        total += float32(float32(1) + scaled * scaled).view(np.int32)
    return (total / 2**23 - 127 * len(coefficients)) / 2


@subkernel
def _steps_in(coefficient: float, step: float) -> float:
    return np.floor(abs(coefficient) * (float32(1) / step) + float32(1 - _ROUND_UP_FROM))


@summing_kernel
def _squared_error(coefficients: Array, step: float) -> float:
    total = float32(0)
    for index in range(len(coefficients)):
        error = abs(coefficients[index]) - step * _steps_in(coefficients[index], step)
        total += error * error
    return total


@kernel
def _fill_codes(coefficients: Array, step: float, codes: Array) -> None:
    for index in range(len(coefficients)):
        steps = _steps_in(coefficients[index], step)
        codes[index] = int32(-steps if coefficients[index] < 0 else steps)

"""Rounds transform coefficients for the fewest bits at a given squared error."""

import math

import numpy as np

from sigedge.board.codec.kernel import float32, summing_kernel
from sigedge.core.arrays import Array

# A coefficient is dropped below a share of the step that grows as its neighbours get smaller: a lone one
# costs many bits itself, and makes the zeros around it dearer.
_DROP_AMONG_LARGE, _DROP_ALONE, _COMPANY = 0.5, 1.0, 2.0
_ROUND_UP_FROM = 0.55


class Quantiser:
    """For float32 coefficients [rows, columns], of which those `stride` columns apart are related."""

    def __init__(self, coefficients: Array, stride: int) -> None:
        self._shape = coefficients.shape
        self._coefficients = coefficients.ravel()
        self._last_steps = _last_steps(coefficients, stride).ravel()

    def step_for(self, squared_error: float, guess: float) -> float:
        """About the largest step whose squared errors add up to `squared_error`."""
        step, slope, previous = guess, 1.2, None
        for _ in range(8):
            found = _squared_error(self._coefficients, self._last_steps, float32(step))
            miss = math.log((found + 1e-30) / squared_error)
            if abs(miss) < 3e-3:
                break
            if previous:
                slope = min(max((miss - previous[1]) / math.log(step / previous[0]), 0.05), 2.5)
            previous = step, miss
            step *= math.exp(-min(max(miss / slope, -1), 1))
        return float(float32(step))

    def codes(self, step: float) -> Array:
        return _codes(self._coefficients, self._last_steps, float32(step)).reshape(self._shape)


@summing_kernel
def _last_steps(coefficients: Array, stride: int) -> Array:
    """The largest step at which each coefficient is kept."""
    rows, columns = coefficients.shape
    steps, nothing = np.empty_like(coefficients), np.zeros(columns, np.float32)
    earlier = np.zeros(columns + 2 * stride, np.float32)
    left, own, right, later = (
        earlier[stride - 1 :],
        earlier[stride:],
        earlier[stride + 1 :],
        earlier[2 * stride :],
    )
    for row in range(rows):
        above, below = (
            coefficients[row - 1] if row else nothing,
            coefficients[row + 1] if row + 1 < rows else nothing,
        )
        for index in range(columns):
            own[index] = abs(coefficients[row, index])
        for index in range(columns):
            around = left[index] + right[index] + earlier[index] + later[index]
            company = float32(_COMPANY / 6) * (around + abs(above[index]) + abs(below[index]))
            alone, among = own[index] * own[index], company * company + float32(1e-30)
            shares = float32(_DROP_ALONE) * alone + float32(_DROP_AMONG_LARGE) * among
            steps[row, index] = own[index] * (alone + among) / shares
    return steps


@summing_kernel
def _rounded(coefficient: float, last_step: float, step: float) -> float:
    code = np.floor(abs(coefficient) * (float32(1) / step) + float32(1 - _ROUND_UP_FROM))
    return code if last_step >= step else float32(0)


@summing_kernel
def _squared_error(coefficients: Array, last_steps: Array, step: float) -> float:
    total = float32(0)
    for index in range(len(coefficients)):
        error = abs(coefficients[index]) - step * _rounded(coefficients[index], last_steps[index], step)
        total += error * error
    return total


@summing_kernel
def _codes(coefficients: Array, last_steps: Array, step: float) -> Array:
    codes = np.empty(len(coefficients), np.int32)
    for index in range(len(coefficients)):
        code = _rounded(coefficients[index], last_steps[index], step)
        codes[index] = np.int32(-code if coefficients[index] < 0 else code)
    return codes

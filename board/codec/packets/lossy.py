"""Finds the cheapest layers that keep a section within an error. Each function gives None if none can."""

import math
from collections.abc import Callable

import numpy as np

from sigedge.board.codec.gan import layer as gan_layer
from sigedge.board.codec.gan.layer import Gan, GanLayer
from sigedge.board.codec.packets.layers import Layers, Residual, add_residual
from sigedge.board.codec.packets.scaling import Scaled
from sigedge.board.codec.prediction.fit import Fit
from sigedge.board.codec.prediction.predictor import LIMIT
from sigedge.board.codec.primitives.kernel import int32, kernel
from sigedge.board.codec.transform import lapped
from sigedge.board.codec.transform.choice import choose_transform
from sigedge.board.codec.transform.lapped import TransformLayer
from sigedge.board.codec.transform.quantiser import codes_of, step_for
from sigedge.core.arrays import Array

_UNITS_IN_BOUND = 64  # the residual layer's grid is this much finer than its error, where the range allows
_MAX_ATTEMPTS = 12
_PREDICT_FROM_SAMPLES = 2048  # on less of a GAN's residual, a predictor does not repay its weights
# Gaussian errors of these spreads have these mean squares once the decoder has rounded them.
_SPREADS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7])
_ROUNDED_SQUARES = np.array([0, 0.00086, 0.0124, 0.0455, 0.0956, 0.1532, 0.2118, 0.3254, 0.5733])

# Makes layers whose squared error is roughly the given factor times the one aimed at.
Attempt = Callable[[float], Layers]


def preview(scaled: Scaled, gan: Gan) -> Layers:
    base = gan.encode(scaled.signal, fixed_rate=True)
    return Layers(scaled.scaling, base, None, *scaled.errors(base.decode(), gan_layer.MARGIN))


def within_bound(scaled: Scaled, bound: float, gan: Gan | None) -> Layers | None:
    scaling = scaled.scaling
    # Rounding to integers forgives whatever is under half a unit.
    allowed = min((math.floor(bound) + 0.5 if scaling.is_integer else bound) / scaling.scale, 2)
    rest = _Rest(scaled, gan if allowed > 4 * gan_layer.MARGIN else None)
    if rest.alone and rest.alone.max_error <= bound:
        return rest.alone
    if scaling.is_integer and rest.base is None and scaling.scale <= LIMIT:
        found = rest.predicted(1 / scaling.scale, int(allowed * scaling.scale))(1)
    elif attempt := rest.within((allowed - 2 * scaling.rounding_margin - rest.margin) * (1 - 1e-6)):
        found = attempt(1)
    else:
        return None
    return found if found.max_error <= bound else None


def within_mean_square(scaled: Scaled, mean_square: float, gan: Gan | None) -> Layers | None:
    scaling = scaled.scaling
    unrounded = _before_rounding(mean_square) if scaling.is_integer else mean_square
    spread = min(math.sqrt(unrounded) / scaling.scale, 2)
    allowed = mean_square * scaled.count
    if not allowed or spread < 2 * scaling.rounding_margin:
        return None
    if gan is None and spread > 16 * lapped.MARGIN:
        return _search(_transform_attempts(scaled, spread), allowed, scaled.count)
    rest = _Rest(scaled, gan if spread > 8 * gan_layer.MARGIN else None)
    if rest.alone and rest.alone.squared_errors.sum() <= allowed:
        return rest.alone
    attempt = rest.within(math.sqrt(3) * spread)  # errors spread evenly up to this
    return _search(attempt, allowed, scaled.count) if attempt else None


def _before_rounding(mean_square: float) -> float:
    if mean_square > _ROUNDED_SQUARES[-1]:
        return mean_square - 1 / 12
    return float(np.interp(mean_square, _ROUNDED_SQUARES, _SPREADS)) ** 2


def _search(attempt: Attempt, allowed: float, samples: float) -> Layers | None:
    """The attempt closest under `allowed`."""
    best, best_share, previous = None, -1.0, None
    # 5% under is 0.2 dB, or 1.5% of the bytes. The error of few samples is too noisy to come that close.
    slack = min(max(0.05, 8 / math.sqrt(samples)), 0.3)
    level, slope = -0.3 * slack, 1.0  # logarithms
    for tried in range(_MAX_ATTEMPTS):
        layers = attempt(math.exp(level))
        share = layers.squared_errors.sum() / allowed
        if best_share < share <= 1:
            best, best_share = layers, share
        if best_share >= 1 - slack or (best and tried >= 3):
            break
        miss = math.log(share + 1e-9)
        if previous and level != previous[0]:
            slope = min(max((miss - previous[1]) / (level - previous[0]), 0.2), 5)
        previous = level, miss
        # Aim ever lower, so that a rough curve cannot keep every attempt over.
        level -= min(max((miss + 0.3 * slack * 2 ** max(tried - 2, 0)) / slope, -2), 2)
    return best


def _transform_attempts(scaled: Scaled, spread: float) -> Attempt:
    chosen, coefficients, step = choose_transform(scaled.signal, spread**2)
    # The padding of the last block takes a part of the error: about half as much as its samples would.
    squared_error = spread**2 * scaled.count * (1 + coefficients.size / scaled.signal.size) / 2

    def attempt(factor: float) -> Layers:
        nonlocal step
        step = step_for(coefficients, factor * squared_error, step)
        base = TransformLayer(chosen, step, codes_of(coefficients, step))
        return Layers(scaled.scaling, base, None, *scaled.errors(base.decode(), lapped.MARGIN))

    return attempt


class _Rest:
    """What the GAN, or no base layer at all, leaves to the residual layer."""

    def __init__(self, scaled: Scaled, gan: Gan | None) -> None:
        self._scaled = scaled
        self.base: GanLayer | None = None
        self.alone: Layers | None = None
        self._base_signal: Array | None = None
        self.margin = 0.0
        if gan:
            self.base, self.margin = gan.encode(scaled.signal, fixed_rate=False), gan_layer.MARGIN
            self._base_signal = self.base.decode()
            self.alone = Layers(
                scaled.scaling, self.base, None, *scaled.errors(self._base_signal, self.margin)
            )

    def within(self, error: float) -> Attempt | None:
        """Residual layers that leave about this error at most, and exactly so for a factor of 1."""
        if self.base and self._scaled.signal.size < _PREDICT_FROM_SAMPLES:
            return lambda factor: self._rounded(2 * error * math.sqrt(factor))
        bound = min(int(error * LIMIT / 4), _UNITS_IN_BOUND)
        return self.predicted(error / (bound + 0.5), bound) if bound > 0 else None

    def predicted(self, unit: float, bound: int) -> Attempt:
        fit = Fit(self._in_units(unit), bound)

        def attempt(factor: float) -> Layers:
            prediction = fit.encode(min(max(round(bound * math.sqrt(factor)), min(bound, 1)), LIMIT))
            return self._layers(Residual(unit, prediction), prediction.decoded)

        return attempt

    def _rounded(self, unit: float) -> Layers:
        units = self._in_units(unit)
        return self._layers(Residual(unit, units), units)

    def _layers(self, residual: Residual, decoded_units: Array) -> Layers:
        scaling = self._scaled.scaling
        signal = add_residual(self._base_signal, decoded_units, residual.unit, scaling)
        return Layers(scaling, self.base, residual, *self._scaled.errors(signal, self.margin))

    def _in_units(self, unit: float) -> Array:
        """What the base layer leaves, as int32 within the predictor's range; 0 in gaps."""
        rest = self._scaled.exact
        if self._base_signal is not None:
            rest = rest - self._base_signal[:, : rest.shape[1]]
        units = np.empty(rest.shape, np.int32)
        _round_to_units(rest.ravel(), unit, units.ravel())
        return units


@kernel
def _round_to_units(rest: Array, unit: float, units: Array) -> None:
    for index in range(len(rest)):
        found = np.rint(rest[index] * (1 / unit)) if rest[index] == rest[index] else 0.0
        units[index] = int32(-LIMIT if found < -LIMIT else LIMIT if found > LIMIT else found)

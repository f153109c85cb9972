"""`keep_hz`: gives back whatever was removed from one band."""

import numpy as np

from sigedge.board.denoise.measurements import Plane
from sigedge.core.arrays import Array

DELAY_SAMPLES = 256
_TAPER = np.kaiser(2 * DELAY_SAMPLES + 1, 7)  # the pass band is true to 1 part in 3,000
_HALF_TRANSITION_CYCLES = 0.0046  # of that taper. The transition lies outside the band


class BandKeeper:
    """A stream of [planes x channels, samples], which changes only the result."""

    delay_samples = DELAY_SAMPLES

    def __init__(self, low_cycles: float, high_cycles: float, planes: int, channels: int) -> None:
        # A transition that would straddle 0 or half the rate is left out: the band then runs to that end.
        low = low_cycles - _HALF_TRANSITION_CYCLES if low_cycles > 2 * _HALF_TRANSITION_CYCLES else 0
        high = (
            high_cycles + _HALF_TRANSITION_CYCLES if high_cycles < 0.5 - 2 * _HALF_TRANSITION_CYCLES else 0.5
        )
        lags = np.arange(-DELAY_SAMPLES, DELAY_SAMPLES + 1)
        self._taps = 2 * (high * np.sinc(2 * high * lags) - low * np.sinc(2 * low * lags)) * _TAPER
        self._held = self._margin = np.full((planes, channels, DELAY_SAMPLES), np.nan)

    def push(self, chunk: Array) -> Array:
        planes = chunk.reshape(*self._margin.shape[:2], chunk.shape[-1])
        held = np.concatenate([self._held, planes], axis=2)
        ready = max(0, held.shape[2] - 2 * DELAY_SAMPLES)
        finished, self._held = held[..., DELAY_SAMPLES : DELAY_SAMPLES + ready].copy(), held[..., ready:]
        if ready:
            removed = np.nan_to_num(held[Plane.RAW] - held[Plane.RESULT])
            finished[Plane.RESULT] += [np.convolve(row, self._taps, "valid") for row in removed]
        return finished.reshape(len(planes) * planes.shape[1], ready)

    def flush(self) -> Array:
        rest, self._held = self.push(self._margin), self._margin
        return rest

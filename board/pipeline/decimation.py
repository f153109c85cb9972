"""Decimation behind a linear-phase anti-alias filter."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.streams import BufferedStream

# A Kaiser window of this reach, in output samples, is flat to 0.4 of the new rate and 90 dB down from 0.5.
_REACH, _KAISER_BETA, _CUTOFF = 30, 9.1, 0.45
# The filter is a matrix product: each group of that many outputs depends on this many groups of inputs.
_GROUP, _SPAN = 20, 4
_LEAST_WEIGHT = 0.4


class Decimator(BufferedStream):
    """Output sample k stands at the time of input sample k x factor.

    It is a gap if any input from there to the next output is. Near gaps and ends, the taps that fall on
    known samples are scaled to sum to 1.
    """

    def __init__(self, channels: int, factor: int) -> None:
        reach = _REACH * factor
        super().__init__(channels, lead_samples=reach)
        self.delay_samples, self._factor = reach, factor
        lags = np.arange(-reach, reach + 1)
        taps = np.sinc(2 * _CUTOFF * lags / factor) * np.kaiser(lags.size, _KAISER_BETA)
        shifted = np.zeros((_GROUP, _SPAN * _GROUP * factor))
        for output, row in enumerate(shifted):
            row[output * factor :][: lags.size] = taps / taps.sum()
        self._matrices = [part.T.copy() for part in np.hsplit(shifted, _SPAN)]

    def _advance(self, held: Array) -> tuple[Array, int]:
        count = max(0, (held.shape[1] - 2 * self.delay_samples - 1) // self._factor + 1)
        is_whole = not count or not np.isnan(held.sum())
        return (self._filtered if is_whole else self._across_gaps)(held, count), count * self._factor

    def _finish(self, held: Array) -> Array:
        count = -((self.delay_samples - held.shape[1]) // self._factor)
        return self._across_gaps(held, count) if count else held[:, :0]

    def _across_gaps(self, held: Array, count: int) -> Array:
        missing, starts = np.isnan(held), np.arange(count) * self._factor
        weights = self._filtered(1.0 - missing, count)
        own = missing[:, self.delay_samples :][:, : count * self._factor]
        weights[np.logical_or.reduceat(own, starts, axis=1) | (weights < _LEAST_WEIGHT)] = np.nan
        return self._filtered(np.where(missing, 0, held), count) / weights

    def _filtered(self, rows: Array, count: int) -> Array:
        """The first `count` outputs of each row, which is taken as zero after its end."""
        if not count:
            return rows[:, :0]
        groups = -(-count // _GROUP)
        inputs: Array = np.empty((len(rows), (groups + _SPAN - 1) * _GROUP * self._factor))
        inputs[:, : rows.shape[1]], inputs[:, rows.shape[1] :] = rows[:, : inputs.shape[1]], 0
        inputs = inputs.reshape(len(rows), -1, _GROUP * self._factor)
        outputs = inputs[:, :groups] @ self._matrices[0]
        for shift in range(1, _SPAN):
            outputs += inputs[:, shift : shift + groups] @ self._matrices[shift]
        return outputs.reshape(len(rows), -1)[:, :count]

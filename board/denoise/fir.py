"""The runner of fixed filters, such as sigmoid-LMS trains."""

from functools import cached_property

import numba
import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.periodogram import quick_median
from sigedge.board.denoise.taps import line_extension
from sigedge.board.denoise.whole_rows import Levels, WholeRowDenoiser
from sigedge.core.arrays import Array
from sigedge.core.gaps import fill_gaps, without_gaps
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION

_TAPS_PER_PASS = 8
_NEGLIGIBLE_SHARE = 1e-3  # of the range; any filter changes a noise-free band that much


class FirDenoiser(WholeRowDenoiser):
    """y[n] = sum of taps[m + i] x[n + i] for i from -m to m."""

    @cached_property
    def taps(self) -> Array:
        return np.array(self.manifest.settings["taps"])

    @cached_property
    def _extension(self) -> Array:
        return line_extension(self.taps.size // 2)

    def _batch_rows(self, points: int) -> int:
        return max(1, (1 << 16) // points)

    def _denoise_batch(self, raw: Array, out: Array, colour: NoiseColour, noise_rms: Array | None) -> Levels:
        result = np.asarray(out) if out.flags.c_contiguous else np.empty(out.shape)
        for row in _filter_rows(np.ascontiguousarray(raw), self.taps, self._extension, result).tolist():
            known = ~np.isnan(raw[row])
            _filter_rows(fill_gaps(raw[row], known)[None], self.taps, self._extension, result[row : row + 1])
            result[row, ~known] = np.nan
        if not out.flags.c_contiguous:
            out[:] = result
        return lambda: _levels(raw)


def _levels(raw: Array) -> tuple[Array, Array]:
    """What the report measures the removed part against, and the noise. The filter itself needs neither."""
    rows = without_gaps(raw)
    noise = quick_median(np.abs(np.diff(rows, 2)))[:, None] * (MEDIAN_TO_DEVIATION / np.sqrt(6))
    return np.maximum(noise, _NEGLIGIBLE_SHARE * np.ptp(rows, axis=1, keepdims=True)), noise


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _filter_rows(rows: Array, taps: Array, extension: Array, out: Array) -> Array:
    """Fill `out`, and return the rows that hold NaN.

    Only the change to each point is computed in float32, twice as fast, and without the row's level or scale.
    """
    points, half_width = rows.shape[1], taps.size // 2
    weights = np.zeros(taps.size + -taps.size % _TAPS_PER_PASS, dtype=np.float32)
    weights[: taps.size] = taps
    weights[half_width] = taps[half_width] - 1
    extended, change = np.zeros(points + weights.size, dtype=np.float32), np.empty(points, dtype=np.float32)
    middle, gapped = extended[half_width:], np.zeros(len(rows), dtype=np.bool_)
    for index in range(len(rows)):
        row, result = rows[index], out[index]
        level, energy = row[0], 1e-300
        for n in range(points):
            energy += (row[n] - level) ** 2
        gapped[index], scale = np.isnan(energy), np.sqrt(energy)
        shrink = 1 / scale
        for n in range(points):
            middle[n], change[n] = (row[n] - level) * shrink, 0
        for step in range(half_width):
            before = after = 0.0
            for n in range(half_width + 1):
                before += extension[step, n] * middle[n]
                after += extension[step, n] * middle[points - 1 - n]
            extended[step], extended[points + 2 * half_width - 1 - step] = before, after
        # Several taps in each pass over the row, since loads and stores bound the speed.
        for first in range(0, weights.size, _TAPS_PER_PASS):
            w0, w1, w2, w3, w4, w5, w6, w7 = weights[first : first + _TAPS_PER_PASS]
            x = extended[first:]
            for n in range(points):
                near = w0 * x[n] + w1 * x[n + 1] + w2 * x[n + 2] + w3 * x[n + 3]
                change[n] += near + w4 * x[n + 4] + w5 * x[n + 5] + w6 * x[n + 6] + w7 * x[n + 7]
        for n in range(points):
            result[n] = row[n] + scale * change[n]
    return np.flatnonzero(gapped)

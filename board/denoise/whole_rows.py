"""What the denoisers of spectra share: each row is processed whole, and by itself."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.contract import require_points
from sigedge.board.denoise.denoiser import Denoiser
from sigedge.board.denoise.options import Options
from sigedge.board.denoise.spectrum_bands import MAX_POINTS, MIN_POINTS
from sigedge.board.denoise.spikes import find_spikes
from sigedge.core.arrays import Array, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import centred
from sigedge.core.progress import Progress
from sigedge.core.smoothing import moving_mean

_BLOCK_POINTS = 1 << 21
_EXCESS_POINTS = 61
_CHANCE_EXCESS = 1.2  # about one deviation of a mean of that many squares


class SpectrumStream:
    """Denoises [spectra, points] as they arrive. Nothing is held back."""

    delay_samples = 0

    def __init__(self, denoise: Callable[[ArrayLike], Array]) -> None:
        self._denoise = denoise
        self._points = 0

    def push(self, spectra: ArrayLike) -> Array:
        finished = np.atleast_2d(self._denoise(spectra))
        self._points = finished.shape[1]
        return finished

    def flush(self) -> Array:
        return np.empty((0, self._points))


class WholeRowDenoiser(Denoiser):
    def stream(self, channels: int | None = None, **options: Any) -> SpectrumStream:
        """`channels` is ignored: a push may hold any number of spectra."""
        # Reads a calibration once, not at each push.
        checked = {name: value for name, value in self.checked_options(options) if value}
        return SpectrumStream(lambda spectra: self.denoise(spectra, **checked))

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        spectrum = np.random.default_rng(0).normal(size=self.manifest.contract.points_or(2048))
        return f"one spectrum of {spectrum.size:,} points", lambda: self.denoise(spectrum)

    def checked_options(self, options: dict[str, Any]) -> Options:
        checked = super().checked_options(options)
        if checked.mains_hz or checked.delay_samples:
            raise SigedgeError(
                f"{self.manifest.name} denoises spectra, and mains_hz and delay_samples are for time series. "
                "Leave them out, or use the magnetic model."
            )
        return checked

    @abstractmethod
    def _batch_rows(self, points: int) -> int:
        """How many spectra to process at once."""

    @abstractmethod
    def _denoise_batch(self, raw: Array, out: Array, noise_shape: Array | None) -> None:
        """Fill `out` from float64 [spectra, points], with NaN where `raw` has it."""

    def _denoise_rows(self, rows: Array, out: Array, options: Options, progress: Progress) -> None:
        count, points = rows.shape
        self._check_length(points)
        calibration = options.calibration.for_spectra(points) if options.calibration else None
        noise, batch_rows = calibration.arrays.get("noise") if calibration else None, self._batch_rows(points)

        def finish(start: int) -> None:
            batch = slice(start, start + batch_rows)
            raw = np.asarray(rows[batch], dtype=np.float64)
            require_bounded(raw, first_row=start)
            raw = calibration.correct(raw) if calibration else raw
            raw = _despiked(raw) if options.despike else raw
            self._denoise_batch(raw, out[batch], noise)
            if noise is not None:
                out[batch] = _taking_no_more_than(noise, raw, out[batch])

        block_rows = batch_rows * max(1, _BLOCK_POINTS // (batch_rows * points))
        for first in range(0, count, block_rows):
            self.map(finish, range(first, min(count, first + block_rows), batch_rows))
            progress(min(1.0, (first + block_rows) / count), "")

    def _check_length(self, points: int) -> None:
        if not MIN_POINTS <= points <= MAX_POINTS:
            raise SigedgeError(
                f"A spectrum has {MIN_POINTS} to {MAX_POINTS:,} points, and these rows have {points:,}. "
                "If the array is [points, spectra], transpose it; for a time series, use the magnetic model."
            )
        require_points(self.manifest, points)


def _taking_no_more_than(noise: Array, raw: Array, denoised: Array) -> Array:
    """Puts back the share of what was taken that exceeds the known `noise`: it repeats in every scan."""
    taken = raw - denoised
    excess = moving_mean(np.nan_to_num(taken / noise) ** 2, _EXCESS_POINTS)
    return raw - taken / np.maximum(excess / _CHANCE_EXCESS, 1)


def _despiked(raw: Array) -> Array:
    rows, span, _ = centred(raw)
    return raw - span * find_spikes(rows)

"""What the denoisers of spectra share: each row is processed whole, and by itself."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.colour import NoiseColour, measured_colour
from sigedge.board.denoise.denoiser import Denoiser
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.options import DenoiseOptions
from sigedge.board.denoise.report import Report
from sigedge.board.denoise.spectrum_bands import MAX_POINTS, MIN_POINTS
from sigedge.board.denoise.spikes import find_spikes
from sigedge.board.denoise.stage import SpectrumStage
from sigedge.core.arrays import Array, as_rows, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import centred
from sigedge.core.progress import Progress, silent
from sigedge.core.signal import Signal
from sigedge.core.smoothing import moving_mean

_BLOCK_POINTS = 1 << 19
_EXCESS_POINTS = 61
_CHANCE_EXCESS = 1.2  # about one deviation of a mean of that many squares


# Gives the floor and the quietest level of a batch. It is called only for a report.
Levels = Callable[[], tuple[Array, Array]]


class SpectrumStream:
    """Denoises [spectra, points] as they arrive. Nothing is held back."""

    delay_samples = 0

    def __init__(self, denoise_rows: Callable[[Array, Array], None], meter: Meter) -> None:
        self._denoise_rows, self._meter = denoise_rows, meter
        self._points = 0

    def push(self, spectra: ArrayLike) -> Array:
        rows = as_rows(spectra)
        finished = np.empty(rows.shape)
        if rows.size:
            self._denoise_rows(rows, finished)
        self._points = rows.shape[1]
        return finished

    def flush(self) -> Array:
        return np.empty((0, self._points))

    def report(self) -> Report:
        """What it has removed lately. Spectra are counted from the first push."""
        return self._meter.report()


class WholeRowDenoiser(Denoiser):
    takes = ("spectrum",)

    def stream(self, channels: int | None = None, **options: Any) -> SpectrumStream:
        """`channels` is ignored: a push may hold any number of spectra."""
        checked = self._checked(options)
        return self._stream(checked, self._meter(1, checked, is_stream=True))

    def stage(self, given: Signal, options: DenoiseOptions, reports_all: bool) -> SpectrumStage:
        result, meter = self._result_of(given, options), self._meter(1, options, not reports_all)
        self._noise(given.width, options)  # refuses what does not fit
        stage = SpectrumStage(result, self._stream(options, meter).push)
        stage.meter, stage.seen = meter, result
        return stage

    @property
    def usual_signal(self) -> Signal:
        return Signal("spectrum", self.manifest.contract.points_or(2048))

    def example(self) -> Array:
        return np.random.default_rng(0).standard_normal((64, self.usual_signal.width))

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        spectrum = self.example()[0]
        return f"one spectrum of {spectrum.size:,} points", lambda: self.denoise(spectrum)

    @abstractmethod
    def _batch_rows(self, points: int) -> int:
        """How many spectra to process at once."""

    @abstractmethod
    def _denoise_batch(self, raw: Array, out: Array, colour: NoiseColour, noise_rms: Array | None) -> Levels:
        """Fill `out` from float64 [spectra, points], with NaN where `raw` has it."""

    def _stream(self, options: DenoiseOptions, meter: Meter) -> SpectrumStream:
        return SpectrumStream(
            partial(self._denoise_rows, options=options, progress=silent, meter=meter), meter
        )

    def _noise(self, points: int, options: DenoiseOptions) -> Array | None:
        """The noise of each point, if the user has stated or measured it."""
        self._check_length(points)
        profile = options.calibration.for_spectra(points).arrays.get("noise") if options.calibration else None
        return profile if options.noise_rms is None else options.stated_noise(points, "points")

    def _colour(self, options: DenoiseOptions) -> NoiseColour:
        """That of the calibration's noise profile, or else the one that the model was trained for."""
        profile = options.calibration.spectrometer if options.calibration else None
        return (
            measured_colour(profile.noise_density) if profile and profile.noise_density else self.noise_colour
        )

    def _meter(self, rows: int, options: DenoiseOptions, is_stream: bool) -> Meter:
        return Meter(self.manifest.runner, [self._colour(options)], None, is_stream)

    def _denoise_rows(
        self, rows: Array, out: Array, options: DenoiseOptions, progress: Progress, meter: Meter | None
    ) -> None:
        count, points = rows.shape
        noise, colour, batch_rows = (
            self._noise(points, options),
            self._colour(options),
            self._batch_rows(points),
        )
        calibration = options.calibration.spectrometer if options.calibration else None

        def finish(start: int) -> Callable[[], Array]:
            """Denoises a batch, and gives what makes its planes: threads that allocate those run slower."""
            batch = slice(start, start + batch_rows)
            raw, result = np.asarray(rows[batch], dtype=np.float64), out[batch]
            require_bounded(raw, first_row=start)
            raw = calibration.correct(raw) if calibration else raw
            despiked = _despiked(raw) if options.despike else raw
            levels = self._denoise_batch(despiked, result, colour, noise)
            if noise is not None:
                result[:] = _taking_no_more_than(noise, despiked, result)
            return lambda: np.array(
                np.broadcast_arrays(result, raw, despiked - result, *levels(), np.abs(raw - despiked) > 0)
            )

        block_rows = batch_rows * max(1, _BLOCK_POINTS // (batch_rows * points))
        for first in range(0, count, block_rows):
            for planes in self.map(finish, range(first, min(count, first + block_rows), batch_rows)):
                if meter:
                    meter.add(planes())
            progress(min(1.0, (first + block_rows) / count), "")

    def _check_length(self, points: int) -> None:
        if not MIN_POINTS <= points <= MAX_POINTS:
            raise SigedgeError(
                f"A spectrum has {MIN_POINTS} to {MAX_POINTS:,} points, and these rows have {points:,}. "
                "If the array is [points, spectra], transpose it; for a time series, use the magnetic model."
            )
        if self.manifest.contract.axis:
            self.manifest.require_fit(Signal("spectrum", points))


def _taking_no_more_than(noise: Array, raw: Array, denoised: Array) -> Array:
    """Puts back the share of what was taken that exceeds the known `noise`: it repeats in every scan."""
    taken = raw - denoised
    excess = moving_mean(np.nan_to_num(taken / noise) ** 2, _EXCESS_POINTS)
    return raw - taken / np.maximum(excess / _CHANCE_EXCESS, 1)


def _despiked(raw: Array) -> Array:
    rows, span, _ = centred(raw)
    return raw - span * find_spikes(rows)

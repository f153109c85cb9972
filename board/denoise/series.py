"""The runner of time-series denoisers."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise import windows
from sigedge.board.denoise.denoiser import GRAPH, Denoiser
from sigedge.board.denoise.mains import MAX_SAMPLES_PER_CYCLE
from sigedge.board.denoise.options import Options
from sigedge.core.arrays import Array
from sigedge.core.bundle import GraphInput
from sigedge.core.errors import SigedgeError
from sigedge.core.hops import HopStream, Stream, push_all
from sigedge.core.progress import Progress

BATCH_WINDOWS = 24  # the largest batch whose working arrays stay in the CPU's cache
MAX_CHANNELS = 4096
_BLOCK_SAMPLES = 1 << 20

GRAPH_INPUTS = tuple(
    GraphInput(name=name, smallest=(1, size), usual=(6, size), largest=(BATCH_WINDOWS, size))
    for name, size in (("window", windows.WINDOW_SAMPLES), ("known", windows.WINDOW_FRAMES))
)


class SeriesStream:
    """Denoises [channels, n] pieces. The pieces that it returns, joined, equal `denoise` of the whole."""

    def __init__(self, denoising: Stream, correction: Stream | None, delay_cost_db: float) -> None:
        self.delay_samples = denoising.delay_samples + (correction.delay_samples if correction else 0)
        self.delay_cost_db = delay_cost_db  # SNR given up against the longest delay
        # Correcting comes second: it colours the noise, which is white as the sensor gives it.
        self._denoising, self._correction = denoising, correction

    def push(self, chunk: ArrayLike) -> Array:
        """Take [channels, n], and return the [channels, m] that it finishes."""
        finished = self._denoising.push(chunk)
        return self._correction.push(finished) if self._correction else finished

    def flush(self) -> Array:
        """Return the rest. The next push starts a new recording."""
        rest = self._denoising.flush()
        return (
            np.hstack([self._correction.push(rest), self._correction.flush()]) if self._correction else rest
        )


class SeriesDenoiser(Denoiser):
    """Runs a graph that maps windows to the noise in their hop. Channels are denoised independently."""

    def stream(self, channels: int = 1, **options: Any) -> SeriesStream:
        return self._stream(channels, self.checked_options(options))

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        stream, chunks = self.stream(channels=3), cycle(np.random.default_rng(0).normal(size=(8, 3, 1024)))
        for _ in range(4):  # past the start, whose missing history costs more
            stream.push(next(chunks))
        return "push of 3 x 1,024 samples", lambda: stream.push(next(chunks))

    def delay_cost_db(self, delay_samples: int) -> float:
        """The SNR given up against the longest delay, as measured on the model's validation data."""
        delays, costs_db = zip(*self.manifest.settings.get("delay_costs_db", [(1, 0.0)]), strict=True)
        return float(np.interp(np.log(delay_samples), np.log(delays), costs_db))

    def _stream(self, channels: int, options: Options) -> SeriesStream:
        if not isinstance(channels, int | np.integer) or not 1 <= channels <= MAX_CHANNELS:
            raise SigedgeError(
                f"Got {channels!r} channels, and a denoiser takes 1 to {MAX_CHANNELS}. "
                "If the array is [samples, channels], transpose it."
            )
        delay_samples = min(options.delay_samples or windows.MAX_DELAY_SAMPLES, windows.MAX_DELAY_SAMPLES)
        if delay_samples < windows.MIN_DELAY_SAMPLES:
            raise SigedgeError(f"delay_samples is {delay_samples}. Give {windows.MIN_DELAY_SAMPLES} or more.")
        self.backend(GRAPH)  # a backend that cannot open must fail now, before the stream holds any samples
        prepare = partial(
            windows.prepare,
            colour=self.noise_colour,
            mains_cycles_per_sample=_mains(options),
            despike=options.despike,
        )
        hop_samples = delay_samples // 2
        process = partial(self._denoise_hops, prepare, hop_samples)
        return SeriesStream(
            HopStream(process, channels, windows.HISTORY_SAMPLES, hop_samples, delay_samples),
            options.calibration.stream(channels, options.rate_hz) if options.calibration else None,
            self.delay_cost_db(delay_samples),
        )

    def _denoise_rows(self, rows: Array, out: Array, options: Options, progress: Progress) -> None:
        channels, samples = rows.shape
        if samples <= 16 < channels:
            raise SigedgeError(
                f"The shape {rows.shape} reads as {channels} channels of {samples} samples. "
                "Transpose it to [channels, samples]."
            )
        stream = self._stream(channels, options)
        push_all(stream, rows, out, max(windows.WINDOW_SAMPLES, _BLOCK_SAMPLES // channels), progress)

    def _denoise_hops(
        self, prepare: Callable[[Array], windows.Prepared], hop_samples: int, seen: Array
    ) -> Array:
        channels, hops, seen_samples = seen.shape
        finished = np.empty((channels, hops, hop_samples))

        def finish(batch: tuple[slice, slice]) -> None:
            raw = seen[batch].reshape(-1, seen_samples)
            if seen_samples < windows.WINDOW_SAMPLES:
                raw = np.hstack([raw, np.full((len(raw), windows.WINDOW_SAMPLES - seen_samples), np.nan)])
            prepared = prepare(raw)
            noise = self._run_graph(prepared.inputs)
            denoised = raw[:, windows.HOP] - (prepared.interference + prepared.noise_level * noise)
            finished[batch] = denoised[:, :hop_samples].reshape(finished[batch].shape)

        hops_each = min(hops, BATCH_WINDOWS)
        self.map(finish, product(_slices(channels, BATCH_WINDOWS // hops_each), _slices(hops, hops_each)))
        return finished


def _slices(total: int, each: int) -> list[slice]:
    return [slice(start, start + each) for start in range(0, total, each)]


def _mains(options: Options) -> float | None:
    """The mains frequency in cycles a sample, if its removal was asked for."""
    mains_hz, rate_hz = options.mains_hz, options.rate_hz
    if mains_hz is None:
        return None
    if rate_hz is None:
        raise SigedgeError("Removing mains hum needs the sample rate. Give rate_hz (--rate).")
    if rate_hz <= 2.1 * mains_hz:
        raise SigedgeError(
            f"At {rate_hz:g} Hz, {mains_hz:g} Hz mains is too near or past half the sample rate. "
            "Give the frequency that it aliases to, or sample faster."
        )
    if rate_hz > MAX_SAMPLES_PER_CYCLE * mains_hz:
        raise SigedgeError(
            f"Removing {mains_hz:g} Hz mains works up to {MAX_SAMPLES_PER_CYCLE * mains_hz:g} samples a "
            f"second, and the rate is {rate_hz:g}. Decimate first."
        )
    return mains_hz / rate_hz

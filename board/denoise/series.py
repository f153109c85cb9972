"""The runner of time-series denoisers."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.denoise import format_1, keep, windows
from sigedge.board.denoise.colour import NoiseColour, measured_colour
from sigedge.board.denoise.denoiser import GRAPH, Denoiser
from sigedge.board.denoise.limit import limited
from sigedge.board.denoise.mains import MAX_SAMPLES_PER_CYCLE
from sigedge.board.denoise.measurements import Plane
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.options import SeriesOptions
from sigedge.board.denoise.series_stream import ResultPlane, SeriesStream
from sigedge.board.denoise.stage import SeriesStage
from sigedge.core.arrays import Array
from sigedge.core.bundle import GraphInput
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress
from sigedge.core.signal import Signal
from sigedge.core.streams import HopStream, Stream, push_all

BATCH_WINDOWS = 24  # the largest batch whose working arrays stay in the CPU's cache
MAX_CHANNELS = 4096
_BLOCK_SAMPLES = 1 << 18

GRAPH_INPUTS = tuple(
    GraphInput(name=name, smallest=(1, size), usual=(6, size), largest=(BATCH_WINDOWS, size))
    for name, size in (
        ("window", windows.WINDOW_SAMPLES),
        ("known", windows.WINDOW_FRAMES),
        ("density", windows.DENSITY_CYCLES.size),
    )
)


class _Job(NamedTuple):
    """What stays the same from hop to hop of one stream."""

    colours: list[NoiseColour]  # of each channel
    has_one_colour: bool
    noise_rms: Array | None  # of each channel
    mains_cycles: float | None  # cycles a sample
    despike: bool
    hop_samples: int
    planes: int  # how many of `Plane` are needed


class SeriesDenoiser(Denoiser):
    """Runs a graph that maps windows to the noise in their hop. Channels are denoised independently."""

    Options = SeriesOptions
    takes = ("time",)

    def stream(self, channels: int = 1, **options: Any) -> SeriesStream:
        checked = self._checked(options)
        return self._stream(channels, checked, self._meter(channels, checked, is_stream=True))

    def stage(self, given: Signal, options: SeriesOptions, reports_all: bool) -> SeriesStage:
        given = given.at_rate(options.rate_hz)
        options = options.model_copy(update={"rate_hz": given.rate_hz})
        result, meter = self._result_of(given, options), self._meter(given.width, options, not reports_all)
        stage = SeriesStage(result, self._stream(given.width, options, meter))
        stage.meter, stage.seen = meter, given
        return stage

    @property
    def usual_signal(self) -> Signal:
        return Signal("time", 3, self.manifest.contract.rate_hz)

    def example(self) -> Array:
        return np.random.default_rng(0).standard_normal((1, 1 << 17))

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        stream, chunks = self.stream(channels=3), cycle(np.random.default_rng(0).normal(size=(8, 3, 1024)))
        for _ in range(4):  # past the start, whose missing history costs more
            stream.push(next(chunks))
        return "push of 3 x 1,024 samples", lambda: stream.push(next(chunks))

    def delay_cost_db(self, delay_samples: int) -> float:
        """The SNR given up against the longest delay, as measured on the model's validation data."""
        delays, costs_db = zip(*self.manifest.settings.get("delay_costs_db", [(1, 0.0)]), strict=True)
        return float(np.interp(np.log(delay_samples), np.log(delays), costs_db))

    def _meter(self, rows: int, options: SeriesOptions, is_stream: bool) -> Meter:
        return Meter("series", self._noise(rows, options)[0], options.rate_hz, is_stream)

    def _noise(self, channels: int, options: SeriesOptions) -> tuple[list[NoiseColour], Array | None]:
        """Each channel's colour of noise, and its level if the user has stated or measured that."""
        if not isinstance(channels, int | np.integer) or not 1 <= channels <= MAX_CHANNELS:
            raise SigedgeError(
                f"Got {channels!r} channels, and a denoiser takes 1 to {MAX_CHANNELS}. "
                "If the array is [samples, channels], transpose it."
            )
        stated = options.stated_noise(channels, "channels")
        profile = options.calibration.noise if options.calibration else None
        if not profile:
            return [self.noise_colour] * channels, stated
        profile.check(channels, options.rate_hz)
        colours = [measured_colour(density) for density in profile.densities]
        return colours, np.array(profile.rms) if stated is None else stated

    def _stream(self, channels: int, options: SeriesOptions, meter: Meter | None) -> SeriesStream:
        colours, noise_rms = self._noise(channels, options)
        delay_samples = min(options.delay_samples or windows.MAX_DELAY_SAMPLES, windows.MAX_DELAY_SAMPLES)
        self.backend(GRAPH)  # a backend that cannot open must fail now, before the stream holds any samples
        hop_samples, kept = delay_samples // 2, _kept_cycles(options)
        planes = len(Plane) if meter else Plane.RAW + 1 if kept else Plane.RESULT + 1
        job = _Job(
            colours, len(set(colours)) == 1, noise_rms, _mains(options), options.despike, hop_samples, planes
        )
        denoise_hops = partial(self._denoise_hops, job)
        parts: list[Stream] = [
            HopStream(denoise_hops, channels, windows.HISTORY_SAMPLES, hop_samples, delay_samples),
            *([keep.BandKeeper(*kept, planes, channels)] if kept else []),
            ResultPlane(planes, channels, meter),
        ]
        if options.calibration:  # last, since it colours the noise, which is white as the sensor gives it
            parts.append(options.calibration.stream(channels, options.rate_hz))
        return SeriesStream(parts, meter, self.delay_cost_db(delay_samples))

    def _denoise_rows(
        self, rows: Array, out: Array, options: SeriesOptions, progress: Progress, meter: Meter | None
    ) -> None:
        channels, samples = rows.shape
        if samples <= 16 < channels:
            raise SigedgeError(
                f"The shape {rows.shape} reads as {channels} channels of {samples} samples. "
                "Transpose it to [channels, samples]."
            )
        stream = self._stream(channels, options, meter)
        push_all(stream, rows, out, max(windows.HOP_SAMPLES, _BLOCK_SAMPLES // channels), progress)

    def _denoise_hops(self, job: _Job, seen: Array) -> Array:
        """[planes, channels, hops, hop] from the windows [channels, hops, samples seen]."""
        channels, hops, _ = seen.shape
        planes = np.empty((job.planes, channels, hops, job.hop_samples))

        def finish(batch: tuple[slice, slice]) -> None:
            for plane, values in zip(planes, self._denoise_batch(job, seen[batch], batch[0]), strict=False):
                plane[batch] = values.reshape(*plane[batch].shape[:2], -1)

        hops_each = min(hops, BATCH_WINDOWS)
        channels_each = BATCH_WINDOWS // hops_each if job.has_one_colour else 1
        self.map(finish, product(_slices(channels, channels_each), _slices(hops, hops_each)))
        return planes

    def _denoise_batch(self, job: _Job, seen: Array, channels: slice) -> tuple[Array, ...]:
        """Each `Plane`, as [windows, hop or 1]."""
        raw, hop = seen.reshape(-1, seen.shape[2]), slice(job.hop_samples)
        if raw.shape[1] < windows.WINDOW_SAMPLES:
            raw = np.hstack([raw, np.full((len(raw), windows.WINDOW_SAMPLES - raw.shape[1]), np.nan)])
        stated = None if job.noise_rms is None else np.repeat(job.noise_rms[channels], seen.shape[1])[:, None]
        prepared = windows.prepare(raw, job.colours[channels.start], stated, job.mains_cycles, job.despike)
        measured = raw[:, windows.HOP][:, hop]
        noise = prepared.noise_level
        if noise.any():
            noise = noise * limited(self._noise_in_floors(prepared.inputs)[:, hop])
        result = measured - (prepared.interference[:, hop] + noise)
        return result, measured, noise, prepared.noise_level, prepared.quietest, prepared.is_spike[:, hop]

    def _noise_in_floors(self, inputs: dict[str, Array]) -> Array:
        if self.manifest.preset == "edge" and "density" not in self._input_names:
            return format_1.series_noise(self._run_graph, inputs, self.noise_colour)
        return self._run_graph(inputs)


def _slices(total: int, each: int) -> list[slice]:
    return [slice(start, start + each) for start in range(0, total, each)]


def _kept_cycles(options: SeriesOptions) -> tuple[float, float] | None:
    """The band to keep in cycles a sample, if there is one."""
    if options.keep_hz is None:
        return None
    (low_hz, high_hz), rate_hz = options.keep_hz, options.rate_hz
    if rate_hz is None:
        raise SigedgeError("Keeping a band needs the sample rate. Give rate_hz (--rate).")
    if not low_hz < min(high_hz, rate_hz / 2):
        raise SigedgeError(
            f"keep_hz runs from {low_hz:g} to {high_hz:g} Hz, and the data reach {rate_hz / 2:g} Hz. "
            "Give the lower edge first, and below that."
        )
    return low_hz / rate_hz, high_hz / rate_hz


def _mains(options: SeriesOptions) -> float | None:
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

"""What the separators share: they check what users pass, and hand it to their solver in batches."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from sigedge.board.model import Model
from sigedge.board.pipeline.stage import Findings, Stage, StreamStage
from sigedge.board.separate.result import Separation, Solved, remix_snr_db
from sigedge.board.separate.settings import (
    MAX_BATCH,
    MAX_REFINE_STEPS,
    MAX_SOURCES,
    SOURCE_COUNTS,
    Settings,
)
from sigedge.board.separate.stream import WINDOWS_AT_ONCE, FrameStream, SignalStream, SourceStream
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.mixing import identity_filter
from sigedge.core.options import Options
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.core.signal import Signal
from sigedge.core.streams import push_all

MAX_CHANNELS = 1024


class SeparateOptions(Options):
    sources: int = Field(2, ge=SOURCE_COUNTS[0], le=MAX_SOURCES, description="How many sources were mixed.")
    refine_steps: int | None = Field(
        None,
        ge=0,
        le=MAX_REFINE_STEPS,
        description="Steps after the first estimate; the model's own by default.",
    )
    rate_hz: PositiveFloat | None = Field(None, description="The sample rate, to check against the model's.")


def sources_of(given: Signal, count: int) -> Signal:
    """The signal whose channels are the sources of each channel of `given`, in turn."""
    names = tuple(f"{name} source{number + 1}" for name in given.labels for number in range(count))
    units = tuple(unit for unit in given.units for _ in range(count))
    return replace(given, width=len(names), names=names, units=units)


class _SeparatorStage(StreamStage):
    stream: SourceStream

    def findings(self) -> Findings:
        return Findings(list(filter(None, [self.stream.warning])))


class Separator(Model):
    Options = SeparateOptions
    takes = ("time",)
    _example_mixtures: int

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.manifest.settings)

    def separate(
        self, mixtures: ArrayLike, sources: int = 2, *, progress: Progress = silent, **options: Any
    ) -> Separation:
        """The sources and filters of images [n, *shape] or signals [n, samples], or of a lone one.

        Options: `refine_steps`, and `rate_hz`, which is checked against the model's.
        """
        array, checked = real_array(mixtures), SeparateOptions.parse({"sources": sources, **options})
        is_lone = array.ndim == len(self.settings.shape)
        batch = array[None] if is_lone else array
        self._check_shape(batch, array.shape)
        separate = self._separate_images if self.settings.is_image else self._separate_signals
        found = separate(
            batch.astype(np.float64, copy=False), checked.sources, self._steps(checked), progress
        )
        return Separation(*(one[0] for one in vars(found).values())) if is_lone else found

    def stream(self, channels: int = 1, sources: int = 2, **options: Any) -> SourceStream:
        """Separates each channel as its samples arrive. The options are those of `separate`."""
        return self._stream(channels, SeparateOptions.parse({"sources": sources, **options}))

    def stage(self, given: Signal, options: SeparateOptions, reports_all: bool) -> Stage:
        given = given.at_rate(options.rate_hz)
        self.manifest.require_fit(given)
        stage = _SeparatorStage(sources_of(given, options.sources), self._stream(given.width, options))
        stage.result_frames = math.prod(self.settings.shape)
        stage.period_frames = stage.result_frames if self.settings.is_image else 1
        return stage

    @property
    def usual_signal(self) -> Signal:
        return Signal("time", 1, self.manifest.contract.rate_hz)

    def example(self) -> Array:
        """Copies of the mixture on which the bundle's first graph is checked."""
        mixture = self.bundle.reference(next(iter(self.manifest.graphs)))[0]["mixtures"][:1]
        return np.repeat(mixture.astype(np.float64), self._example_mixtures, axis=0)

    def suits(self, recording: Recording) -> bool:
        return False  # it is scored on single sources, and a recording may be a mixture

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        size = " x ".join(map(str, self.settings.shape))
        steps = self.settings.refine_steps
        return f"two sources from one mixture of {size}, {steps} refinement steps", self._usual_call(steps)

    def solve(self, mixtures: Array, count: int, steps: int, progress: Progress = silent) -> Solved:
        """Checked images, or standardised windows, each by itself. A blank one has blank sources."""
        n, kinds = len(mixtures), len(self.settings.kinds)
        solved = Solved(
            np.zeros((n, count, *self.settings.shape)),
            np.tile(identity_filter(mixtures.ndim - 1), (n, count, *[1] * (mixtures.ndim - 1))),
            np.full((n, count, kinds), 1 / kinds),
            np.zeros(n),
        )
        wanted = np.flatnonzero(mixtures.reshape(n, -1).any(axis=1))

        def solve_batch(rows: Array) -> None:
            parts = self._solve_batch(mixtures[rows].astype(np.float32), count, steps)
            for whole, part in zip(solved, parts, strict=True):
                whole[rows] = part

        at_once = self.threads * MAX_BATCH
        for done in range(0, len(wanted), at_once):
            rows = wanted[done : done + at_once]
            self.map(
                solve_batch, [rows[first :: self.threads] for first in range(min(self.threads, len(rows)))]
            )
            progress((done + len(rows)) / len(wanted), "")
        return solved

    @abstractmethod
    def _solve_batch(self, mixtures: Array, count: int, steps: int) -> Solved:
        """Separate up to MAX_BATCH float32 mixtures."""

    def _separate_images(self, images: Array, count: int, steps: int, progress: Progress) -> Separation:
        least, most = images.min(), images.max()
        if math.isnan(most):
            index = np.argwhere(np.isnan(images))[0]
            raise SigedgeError(
                f"Mixture {index[0] + 1} has NaN at pixel {index[1]}, {index[2]}. Fill it or leave it out."
            )
        if least < -1 or most > count + 1:
            raise SigedgeError(
                f"The mixtures run from {least:g} to {most:g}, but {count} sources from 0 to 1 add up to "
                f"between 0 and {count}. Divide by the value of a white pixel in one source, such as 255."
            )
        solved = self.solve(images, count, steps, progress)
        remix_db = remix_snr_db(images, solved.sources, solved.filters)
        is_strange = (solved.strangeness > 1) | (remix_db < self.settings.least_remix_db)
        kinds, agreement_db = self._names(solved.kind_shares), np.full((len(images), count), np.nan)
        return Separation(solved.sources, solved.filters, kinds, remix_db, is_strange, agreement_db)

    def _separate_signals(self, signals: Array, count: int, steps: int, progress: Progress) -> Separation:
        n, samples = signals.shape
        stream = SignalStream(self.settings, n, count, partial(self.solve, count=count, steps=steps))
        rows, hop = np.empty((n * count, samples)), self.settings.shape[0] // 2
        push_all(stream, signals, rows, hop * max(1, WINDOWS_AT_ONCE // n), progress)
        sources, filters = rows.reshape(n, count, samples), stream.tracks.filters
        remix_db = remix_snr_db(signals, sources, filters)
        is_strange = stream.unfamiliar | (remix_db < self.settings.least_remix_db)
        kinds = self._names(stream.tracks.kind_shares)
        return Separation(sources, filters, kinds, remix_db, is_strange, stream.agreement_db)

    def _names(self, kind_shares: Array) -> Array:
        return np.array(self.settings.kinds)[kind_shares.argmax(axis=-1)]

    def _usual_call(self, steps: int) -> Callable[[], object]:
        return partial(self.separate, self.example()[:1], refine_steps=steps)

    def _steps(self, options: SeparateOptions) -> int:
        """The refinement steps to take. Raises if the model was trained for another rate."""
        self.manifest.require_fit(Signal(rate_hz=options.rate_hz))
        return self.settings.refine_steps if options.refine_steps is None else options.refine_steps

    def _stream(self, channels: int, options: SeparateOptions) -> SourceStream:
        if type(channels) is bool or not isinstance(channels, Integral) or not 1 <= channels <= MAX_CHANNELS:
            raise SigedgeError(f"channels is {channels!r}. Give a whole number from 1 to {MAX_CHANNELS:,}.")
        count, steps = options.sources, self._steps(options)
        if self.settings.is_image:
            return FrameStream(self.settings, channels, count, partial(self.separate, **dict(options)))
        return SignalStream(self.settings, channels, count, partial(self.solve, count=count, steps=steps))

    def _check_shape(self, batch: Array, given: tuple[int, ...]) -> None:
        shape, name = self.settings.shape, self.manifest.name
        if self.settings.is_image and batch.shape[1:] != shape:
            raise SigedgeError(
                f"The model {name} takes images, as [n, {shape[0]}, {shape[1]}], and got the shape {given}. "
                "Crop or resize them, train a model for their size, or load `signals` for 1-D data."
            )
        if not self.settings.is_image and batch.ndim != 2:
            raise SigedgeError(
                f"The model {name} takes signals, as [n, samples], and got the shape {given}. "
                "Reshape them, or load a model for images."
            )
        if not batch.size:
            raise SigedgeError(
                f"There is nothing to separate in the shape {given}. Give at least one mixture."
            )

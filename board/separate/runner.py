"""The runner of separation models: checks what users pass, and hands it to the solver in batches."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.contract import require_rate
from sigedge.board.model import Model
from sigedge.board.separate import solver
from sigedge.board.separate.familiarity import Familiar
from sigedge.board.separate.result import Separation, Solved, remix_snr_db
from sigedge.board.separate.search import search
from sigedge.board.separate.settings import (
    FAMILIAR_MEMBER,
    GENERATOR,
    MAX_BATCH,
    MAX_REFINE_STEPS,
    MAX_SOURCES,
    SOURCE_COUNTS,
    Settings,
)
from sigedge.board.separate.stream import WINDOWS_AT_ONCE, FrameStream, SignalStream, SourceStream
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.hops import push_all
from sigedge.core.metrics.timing import time_calls
from sigedge.core.progress import Progress, silent
from sigedge.core.simulate.filters import identity_filter
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources

MAX_CHANNELS = 1024
_MOST_BUDGETED_STEPS = 100  # more gain nothing


class Separator(Model):
    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.manifest.settings)

    def separate(
        self, mixtures: ArrayLike, sources: int = 2, *, progress: Progress = silent, **options: Any
    ) -> Separation:
        """The sources and filters of images [n, *shape] or signals [n, samples], or of a lone one.

        Options: `refine_steps`, and `rate_hz`, which is checked against the model's.
        """
        array, steps = real_array(mixtures), self._checked_steps(sources, **options)
        is_lone = array.ndim == len(self.settings.shape)
        batch = array[None] if is_lone else array
        self._check_shape(batch, array.shape)
        separate = self._separate_images if self.settings.is_image else self._separate_signals
        found = separate(batch.astype(np.float64, copy=False), sources, steps, progress)
        return Separation(*(one[0] for one in vars(found).values())) if is_lone else found

    def stream(self, channels: int = 1, sources: int = 2, **options: Any) -> SourceStream:
        """Separates each channel as its samples arrive. The options are those of `separate`."""
        steps = self._checked_steps(sources, **options)
        _require_whole("channels", channels, 1, MAX_CHANNELS)
        if self.settings.is_image:
            separate = partial(self.separate, sources=sources, refine_steps=steps)
            return FrameStream(self.settings, channels, sources, separate)
        return SignalStream(self.settings, channels, sources, partial(self.solve, count=sources, steps=steps))

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        size = " x ".join(map(str, self.settings.shape))
        steps = self.settings.refine_steps
        return f"two sources from one mixture of {size}, {steps} refinement steps", self._usual_call(steps)

    def budget_settings(self, budget_ms: float) -> dict[str, Any]:
        """The most refinement steps whose p99, for two sources from one mixture, is within the budget."""
        if self.manifest.preset == "paper":  # its restarts alone take seconds
            return {}
        calls = {"none": self._usual_call(0), "ten": self._usual_call(10)}
        none, ten = time_calls(calls, seconds=0.25).values()
        step_ms = max(ten.p50_ms - none.p50_ms, 1e-3) / 10
        steps = min(_MOST_BUDGETED_STEPS, math.floor((budget_ms - none.p99_ms) / step_ms))
        while steps > 0:
            p99_ms = time_calls({"fitted": self._usual_call(steps)}, seconds=0.5)["fitted"].p99_ms
            if p99_ms <= 0.95 * budget_ms:  # the next measurement must fit too
                break
            steps = min(steps - 1, math.floor(0.9 * steps * budget_ms / p99_ms))
        return {"refine_steps": max(0, steps)}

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

    def _solve_batch(self, mixtures: Array, count: int, steps: int) -> Solved:
        if self.manifest.preset == "paper":
            found = search(self.backend(GENERATOR), mixtures, count, self.settings.restarts, steps)
            return Solved(*found, np.ones((len(mixtures), count, 1)), np.zeros(len(mixtures)))
        sources, filters, kind_shares = solver.solve(self, mixtures, count, steps)
        return Solved(sources, filters, kind_shares, self._familiar.strangeness(mixtures, sources))

    @cached_property
    def _familiar(self) -> Familiar:
        return Familiar(**self.bundle.arrays(FAMILIAR_MEMBER))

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
        rng = np.random.default_rng(0)
        mixture = blur_and_mix(rng, simulate_sources(rng, 1, 2, self.settings.shape))
        return partial(self.separate, mixture, refine_steps=steps)

    def _checked_steps(
        self, sources: int, refine_steps: int | None = None, rate_hz: float | None = None, **unknown: Any
    ) -> int:
        if unknown:
            raise SigedgeError(f"There is no option {min(unknown)}. Use sources, refine_steps or rate_hz.")
        _require_whole("sources", sources, SOURCE_COUNTS[0], MAX_SOURCES)
        if rate_hz is not None and not (isinstance(rate_hz, Real) and 0 < rate_hz < math.inf):
            raise SigedgeError(f"rate_hz is {rate_hz!r}. Give a number above zero.")
        require_rate(self.manifest, rate_hz)
        steps = self.settings.refine_steps if refine_steps is None else refine_steps
        _require_whole("refine_steps", steps, 0, MAX_REFINE_STEPS)
        return steps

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


def _require_whole(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise SigedgeError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")

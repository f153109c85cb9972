"""What differs between training for time series and for spectra."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sigedge.board.denoise import series, spectrum, windows
from sigedge.core.arrays import Array
from sigedge.core.bundle import GraphInput
from sigedge.sdk.training.datasets import split_by_row, split_in_time
from sigedge.sdk.unet import series_examples, spectrum_examples
from sigedge.sdk.unet.course import Batch, Source

# Simulated signals keep a sensor's own model from erasing events that its recordings happened to lack.
_RECORDED_SHARE_OF_OWN = 0.75


class Subject(ABC):
    runner: str
    graph_inputs: tuple[GraphInput, ...]
    delay_samples = 0
    batch_examples: int
    validation_batches: int
    learning_rate: float
    recorded_share_of_general: float
    simulated: Source

    def sources(self, tracks: Sequence[Array], general: bool) -> tuple[Source, Source]:
        """Examples for training and for validation. A general model mostly sees simulated ones."""
        if not tracks:
            return self.simulated, self.simulated
        training, validation = self._recorded(tracks, general)
        if general:
            share = self.recorded_share_of_general
            return _mixture(training, share, self.simulated), _mixture(validation, share, self.simulated)
        return _mixture(training, _RECORDED_SHARE_OF_OWN, training.with_simulated_signal), validation

    def reference_source(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A plain simulated example, for the reference arrays: they must hold none of the user's data."""
        while not (clean := self.simulated(rng)[0]).any():
            pass
        return clean, rng.normal(0, 0.2 * clean.std(), clean.size)

    def settings(self, score_db: Callable[..., float]) -> dict[str, Any]:
        """The manifest's settings, given the model's held-out score as a function of `denoise` options."""
        return {}

    @abstractmethod
    def draw_batch(self, source: Source, rng: np.random.Generator, examples: int) -> Batch: ...

    @abstractmethod
    def _recorded(self, tracks: Sequence[Array], general: bool) -> list[Any]: ...


class SeriesSubject(Subject):
    runner = "series"
    graph_inputs = series.GRAPH_INPUTS
    delay_samples = windows.MAX_DELAY_SAMPLES
    batch_examples, validation_batches, learning_rate = 12, 24, 5e-3
    recorded_share_of_general = 0.25
    simulated = staticmethod(series_examples.simulated)

    def settings(self, score_db: Callable[..., float]) -> dict[str, Any]:
        delays = (32, 64, 128, 256, 512, 1024)
        scores_db = np.array([score_db(delay_samples=delay) for delay in delays])
        return {
            "delay_costs_db": list(zip(delays, (scores_db[-1] - scores_db).round(2).tolist(), strict=True))
        }

    def draw_batch(self, source: Source, rng: np.random.Generator, examples: int) -> Batch:
        return series_examples.draw_batch(source, rng, examples)

    def _recorded(self, tracks: Sequence[Array], general: bool) -> list[Any]:
        parts = split_in_time(tracks, least_samples=windows.MAX_DELAY_SAMPLES)
        return [series_examples.Recorded(series_examples.at_many_speeds(p) if general else p) for p in parts]


class SpectrumSubject(Subject):
    runner = "spectrum"
    graph_inputs = spectrum.GRAPH_INPUTS
    batch_examples, validation_batches, learning_rate = 16, 24, 4e-3
    recorded_share_of_general = 0.1
    simulated = staticmethod(spectrum_examples.simulated)

    def draw_batch(self, source: Source, rng: np.random.Generator, examples: int) -> Batch:
        return spectrum_examples.draw_batch(source, rng, examples)

    def _recorded(self, tracks: Sequence[Array], general: bool) -> list[Any]:
        return [spectrum_examples.Recorded(part, stretched=general) for part in split_by_row(tracks)]


# By the name of the simulator.
SUBJECTS: dict[str, Subject] = {"magnetic": SeriesSubject(), "spectrum": SpectrumSubject()}


def _mixture(first: Source, first_share: float, second: Source) -> Source:
    return lambda rng: (first if rng.random() < first_share else second)(rng)

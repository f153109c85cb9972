"""What differs between training for time series and for spectra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigedge.board.denoise import series, spectrum, windows
from sigedge.board.denoise.spectrum_bands import MAX_POINTS
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, GraphInput
from sigedge.core.errors import SigedgeError
from sigedge.sdk.denoising import series_examples, spectrum_examples
from sigedge.sdk.denoising.excerpts import Excerpts
from sigedge.sdk.denoising.trainer import BatchDrawer, ExampleDrawer
from sigedge.sdk.training.datasets import Roles, split_by_row, split_in_time

Tracks = Sequence[Array]


@dataclass(frozen=True)
class Modality:
    name: str  # of its simulator and its built-in model
    runner: str
    graph_inputs: tuple[GraphInput, ...]
    delays_samples: tuple[int, ...]  # those whose cost is measured, up to the default
    simulated: ExampleDrawer
    simulated_signal: Callable[[np.random.Generator, int], Array]  # at some strength beside noise of 1
    with_simulated_noise: Callable[[np.random.Generator, Array], tuple[Array, Array]]
    at_other_scales: Callable[[Tracks], Tracks]
    split: Callable[[Tracks], tuple[Tracks, Tracks]]
    draw_batch: BatchDrawer
    example_samples: int
    batch_rows: int
    learning_rate: float
    recorded_share_of_general: float

    def excerpts(self, tracks: Tracks, any_scale: bool = False) -> list[Excerpts]:
        """For training and for validation, which share no sample."""
        parts = self.split(tracks)
        return [
            Excerpts(self.at_other_scales(part) if any_scale else part, self.example_samples)
            for part in parts
        ]


MODALITIES = {
    "magnetic": Modality(
        name="magnetic",
        runner="series",
        graph_inputs=series.GRAPH_INPUTS,
        delays_samples=(32, 64, 128, 256, 512, windows.MAX_DELAY_SAMPLES),
        simulated=series_examples.simulated,
        simulated_signal=series_examples.simulated_signal,
        with_simulated_noise=series_examples.with_simulated_noise,
        at_other_scales=series_examples.at_many_speeds,
        split=partial(split_in_time, least_samples=windows.MAX_DELAY_SAMPLES),
        draw_batch=series_examples.draw_batch,
        example_samples=series_examples.EXAMPLE_SAMPLES,
        batch_rows=48,
        learning_rate=5e-3,
        recorded_share_of_general=0.25,
    ),
    "spectrum": Modality(
        name="spectrum",
        runner="spectrum",
        graph_inputs=spectrum.GRAPH_INPUTS,
        delays_samples=(),
        simulated=spectrum_examples.simulated,
        simulated_signal=spectrum_examples.simulated_signal,
        with_simulated_noise=spectrum_examples.with_simulated_noise,
        at_other_scales=spectrum_examples.at_many_resolutions,
        split=split_by_row,
        draw_batch=spectrum_examples.draw_batch,
        example_samples=MAX_POINTS,
        batch_rows=16,
        learning_rate=3e-3,
        recorded_share_of_general=0.1,
    ),
}


def modality_of(roles: Roles, simulate: str | None, start: Bundle | None) -> Modality:
    """What the files say that they hold; failing that, what `start` takes; failing that, time series."""
    if simulate not in (None, *MODALITIES):
        raise SigedgeError(f"There is no simulator {simulate!r}. Use {' or '.join(MODALITIES)}.")
    named = {"spectrum" if one.kind == "spectrum" else "magnetic" for one in roles.all() if one.kind}
    named |= {simulate} if simulate else set()
    if len(named) > 1:
        raise SigedgeError("The data mix time series and spectra. Train one model for each, or set --kind.")
    of_spectra = roles.repeats or (start and start.manifest.runner == "spectrum")
    return MODALITIES[named.pop() if named else "spectrum" if of_spectra else "magnetic"]

"""Supervised training of a network that predicts noise, for time series and spectra alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array
from sigedge.sdk.training.muon import muon_and_adam
from sigedge.sdk.training.trainer import Trainer

VALIDATION_SEED = 1 << 40  # apart from every training step's seed
FINE_TUNING_RATE = 7e-4
PAPER_RATE = 1e-3
PAPER_ROWS = 4  # what a CPU can bear

_VALIDATION_BATCHES = 24
_MOST_GRADIENT = 5.0
_ERROR_FLOOR = 3e-4  # gains past 35 dB would crowd out the cases that matter
# The least squared error alone would lower sharp peaks by over 1%, and take a third of a weak event's area.
_HEIGHT_WEIGHT, _AREA_WEIGHT, _AREA_SAMPLES = 19, 8, 49

# Draws one example: (clean, noise), each [samples].
ExampleDrawer = Callable[[np.random.Generator], tuple[Array, Array]]


@dataclass(frozen=True)
class Batch:
    """Graph inputs for examples x pieces rows, and what to hold the outputs against."""

    inputs: dict[str, Array]
    noise_level: Array  # [examples, pieces, samples or 1], the board's scale of the output
    noise: Array  # [examples, pieces, samples], the truth; NaN where it is not scored
    landmarks: Array  # like `noise`: the signed weight of each peak or event whose size is measured, else 0
    areas_count: bool  # whether the landmarks' areas weigh more, beside their heights


BatchDrawer = Callable[[ExampleDrawer, np.random.Generator, int, NoiseColour], Batch]


@dataclass(frozen=True)
class BatchSampler:
    """Batches of about `rows` graph inputs."""

    draw_batch: BatchDrawer
    rows: int
    training: ExampleDrawer
    validation: ExampleDrawer
    colour: NoiseColour

    def draw(self, rng: np.random.Generator) -> Batch:
        return self.draw_batch(self.training, rng, self.rows, self.colour)

    def validation_batches(self) -> list[Batch]:
        seeds = range(VALIDATION_SEED, VALIDATION_SEED + _VALIDATION_BATCHES)
        return [
            self.draw_batch(self.validation, np.random.default_rng(seed), self.rows, self.colour)
            for seed in seeds
        ]


class EdgeTrainer(Trainer):
    """Minimises each example's error in dB, so that easy and hard signals count alike."""

    _fidelity = True  # whether landmarks weigh more

    def __init__(self, network: Any, sampler: BatchSampler, learning_rate: float) -> None:
        self.module = self.network = network
        self.optimizers = self._optimizers(learning_rate)
        self._sampler, self._validation = sampler, sampler.validation_batches()

    def step(self, rng: np.random.Generator) -> float:
        return self._update(self._loss(self._errors(self._sampler.draw(rng))), self.optimizers)

    def validate(self) -> float:
        """The mean drop in noise, in dB."""
        return -_mean_db(torch.cat([self._errors(batch) for batch in self._validation])).item()

    def _update(self, loss: Tensor, optimizers: Sequence[torch.optim.Optimizer]) -> float:
        weights = [
            one for optimizer in optimizers for group in optimizer.param_groups for one in group["params"]
        ]
        self.module.zero_grad()
        loss.backward(inputs=weights)
        if torch.isfinite(nn.utils.clip_grad_norm_(weights, _MOST_GRADIENT)):
            for optimizer in optimizers:
                optimizer.step()
        return loss.item()

    def _optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.module, learning_rate)

    def _loss(self, errors: Tensor) -> Tensor:
        return _mean_db(errors)

    def _errors(self, batch: Batch) -> Tensor:
        """[examples]: the squared error left, over that of the noise."""
        scored = ~np.isnan(batch.noise)
        noise, counts = np.where(scored, batch.noise, 0), np.maximum(scored.sum((1, 2), keepdims=True), 1)
        power = np.sum(noise**2, (1, 2), keepdims=True) / counts
        # A clean example has no noise to compare with, so a change is judged against its apparent noise.
        apparent = np.mean(batch.noise_level**2, (1, 2), keepdims=True)
        unit = np.sqrt(np.maximum(power, 0.1 * apparent) * counts) + 1e-150
        predicted = self.network(**{name: self.tensor(batch.inputs[name]) for name in self.network.INPUTS})
        scale = self.tensor(scored * batch.noise_level / unit)
        error = scale * predicted.reshape(noise.shape) - self.tensor(noise / unit)
        signs = self.tensor(batch.landmarks * self._fidelity)
        squared = (error.square() * (1 + _HEIGHT_WEIGHT * signs.abs())).sum((1, 2))
        return squared + _AREA_WEIGHT * _area_errors(error, signs) if batch.areas_count else squared


class PaperTrainer(EdgeTrainer):
    """The paper's recipe: MSE, L2 of 1e-5, and a tenth of the rate at 40% and 80% or on a plateau."""

    _fidelity = False
    _plateaus = 0

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        self._plateaus = max(self._plateaus, flat_validations // 3)
        return 0.1 ** max(int(share_done >= 0.4) + int(share_done >= 0.8), self._plateaus)

    def _optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.module.parameters(), learning_rate, weight_decay=1e-5)]

    def _loss(self, errors: Tensor) -> Tensor:
        return errors.mean()


def _area_errors(error: Tensor, signs: Tensor) -> Tensor:
    """[examples]. Pooled before squaring, so that a bias costs more than scatter does."""
    sums = functional.pad(error, (_AREA_SAMPLES // 2 + 1, _AREA_SAMPLES // 2)).cumsum(-1)
    areas = sums[..., _AREA_SAMPLES:] - sums[..., :-_AREA_SAMPLES]
    return (signs * areas).sum((1, 2)).square() / (_AREA_SAMPLES * signs.abs().sum((1, 2)).clamp(min=1))


def _mean_db(errors: Tensor) -> Tensor:
    return 10 * torch.log10(errors + _ERROR_FLOOR).mean()

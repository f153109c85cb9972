"""Supervised training of a network that predicts noise, for time series and spectra alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sigedge.core.arrays import Array
from sigedge.sdk.training.course import Course
from sigedge.sdk.training.muon import muon_and_adam

_ERROR_FLOOR = 3e-4  # gains past 35 dB would crowd out the cases that matter

# Draws one example: (clean, noise), each [samples].
Source = Callable[[np.random.Generator], tuple[Array, Array]]


@dataclass(frozen=True)
class Batch:
    """Graph inputs for examples x pieces rows, and what to hold the outputs against."""

    inputs: dict[str, Array]
    noise_level: Array  # [examples, pieces, samples or 1], the board's scale of the output
    noise: Array  # [examples, pieces, samples], the truth; NaN where it is not scored
    emphasis: Array | float = 1.0  # the weight of each sample's squared error


class EdgeCourse(Course):
    """Minimises each example's error in dB, so that easy and hard signals count alike."""

    def __init__(
        self,
        network: nn.Module,
        draw: Callable[[np.random.Generator], Batch],
        validation: Sequence[Batch],
        identity: str,
        learning_rate: float,
    ) -> None:
        self.module, self.identity = network, identity
        self.optimizers = self._optimizers(learning_rate)
        self._draw, self._validation = draw, validation
        self._inputs: Any = network.INPUTS

    def step(self, rng: np.random.Generator) -> float:
        loss = self._loss(self._errors(self._draw(rng)))
        self.module.zero_grad()
        loss.backward()
        if torch.isfinite(nn.utils.clip_grad_norm_(self.module.parameters(), 5.0)):
            for optimizer in self.optimizers:
                optimizer.step()
        return loss.item()

    def validate(self) -> float:
        """The mean drop in noise, in dB."""
        return -_mean_db(torch.cat([self._errors(batch) for batch in self._validation])).item()

    def _optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.module, learning_rate)

    def _loss(self, errors: Tensor) -> Tensor:
        return _mean_db(errors)

    def _errors(self, batch: Batch) -> Tensor:
        """[examples]: the squared error left, over that of the noise."""
        scored = ~np.isnan(batch.noise)
        noise, counts = np.where(scored, batch.noise, 0), np.maximum(scored.sum((1, 2), keepdims=True), 1)
        power = np.sum(noise**2, (1, 2), keepdims=True) / counts
        apparent = np.mean(batch.noise_level**2, (1, 2), keepdims=True)
        # A clean example has no noise to compare with: there, a change well under its apparent noise passes.
        unit = np.sqrt(np.where(power > 0.1 * apparent, power, 60 * apparent) * counts) + 1e-300
        predicted = self.module(
            **{name: self.tensor(one) for name, one in batch.inputs.items() if name in self._inputs}
        )
        error = predicted.reshape(noise.shape) * self.tensor(scored * batch.noise_level / unit) - self.tensor(
            noise / unit
        )
        return (error.square() * self.tensor(np.asarray(batch.emphasis))).sum((1, 2))


class PaperCourse(EdgeCourse):
    """The paper's recipe: MSE, L2 of 1e-5, and a tenth of the rate at 40% and 80% or on a plateau."""

    _plateaus = 0

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        self._plateaus = max(self._plateaus, flat_validations // 3)
        return 0.1 ** max(int(share_done >= 0.4) + int(share_done >= 0.8), self._plateaus)

    def _optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.module.parameters(), learning_rate, weight_decay=1e-5)]

    def _loss(self, errors: Tensor) -> Tensor:
        return errors.mean()


def _mean_db(errors: Tensor) -> Tensor:
    return 10 * torch.log10(errors + _ERROR_FLOOR).mean()

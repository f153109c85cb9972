"""Zheng, Zhu and Li's training, for many orders and L2 weights at once."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.sdk.lms.examples import MAX_HALF_WIDTH, Examples
from sigedge.sdk.training.trainer import Trainer

Candidate = tuple[int, float]  # half-width m, and L2 weight

_BATCH_SPECTRA = 20
_POINTS_PER_SPECTRUM = 64  # all its points would cost thirty times more, for much the same gradient
_SCORED_POINTS = 30_000
_LEARNING_RATE = 0.02


def bounded_loss(error: Tensor) -> Tensor:
    """(ln 0.5 - ln(u + 0.5))^2, with the error bounded as u = sigmoid(-|e|) - 0.5. It is convex in e."""
    return (functional.softplus(error.abs()) - math.log(2)) ** 2


class Filters(nn.Module):
    """One filter for each candidate, centred in 2 x MAX_HALF_WIDTH + 1 taps."""

    inside: Tensor
    tilt: Tensor

    def __init__(self, half_widths: Sequence[int]) -> None:
        super().__init__()
        lags = torch.arange(-MAX_HALF_WIDTH, MAX_HALF_WIDTH + 1)
        self.register_buffer("inside", (lags.abs() <= torch.tensor(half_widths)[:, None]).double())
        self.register_buffer("tilt", functional.normalize(lags * self.inside))
        self.free = nn.Parameter(torch.zeros_like(self.inside))

    def forward(self) -> Tensor:
        """[candidates, taps]. Beyond the paper, each passes a level and a slope: no baseline moves."""
        taps = self.free * self.inside
        taps = taps + (1 - taps.sum(1, keepdim=True)) * self.inside / self.inside.sum(1, keepdim=True)
        return taps - (taps * self.tilt).sum(1, keepdim=True) * self.tilt


class LmsTrainer(Trainer):
    validate_every_steps = 100

    def __init__(self, candidates: Sequence[Candidate], training: Examples, validation: Examples) -> None:
        self.module = Filters([half_width for half_width, _ in candidates])
        self.optimizers = [torch.optim.Adam(self.module.parameters(), _LEARNING_RATE, (0.9, 0.99))]
        self.identity = repr(candidates)
        self._penalties = np.array([weight for _, weight in candidates]) / (2 * training.points)
        self._training = training
        self._validation = validation

    def step(self, rng: np.random.Generator) -> float:
        windows, reference = map(
            self.tensor, self._training.sample(rng, _BATCH_SPECTRA, _POINTS_PER_SPECTRUM)
        )
        taps = self.module().float()
        losses = bounded_loss(taps @ windows.T - reference).mean(1) + self.tensor(self._penalties) * (
            taps**2
        ).sum(1)
        self.module.zero_grad()
        # Scaled, so that Adam's epsilon does not swamp the gradients of quiet data.
        (losses.sum() / (losses.min().detach() + 1e-30)).backward()
        self.optimizers[0].step()
        return losses.min().item()

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        return 0.01**share_done

    def validate(self) -> float:
        return self.scores_db(self._validation).max().item()

    def scores_db(self, examples: Examples) -> Tensor:
        """[candidates]: the drop in squared error."""
        windows, reference = map(self.tensor, examples.sample(np.random.default_rng(0), _SCORED_POINTS, 1))
        errors = (self.module().float() @ windows.T - reference).square().mean(1)
        return 10 * torch.log10((windows[:, MAX_HALF_WIDTH] - reference).square().mean() / errors + 1e-30)

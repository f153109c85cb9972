"""The published prior: a DCGAN trained on single sources."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from sigedge.board.separate.search import LATENTS
from sigedge.board.separate.tracking import standardised
from sigedge.core.arrays import Array
from sigedge.sdk.scbdc.examples import Examples
from sigedge.sdk.scbdc.network import CONVOLUTION, NORM, STRIDE, TRANSPOSED
from sigedge.sdk.training.trainer import Trainer

PAPER_WIDTH = 512
PAPER_STEPS = 15_000
_BATCH = 64
_VALIDATION_SOURCES = 512


def _seed_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.ceil(size / STRIDE[len(shape)] ** 3) for size in shape)


class Generator(nn.Module):
    """[n, 100] to [n, *shape], by four transposed convolutions. Only an image gets the sigmoid."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        axes, self.shape, self.width = len(shape), shape, width
        stride, transposed = STRIDE[axes], TRANSPOSED[axes]
        layers: list[nn.Module] = [transposed(LATENTS, width, _seed_shape(shape), bias=False)]
        for planes, following in pairwise((width, width // 2, width // 4, 1)):
            layers += [
                NORM[axes](planes),
                nn.ReLU(),
                transposed(planes, following, 2 * stride, stride, stride // 2),
            ]
        self.layers = nn.Sequential(*layers)
        spare = (-size % stride**3 for size in shape)
        self.margins = [(one // 2, one - one // 2) for one in spare]  # drawn, but cropped

    def forward(self, latents: Tensor) -> Tensor:
        return self.finished(self.layers(latents[(..., *[None] * len(self.shape))]))

    def finished(self, drawn: Tensor) -> Tensor:
        drawn = drawn[:, 0]
        for axis, size in enumerate(self.shape):
            drawn = drawn.narrow(axis + 1, self.margins[axis][0], size)
        return drawn.sigmoid() if len(self.shape) == 2 else drawn


def _discriminator(shape: tuple[int, ...], width: int) -> nn.Sequential:
    axes = len(shape)
    stride = STRIDE[axes]
    layers: list[nn.Module] = []
    for planes, following in pairwise((1, width // 4, width // 2, width)):
        layers += [CONVOLUTION[axes](planes, following, 2 * stride, stride, stride // 2)]
        layers += [NORM[axes](following)] * (planes > 1) + [nn.LeakyReLU(0.2)]
    features = width * math.prod(size // stride**3 for size in shape)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(features, 1))


class PriorTrainer(Trainer):
    validate_every_steps = 250
    patience_validations = PAPER_STEPS // validate_every_steps  # a GAN's score wanders

    def __init__(self, generator: Generator, kinds: Sequence[Examples], identity: str) -> None:
        self.generator, self.identity = generator, identity
        self._discriminator = _discriminator(generator.shape, generator.width)
        self.module = nn.ModuleList([generator, self._discriminator])
        for layer in self._discriminator:
            if isinstance(layer, nn.Conv1d | nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.02)
        if len(generator.shape) == 2:
            self.module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizers = [
            torch.optim.Adam(one.parameters(), 2e-4, (0.5, 0.999), fused=True) for one in self.module
        ]
        self._training_kinds, validation_kinds = zip(*(kind.split() for kind in kinds), strict=True)
        self._validation = _draw(np.random.default_rng(0), validation_kinds, _VALIDATION_SOURCES)

    def step(self, rng: np.random.Generator) -> float:
        real = self.tensor(_draw(rng, self._training_kinds, _BATCH))[:, None]
        fake = self.generator(self.tensor(rng.standard_normal((_BATCH, LATENTS))))[:, None]
        self._update(1, softplus(-self._discriminator(real)) + softplus(self._discriminator(fake.detach())))
        return self._update(0, softplus(-self._discriminator(fake)))

    def validate(self) -> float:
        """The sliced Wasserstein distance between generated and real sources, in dB below 1."""
        rng = np.random.default_rng(0)
        fake = self.generator(self.tensor(rng.standard_normal((_VALIDATION_SOURCES, LATENTS)))).flatten(1)
        directions = self.tensor(rng.standard_normal((fake.shape[1], 256)) / math.sqrt(fake.shape[1]))
        real = self.tensor(self._validation).flatten(1)
        gaps = (fake @ directions).sort(0).values - (real @ directions).sort(0).values
        return float(-10 * gaps.square().mean().log10())

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        return 1.0

    def _update(self, player: int, losses: Tensor) -> float:
        optimizer, loss = self.optimizers[player], losses.mean()
        optimizer.zero_grad()
        loss.backward(inputs=optimizer.param_groups[0]["params"])
        optimizer.step()
        return loss.item()


def _draw(rng: np.random.Generator, kinds: Sequence[Examples], count: int) -> Array:
    weights = np.array([kind.weight for kind in kinds])
    shares = rng.multinomial(count, weights / weights.sum())
    drawn = np.concatenate([kind.draw(rng, share) for kind, share in zip(kinds, shares, strict=True)])
    if drawn.ndim == 3:
        return drawn
    # Each of two equal sources has this share of a standardised window's deviation.
    return standardised(drawn[:, : kinds[0].shape[0]])[0] / math.sqrt(2)

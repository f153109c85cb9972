"""Two generators against two discriminators, with least-squares adversarial losses and cycle consistency.

Neither trainer has pairs to validate on. Both score held-out clean data in noise of the colour that was
estimated from the noisy files, which stays fixed while the generators change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.windows import HOP, WINDOW_SAMPLES, prepare
from sigedge.core.arrays import Array
from sigedge.core.gaps import fill_gaps
from sigedge.core.simulate.noise import log_uniform
from sigedge.sdk.cyclegan.networks import CROP_SAMPLES, Discriminator, Generator
from sigedge.sdk.denoising.excerpts import Excerpts
from sigedge.sdk.denoising.trainer import BatchSampler, EdgeTrainer

_PAPER_RATE, _PAPER_CROPS, _PAPER_CYCLE_WEIGHT = 2e-4, 4, 10
_EDGE_CROPS, _EDGE_CRITIC_WIDTH = 12, 8
_EDGE_ADVERSARIAL_WEIGHT = 0.1  # beside a cycle loss in dB
_COLOUR_KNOTS, _COLOUR_REACH_DB, _COLOUR_RATE = 8, 3.0, 2e-3


@dataclass(frozen=True)
class Domains:
    """The training part of the unpaired files."""

    noisy: Excerpts
    clean: Excerpts
    colour: NoiseColour
    deviations: Array  # of the noise in each noisy row

    def noise_on_clean(
        self, clean: Excerpts, colour: NoiseColour, spread: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        row, deviation = clean(rng)[0], rng.choice(self.deviations) * log_uniform(rng, 1 / spread, spread)
        return row, deviation * colour.draw(rng, row.size)


def _crops(excerpts: Excerpts, rng: np.random.Generator, count: int) -> Array:
    """[count, 1, CROP_SAMPLES], without their means."""
    crops = np.empty((count, 1, CROP_SAMPLES))
    for crop in crops:
        row = excerpts(rng)[0]
        start = rng.integers(row.size - CROP_SAMPLES + 1)
        crop[0] = fill_gaps(row, ~np.isnan(row))[start : start + CROP_SAMPLES]
    return crops - crops.mean(axis=-1, keepdims=True)


def _normalised(crops: Tensor) -> Tensor:
    centred = crops - crops.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-12)


def _fooling_loss(critic: nn.Module, fake: Tensor) -> Tensor:
    return (critic(fake) - 1).square().mean()


def _telling_loss(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    real_scores, fake_scores = critic(torch.cat([real, fake.detach()])).split([len(real), len(fake)])
    return ((real_scores - 1).square().mean() + fake_scores.square().mean()) / 2


class _CycleTrainer(EdgeTrainer):
    def _add(
        self, to_noisy: nn.Module, critic_width: int, generator_optimizers: Sequence[torch.optim.Optimizer]
    ) -> None:
        self._critics = nn.ModuleList(Discriminator(critic_width) for _ in ("noisy", "clean"))
        self.module = nn.ModuleList([self.network, to_noisy, self._critics])
        self.optimizers = [
            *generator_optimizers,
            torch.optim.Adam(self._critics.parameters(), _PAPER_RATE, (0.5, 0.999)),
        ]

    def _alternate(
        self, cycle_loss: Tensor, weight: float, real: Sequence[Tensor], fake: Sequence[Tensor]
    ) -> float:
        """Update the generators, then the discriminators. `real` and `fake` are (noisy, clean)."""
        fooling = sum(_fooling_loss(*pair) for pair in zip(self._critics, fake, strict=True))
        loss = self._update(cycle_loss + weight * fooling, self.optimizers[:-1])
        telling = torch.stack(
            [_telling_loss(*triple) for triple in zip(self._critics, real, fake, strict=True)]
        )
        return loss + self._update(telling.sum(), self.optimizers[-1:])


class PaperCycleTrainer(_CycleTrainer):
    validate_every_steps = 100

    def __init__(
        self, network: Any, sampler: BatchSampler, domains: Domains, described: dict[str, Any]
    ) -> None:
        super().__init__(network, sampler, _PAPER_RATE)
        self._domains, self._to_noisy = domains, Generator(**described)
        generators = [*network.parameters(), *self._to_noisy.parameters()]
        self._add(
            self._to_noisy, described["widths"][0], [torch.optim.Adam(generators, _PAPER_RATE, (0.5, 0.999))]
        )

    def step(self, rng: np.random.Generator) -> float:
        unit, to_clean = np.median(self._domains.deviations), self.network.generator
        noisy, clean = (
            _normalised(self.tensor(_crops(one, rng, _PAPER_CROPS) / unit))
            for one in (self._domains.noisy, self._domains.clean)
        )
        fake_noisy, fake_clean = self._to_noisy(clean), to_clean(noisy)
        cycle = functional.l1_loss(self._to_noisy(fake_clean), noisy) + functional.l1_loss(
            to_clean(fake_noisy), clean
        )
        return self._alternate(_PAPER_CYCLE_WEIGHT * cycle, 1, (noisy, clean), (fake_noisy, fake_clean))

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        return min(1.0, 2 * (1 - share_done))


class AddsNoise(nn.Module):
    """The edge preset's clean-to-noisy generator: adds the estimated noise, recoloured by up to 3 dB.

    It cannot flip, shift or rescale, so the cycle leaves the other generator no such freedom either.
    """

    estimate: Tensor

    def __init__(self, colour: NoiseColour) -> None:
        super().__init__()
        self.register_buffer("estimate", torch.tensor(colour.density, dtype=torch.float32))
        self.knots = nn.Parameter(torch.zeros(1, 1, _COLOUR_KNOTS))

    def density(self, bins: int) -> Tensor:
        estimate, change = (
            functional.interpolate(one, bins, mode="linear", align_corners=True)[0, 0]
            for one in (self.estimate[None, None], torch.tanh(self.knots))
        )
        return estimate * 10 ** (_COLOUR_REACH_DB / 10 * change)

    def forward(self, clean: Tensor, white_noise: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(white_noise)
        return clean + torch.fft.irfft(spectrum * self.density(spectrum.shape[-1]).sqrt())


class EdgeCycleTrainer(_CycleTrainer):
    """The clean cycle is the usual loss on examples that `AddsNoise` made. The noisy one holds by design.

    The denoiser only takes a part away, and adding that part back is the way round.
    """

    def __init__(
        self,
        network: Any,
        sampler: BatchSampler,
        domains: Domains,
        adds_noise: AddsNoise,
        learning_rate: float,
    ) -> None:
        super().__init__(network, sampler, learning_rate)
        self._domains, self._to_noisy = domains, adds_noise
        self._add(
            adds_noise,
            _EDGE_CRITIC_WIDTH,
            [*self.optimizers, torch.optim.Adam(adds_noise.parameters(), _COLOUR_RATE)],
        )

    def step(self, rng: np.random.Generator) -> float:
        domains, unit = self._domains, np.median(self._domains.deviations)
        noisy, clean = (
            self.tensor(_crops(one, rng, _EDGE_CROPS) / unit) for one in (domains.noisy, domains.clean)
        )
        white_noise = rng.standard_normal(clean.shape) * rng.choice(
            domains.deviations / unit, (len(clean), 1, 1)
        )
        fake_noisy = self._to_noisy(clean, self.tensor(white_noise))
        real, fake = (
            [_normalised(one) for one in pair]
            for pair in ((noisy, clean), (fake_noisy, self._denoised_crops(rng)))
        )
        return self._alternate(
            self._loss(self._errors(self._sampler.draw(rng))), _EDGE_ADVERSARIAL_WEIGHT, real, fake
        )

    def _denoised_crops(self, rng: np.random.Generator) -> Tensor:
        inputs, hops = _prepared_hops(self._domains, rng, _EDGE_CROPS // 2)
        noise = self.network(**{name: self.tensor(one) for name, one in inputs.items()})
        return (self.tensor(hops) - noise)[:, None, :CROP_SAMPLES]


def _prepared_hops(domains: Domains, rng: np.random.Generator, count: int) -> tuple[dict[str, Array], Array]:
    """The board's inputs for random hops, and those hops in the graph's units."""
    raw = np.full((count, WINDOW_SAMPLES), np.nan)
    for window in raw:
        row = domains.noisy(rng)[0]
        padded = np.pad(fill_gaps(row, ~np.isnan(row)), (HOP.start, WINDOW_SAMPLES), constant_values=np.nan)
        window[:] = padded[rng.integers(row.size - CROP_SAMPLES + 1) :][:WINDOW_SAMPLES]
    prepared = prepare(raw, domains.colour)
    hops = (raw[:, HOP] - raw[:, HOP.start, None]) / np.where(
        prepared.noise_level > 0, prepared.noise_level, np.inf
    )
    return prepared.inputs, np.nan_to_num(hops)

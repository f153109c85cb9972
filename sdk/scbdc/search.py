"""The published separation: Adam on the latents of a DCGAN and on the filters, from many starts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sigedge.board.separate.result import Solved
from sigedge.board.separate.runner import Separator
from sigedge.core.arrays import Array
from sigedge.export.graph import restore_weights
from sigedge.sdk.scbdc.dcgan import LATENTS, Generator
from sigedge.sdk.scbdc.objective import map_objective
from sigedge.sdk.scbdc.operators import Mixer

GENERATOR = "generator"
TRIAL_STEPS = 200
SEARCH_STEPS = 5000
# Per sample of the mixture. The paper gives no weights; that of the latents is Kong et al.'s.
_LATENT_L2 = 1e-3 / LATENTS
_FILTER_L1 = 1e-4
_FILTER_L2 = 1e-4
_STARTS_AT_ONCE = 64


class Search:
    def __init__(self, generator: Generator, seed: int = 0) -> None:
        self._generator = generator.eval().requires_grad_(False)
        self._mixer = Mixer(generator.shape)
        self._seed = seed

    def run(
        self, mixtures: Array, count: int, restarts: Sequence[int], steps: int = SEARCH_STEPS
    ) -> list[tuple[Array, Array]]:
        """Sources and filters for each number of `restarts`. Smaller numbers share the same first starts.

        Every start takes 200 steps, and the one with the least remix error takes `steps` more.
        """
        targets, starts = torch.tensor(mixtures, dtype=torch.float32)[:, None], max(restarts)
        random = torch.Generator().manual_seed(self._seed)
        # Each mixture has the same starts, so that its result does not depend on its neighbours.
        latents = torch.randn(starts, count, LATENTS, generator=random)
        filters = 0.1 * torch.randn(starts, count, *self._mixer.taps, generator=random)
        mixture_of, start_of = torch.cartesian_prod(torch.arange(len(targets)), torch.arange(starts)).T
        latents, filters, errors = self._descend(
            targets[mixture_of], latents[start_of], filters[start_of], TRIAL_STEPS
        )

        errors, firsts = errors.reshape(-1, starts), starts * torch.arange(len(targets))
        winners = torch.stack([firsts + errors[:, :number].argmin(1) for number in restarts])
        distinct, back = winners.unique(return_inverse=True)
        latents, filters, _ = self._descend(
            targets[mixture_of[distinct]], latents[distinct], filters[distinct], steps
        )
        sources, filters = self._sources(latents), self._scaled(filters)
        return [(sources[chosen].numpy(), filters[chosen].numpy()) for chosen in back]

    def _descend(self, targets: Tensor, latents: Tensor, filters: Tensor, steps: int) -> tuple[Tensor, ...]:
        """The latents and filters after `steps`, and their squared remix errors."""
        batches = zip(*(one.split(_STARTS_AT_ONCE) for one in (targets, latents, filters)), strict=True)
        return tuple(
            map(
                torch.cat,
                zip(*(self._descend_batch(one[0], one[1], one[2], steps) for one in batches), strict=True),
            )
        )

    @torch.enable_grad()
    def _descend_batch(
        self, targets: Tensor, latents: Tensor, filters: Tensor, steps: int
    ) -> tuple[Tensor, ...]:
        latents, filters = latents.clone().requires_grad_(), filters.clone().requires_grad_()
        optimizer, samples = torch.optim.Adam([latents, filters], lr=0.01, fused=True), targets[0].numel()
        for _ in range(steps):
            penalties = _LATENT_L2 * latents**2, _FILTER_L1 * filters.abs() + _FILTER_L2 * filters**2
            objective = map_objective(
                self._residual(targets, latents, filters), *(samples * one for one in penalties)
            )
            optimizer.zero_grad()
            objective.sum().backward()
            optimizer.step()
        latents, filters = latents.detach(), filters.detach()
        return latents, filters, self._residual(targets, latents, filters).square().flatten(1).sum(1)

    def _residual(self, targets: Tensor, latents: Tensor, filters: Tensor) -> Tensor:
        return self._mixer.residual(targets, self._sources(latents), self._scaled(filters))

    def _sources(self, latents: Tensor) -> Tensor:
        return self._generator(latents.flatten(0, 1)).unflatten(0, latents.shape[:2])

    def _scaled(self, filters: Tensor) -> Tensor:
        """The prior fixes the scale of an image. That of a signal is fixed by taps that sum to one."""
        return (
            filters if filters.ndim == 4 else filters + (1 - filters.sum(2, keepdim=True)) / filters.shape[2]
        )


class PaperSeparator(Separator):
    """Runs a `paper` bundle, with torch. `refine_steps` counts the steps of the best start."""

    @cached_property
    def search(self) -> Search:
        generator = Generator(self.settings.shape, self.manifest.network["width"])
        restore_weights(generator, self.bundle.graph(GENERATOR))
        return Search(generator)

    def budget_settings(self, budget_ms: float) -> dict[str, Any]:
        return {}

    def _solve_batch(self, mixtures: Array, count: int, steps: int) -> Solved:
        sources, filters = self.search.run(mixtures, count, [self.settings.restarts], steps)[0]
        return Solved(sources, filters, np.ones((len(mixtures), count, 1)), np.zeros(len(mixtures)))

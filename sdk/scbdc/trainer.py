"""How the feed-forward separator learns."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.metrics.separation import cheapest_order
from sigedge.core.simulate.filters import plain_filters
from sigedge.sdk.scbdc.examples import Examples
from sigedge.sdk.scbdc.mixtures import Batch, draw_batch
from sigedge.sdk.scbdc.network import Estimator, StageOutput, atom_shares
from sigedge.sdk.training.muon import muon_and_adam
from sigedge.sdk.training.trainer import Trainer

# The sources in each mixture of a batch, by the number of axes. Four images are the slowest to learn.
_COUNTS = {1: np.repeat(SOURCE_COUNTS, [18, 7, 7]), 2: np.repeat(SOURCE_COUNTS, [10, 2, 20])}
_QUIETEST_NOISE = 1e-3
_LEARNING_RATE = 0.012


class SeparatorTrainer(Trainer):
    module: Estimator
    validate_every_steps = 250
    patience_validations = 20

    def __init__(self, network: Estimator, kinds: Sequence[Examples], identity: str) -> None:
        self.module, self.identity = network, identity
        if len(network.shape) == 2:
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.training_kinds, self.validation_kinds = zip(*(kind.split() for kind in kinds), strict=True)
        self._counts = _COUNTS[len(network.shape)]
        self.optimizers = muon_and_adam(network, _LEARNING_RATE)
        self._validation = draw_batch(
            np.random.default_rng(0), self.validation_kinds, np.tile(self._counts, 6)
        )

    def step(self, rng: np.random.Generator) -> float:
        batch = self._on_device(draw_batch(rng, self.training_kinds, self._counts))
        first, second, summary = self.module(batch.mixtures, batch.places)
        truth = _in_order_of(second.sources, batch, self._filter_costs(second, batch, plain_only=True))
        losses = 0.3 * self._losses(first, truth) + self._losses(second, truth)
        losses = losses + 0.02 * (self.module.log_noise(summary) - (batch.noise + _QUIETEST_NOISE).log()) ** 2
        # With more sources, less of the error can be learned away, and the gradient is weaker.
        loss = (losses * batch.places.sum(1)).mean()
        self.module.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.module.parameters(), 1.0)
        if loss.isfinite():
            for optimizer in self.optimizers:
                optimizer.step()
        return loss.item()

    def validate(self) -> float:
        batch = self._on_device(self._validation)
        sources = self.module(batch.mixtures, batch.places)[1].sources
        errors = _over_sources((sources - _in_order_of(sources, batch).sources) ** 2, batch.places)
        return float(-10 * errors.log10().mean())

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        return min(1.0, 0.1 + share_done / 0.01, 0.01 + (1 - share_done) / 0.95)

    def _on_device(self, batch: Batch) -> Batch:
        return Batch(*map(self.tensor, batch))

    def _filter_costs(self, estimate: StageOutput, truth: Batch, *, plain_only: bool = False) -> Tensor:
        """[n, estimated, true]: the cross-entropy between the filters' shares of each atom."""
        shares = atom_shares(truth.filters, self.module.first.atoms)
        if plain_only:  # other filters are too hard to tell to order the sources by
            shares[..., len(plain_filters(truth.filters.ndim - 2)) :] = 0
        return -estimate.atom_logits.log_softmax(2) @ shares.transpose(1, 2)

    def _losses(self, estimate: StageOutput, truth: Batch) -> Tensor:
        """[n]. Errors count by their logarithm, as they do in the mean of scores in dB."""
        errors = (estimate.sources - truth.sources) ** 2
        filter_errors = ((estimate.filters - truth.filters) ** 2).flatten(2).mean(2)
        source_error = _over_sources(errors, truth.places) + 3e-4
        # e / d + d is least where d is the root of the mean of e; unlike a likelihood, it bears outliers.
        deviation = _over_sources(errors.detach() / estimate.deviations + estimate.deviations, truth.places)
        filter_deviation = filter_errors.detach() / estimate.filter_deviations + estimate.filter_deviations
        kind = cross_entropy(estimate.kind_logits.transpose(1, 2), truth.kinds.long(), reduction="none")
        atoms = self._filter_costs(estimate, truth).diagonal(dim1=1, dim2=2)
        per_source = 0.2 * atoms + 0.03 * (filter_errors + 1e-4).log() + 2 * filter_deviation + 0.05 * kind
        return (
            source_error.log()
            + 0.15 * deviation / source_error.detach().sqrt()
            + _over_sources(per_source[..., None], truth.places)
        )


def _over_sources(values: Tensor, places: Tensor) -> Tensor:
    """The mean of [n, 4, ...] over the sources present and their samples."""
    return (values.flatten(2).mean(2) * places).sum(1) / places.sum(1)


@torch.no_grad()
def _in_order_of(estimates: Tensor, batch: Batch, filter_costs: Tensor | float = 0) -> Batch:
    """`batch` with each mixture's sources in the order that `estimates` fit best."""
    products = estimates.flatten(2) @ batch.sources.flatten(2).transpose(1, 2)
    # Counting the filters makes each place settle on some of them, which speeds up learning.
    likeness = 2 * products / estimates[0, 0].numel() - 0.007 * filter_costs
    both, differ = (
        batch.places[:, :, None] * batch.places[:, None],
        batch.places[:, :, None] != batch.places[:, None],
    )
    likeness = (likeness * both).masked_fill(differ, -torch.inf)
    best = torch.from_numpy(cheapest_order(-likeness.cpu().numpy()))
    chosen = (torch.arange(len(best))[:, None], best)
    return batch._replace(
        sources=batch.sources[chosen], filters=batch.filters[chosen], kinds=batch.kinds[chosen]
    )

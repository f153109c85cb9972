"""The two graphs that the board runs: the estimate with its prior, and one step of refinement."""

import torch
from torch import Tensor, nn

from sigedge.board.separate.settings import MAX_SOURCES
from sigedge.sdk.scbdc.network import Estimator, StageOutput
from sigedge.sdk.scbdc.operators import Mixer, reshaped

_MOMENTUM = 0.8
# The curvature in a balanced change of taps, over the energy of the source. Below 2, steps overshoot.
_FILTER_CURVATURE = 3.0


class EstimateGraph(nn.Module):
    """Returns the fields of `sigedge.board.separate.solver.Estimate`."""

    def __init__(self, network: Estimator, kinds: int) -> None:
        super().__init__()
        self.network, self.kinds = network, kinds
        self.prior = _Prior(network.shape)

    def forward(self, mixtures: Tensor, places: Tensor) -> tuple[Tensor, ...]:
        _, estimate, summary = self.network(mixtures, places)
        return (
            *self.prior(estimate, places, self.network.log_noise(summary)),
            estimate.kind_logits[..., : self.kinds].softmax(2),
        )


class _Prior(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.mixer = Mixer(shape)

    def forward(self, estimate: StageOutput, places: Tensor, log_noise: Tensor) -> tuple[Tensor, ...]:
        axes = tuple(range(2, estimate.sources.ndim))
        per_sample = (..., *[None] * len(axes))
        noise_variance = torch.exp(2 * log_noise)[:, None][per_sample]
        variances = estimate.deviations * estimate.deviations
        sources = estimate.sources * places[per_sample]
        source_rates = self.mixer.safe_rates(variances * places[per_sample], estimate.filters, noise_variance)

        filter_variances = estimate.filter_deviations[per_sample] ** 2
        energies = (sources * sources).sum(axes, keepdim=True)
        curvature = _FILTER_CURVATURE * (filter_variances * energies).sum(1, keepdim=True)
        filter_rates = filter_variances / (curvature + noise_variance)
        source_weights, filter_weights = noise_variance / variances, noise_variance / filter_variances
        return sources, source_weights, source_rates, estimate.filters, filter_weights, filter_rates


class RefineGraph(nn.Module):
    """One step of projected Nesterov descent, with the gradients written as forward operators.

    The objective is the squared remix error, plus L2 about the estimate. Filters keep their sum and sign,
    which makes the paper's L1 a constant. It returns the objective at the point given, and the next state.
    """

    balance: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.mixer = Mixer(shape)
        # A change of the taps that is symmetric and sums to zero leaves the source its position and scale.
        unit = torch.eye(self.mixer.tap_count)
        self.balance = nn.Parameter((unit + unit.flip(0)) / 2 - 1 / len(unit), requires_grad=False)

    def forward(
        self,
        mixtures: Tensor,
        expected_sources: Tensor,
        source_weights: Tensor,
        source_rates: Tensor,
        expected_filters: Tensor,
        filter_weights: Tensor,
        filter_rates: Tensor,
        sources: Tensor,
        filters: Tensor,
        landed_sources: Tensor,
        landed_filters: Tensor,
    ) -> tuple[Tensor, ...]:
        residual = self.mixer.residual(mixtures[:, None], sources, filters)
        source_offsets, filter_offsets = sources - expected_sources, filters - expected_filters
        source_pulls, filter_pulls = source_weights * source_offsets, filter_weights * filter_offsets
        terms = residual * residual, source_pulls * source_offsets, filter_pulls * filter_offsets
        misfit, on_sources, on_filters = (one.flatten(1).sum(1) for one in terms)
        objective = misfit + on_sources + on_filters

        in_sources, in_filters = self.mixer.negative_gradients(residual, sources, filters)
        new_sources = self.mixer.clip(sources + source_rates * (in_sources - source_pulls))
        filter_steps = reshaped(in_filters - filter_pulls, MAX_SOURCES, self.mixer.tap_count) @ self.balance
        filter_steps = reshaped(filter_steps, MAX_SOURCES, *self.mixer.taps)
        new_filters = (filters + filter_rates * filter_steps).relu()

        next_sources = self.mixer.clip(new_sources + _MOMENTUM * (new_sources - landed_sources))
        next_filters = (new_filters + _MOMENTUM * (new_filters - landed_filters)).relu()
        taps = tuple(range(2, filters.ndim))
        gains = expected_filters.sum(taps, keepdim=True) / (next_filters.sum(taps, keepdim=True) + 1e-12)
        return objective, next_sources, next_filters * gains, new_sources, new_filters

"""Mixing and its transposes, for images and signals alike, with each mixture's own filters."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.separate.settings import MAX_SOURCES
from sigedge.core.mixing import TAPS

CONVOLVE = {1: functional.conv1d, 2: functional.conv2d}
_CONVOLVE_TRANSPOSED = {1: functional.conv_transpose1d, 2: functional.conv_transpose2d}


class Mixer(nn.Module):
    """Sources are [n, sources, *shape], filters [n, sources, *taps], and mixtures [n, 1, *shape].

    Training takes the fast way, a convolution with one group per source. TensorRT needs constant kernels, so
    otherwise a constant kernel makes every shift of the signal, and a matrix product weighs the shifts.
    That way always takes four sources, of which the absent ones are zero.
    """

    shifts: Tensor
    known: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape, self.taps = shape, TAPS[len(shape)]
        self.samples, self.tap_count = math.prod(shape), math.prod(self.taps)
        self.reach = self.taps[0] // 2
        self.register_buffer("shifts", torch.eye(self.tap_count).reshape(-1, 1, *self.taps), False)
        known = torch.ones(shape)
        if len(shape) == 1:  # an image has black around it, but a window's ends depend on unseen samples
            known[: self.reach] = known[-self.reach :] = 0
        self.register_buffer("known", known, persistent=False)

    def mix(self, sources: Tensor, filters: Tensor) -> Tensor:
        if self.training:
            return self._correlate(sources, filters.flip(tuple(range(2, filters.ndim)))).sum(1, keepdim=True)
        by_tap = self._taps(filters).transpose(1, 2) @ reshaped(sources, MAX_SOURCES, self.samples)
        by_tap = reshaped(by_tap, self.tap_count, *self.shape)
        return _CONVOLVE_TRANSPOSED[len(self.shape)](by_tap, self.shifts, padding=self.reach)

    def residual(self, mixtures: Tensor, sources: Tensor, filters: Tensor) -> Tensor:
        residual = mixtures - self.mix(sources, filters)
        return residual * self.known if len(self.shape) == 1 else residual

    def spread(self, residual: Tensor, filters: Tensor) -> Tensor:
        """The transpose of `mix` in its sources."""
        if self.training:
            return self._correlate(residual.expand(*filters.shape[:2], *self.shape), filters)
        return reshaped(self._taps(filters) @ self._shifted(residual), MAX_SOURCES, *self.shape)

    def negative_gradients(self, residual: Tensor, sources: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
        """The negative gradients of half the squared residual, by the sources and by the filters."""
        shifted = self._shifted(residual)
        in_sources = self._taps(filters) @ shifted
        in_filters = reshaped(sources, MAX_SOURCES, self.samples) @ shifted.transpose(1, 2)
        return reshaped(in_sources, MAX_SOURCES, *self.shape), reshaped(in_filters, MAX_SOURCES, *self.taps)

    def safe_rates(self, variances: Tensor, filters: Tensor, noise_variance: Tensor | float) -> Tensor:
        """Step sizes that cannot overshoot, and move most the samples that are least sure."""
        return variances / (self.spread(self.mix(variances, filters), filters) + noise_variance)

    def clip(self, sources: Tensor) -> Tensor:
        return sources.clamp(0, 1) if len(self.shape) == 2 else sources

    def _shifted(self, planes: Tensor) -> Tensor:
        shifted = CONVOLVE[len(self.shape)](planes, self.shifts, padding=self.reach)
        return reshaped(shifted, self.tap_count, self.samples)

    def _taps(self, filters: Tensor) -> Tensor:
        return reshaped(filters, MAX_SOURCES, self.tap_count)

    def _correlate(self, planes: Tensor, filters: Tensor) -> Tensor:
        kernels, grouped = filters.flatten(0, 1)[:, None], planes.flatten(0, 1)[None]
        found = CONVOLVE[len(self.shape)](grouped, kernels, padding=self.reach, groups=len(kernels))
        return found.reshape(planes.shape)


def reshaped(values: Tensor, *shape: int) -> Tensor:
    """[n, *shape]. Unlike `flatten`, this exports as one operator, with no arithmetic on shapes."""
    return values.reshape(-1, *shape)

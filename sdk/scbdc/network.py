"""The feed-forward separator: a first estimate, and two passes of a second stage that corrects it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from sigedge.board.separate.settings import MAX_KINDS, MAX_SOURCES
from sigedge.core.mixing import TAPS
from sigedge.core.simulate.filters import plain_filters
from sigedge.sdk.scbdc.operators import Mixer

CONTEXT = 128
_SKETCH_PLANES = 8
_INNER_STEPS = 5
_INNER_DAMPING = 2e-4

# By the number of axes. A signal's stride and kernel cover as many samples as an image's cover pixels.
CONVOLUTION: dict[int, Callable[..., nn.Module]] = {1: nn.Conv1d, 2: nn.Conv2d}
TRANSPOSED: dict[int, Callable[..., nn.Module]] = {1: nn.ConvTranspose1d, 2: nn.ConvTranspose2d}
NORM = {1: nn.BatchNorm1d, 2: nn.BatchNorm2d}
STRIDE = {1: 4, 2: 2}
_KERNEL = {1: 9, 2: 3}


class StageOutput(NamedTuple):
    sources: Tensor  # [n, 4, *shape]
    deviations: Tensor  # [n, 4, *shape]: the expected error of each sample
    atom_logits: Tensor  # [n, 4, atoms]
    filters: Tensor  # [n, 4, *taps]
    filter_deviations: Tensor  # [n, 4]
    kind_logits: Tensor  # [n, 4, MAX_KINDS]


class _Features(NamedTuple):
    fine: Tensor
    coarse: Tensor
    context: Tensor


def filter_atoms(axes: int) -> Tensor:
    """[atoms, taps], of which filters are weighted means: plain blurs, mirrored taps and, for gain, zero."""
    size = math.prod(TAPS[axes])
    pairs = (np.eye(size) + np.eye(size)[::-1])[: size // 2 + 1] / 2
    atoms = [plain_filters(axes).reshape(-1, size), pairs, np.zeros((axes - 1, size))]
    return torch.tensor(np.concatenate(atoms), dtype=torch.float32)


def atom_shares(filters: Tensor, atoms: Tensor) -> Tensor:
    """The weights [n, sources, atoms] that make symmetric `filters`: a plain blur alone, else taps."""
    taps, plain_count = filters.flatten(2), len(plain_filters(filters.ndim - 2))
    plain = ((taps[:, :, None] - atoms[:plain_count]).abs().amax(3) < 1e-6).float()
    others = taps @ (atoms[plain_count:] > 0).float().T
    others[..., -1] += 1 - others.sum(2)
    return torch.cat([plain, others * (1 - plain.sum(2, keepdim=True))], 2)


def _layer(axes: int, planes: int, width: int, stride: int = 1) -> nn.Sequential:
    convolution = CONVOLUTION[axes](planes, width, _KERNEL[axes], stride, _KERNEL[axes] // 2, bias=False)
    return nn.Sequential(convolution, NORM[axes](width), nn.ReLU(inplace=True))


class _Stage(nn.Module):
    """A three-level U-Net with two views of the whole mixture.

    A dense path knows the shapes of sources. A pooled summary tells the filters, and gates the way back up.
    """

    atoms: Tensor

    def __init__(self, shape: tuple[int, ...], planes: int, width: int, inherited_width: int) -> None:
        super().__init__()
        axes = len(shape)
        stride, transposed = STRIDE[axes], TRANSPOSED[axes]
        self.taps, self.widths = TAPS[axes], [width, 2 * width, 4 * width]
        self.register_buffer("atoms", filter_atoms(axes), persistent=False)
        self.fine = nn.Sequential(_layer(axes, planes, width), _layer(axes, width, width))
        self.middle = nn.Sequential(
            _layer(axes, width, 2 * width, stride), _layer(axes, 2 * width, 2 * width)
        )
        self.coarse = _layer(axes, 2 * width, 4 * width, stride)
        self.inherit = CONVOLUTION[axes](inherited_width, 4 * width, 1)
        self.sketch_shape = (_SKETCH_PLANES, *(size // stride**2 for size in shape))
        self.squeeze = CONVOLUTION[axes](4 * width, _SKETCH_PLANES, 1)
        self.gather = nn.Linear(math.prod(self.sketch_shape), CONTEXT)
        self.scatter = nn.Linear(CONTEXT, math.prod(self.sketch_shape))
        self.unsqueeze = CONVOLUTION[axes](_SKETCH_PLANES, 4 * width, 1)
        self.deep = nn.Sequential(*(_layer(axes, 4 * width, 4 * width) for _ in range(2)))
        self.summarise = nn.Linear(8 * width, CONTEXT)
        self.gates = nn.Linear(CONTEXT, 7 * width)
        self.to_middle = transposed(4 * width, 2 * width, stride, stride, bias=False)
        self.middle_again = _layer(axes, 2 * width, 2 * width)
        self.to_fine = transposed(2 * width, width, stride, stride, bias=False)
        self.fine_again = _layer(axes, width, width)
        self.sample_head = CONVOLUTION[axes](width, 2 * MAX_SOURCES, 1)
        self.source_head = nn.Linear(CONTEXT, MAX_SOURCES * (len(self.atoms) + 1 + MAX_KINDS))

    def forward(
        self, planes: Tensor, start: Tensor, inherited: Tensor, context: Tensor
    ) -> tuple[StageOutput, _Features]:
        axes = tuple(range(2, planes.ndim))
        if len(axes) == 2 and not torch.onnx.is_in_onnx_export():
            planes = planes.contiguous(memory_format=torch.channels_last)  # faster on a CPU
        fine = self.fine(planes)
        middle = self.middle(fine)
        coarse = self.coarse(middle) + self.inherit(inherited)
        shapes = relu(self.gather(self.squeeze(coarse).flatten(1)))
        coarse = coarse + 0.05 * self.unsqueeze(self.scatter(shapes).reshape(-1, *self.sketch_shape))
        coarse = coarse + self.deep(coarse)
        context = context + self.summarise(torch.cat([coarse.mean(axes), 0.3 * coarse.amax(axes)], 1))
        whole = relu(context)
        gates = (2 * torch.sigmoid(self.gates(whole)))[(..., *[None] * len(axes))].split(self.widths, 1)
        middle = self.middle_again(middle * gates[1] + self.to_middle(coarse * gates[2]))
        fine = self.fine_again(fine * gates[0] + self.to_fine(middle))
        return self._read(fine, whole, start), _Features(fine, coarse, context)

    def _read(self, fine: Tensor, whole: Tensor, start: Tensor) -> StageOutput:
        changes, doubts = self.sample_head(fine).contiguous().split(MAX_SOURCES, 1)
        atoms = len(self.atoms)
        described = self.source_head(whole).reshape(-1, MAX_SOURCES, atoms + 1 + MAX_KINDS)
        return StageOutput(
            sources=torch.sigmoid(3 * (start + changes) - 2.5)
            if len(self.taps) == 2
            else start + 0.3 * changes,
            deviations=0.002 + 0.1 * softplus(2 * doubts),
            atom_logits=described[..., :atoms],
            filters=(described[..., :atoms].softmax(-1) @ self.atoms).reshape(-1, MAX_SOURCES, *self.taps),
            filter_deviations=0.0005 + 0.03 * softplus(described[..., atoms]),
            kind_logits=described[..., atoms + 1 :],
        )


class _Fit(nn.Module):
    """Takes a few Nesterov steps on the remix error. Their direction shows where an estimate is wrong."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.mixer = Mixer(shape)

    def forward(self, mixtures: Tensor, start: Tensor, deviations: Tensor, filters: Tensor) -> Tensor:
        rates = self.mixer.safe_rates(deviations * deviations, filters, _INNER_DAMPING)
        sources = ahead = start
        for step in range(_INNER_STEPS):
            negative_gradient = self.mixer.spread(self.mixer.residual(mixtures, ahead, filters), filters)
            previous, sources = sources, self.mixer.clip(ahead + rates * negative_gradient)
            ahead = sources + (step + 1) / (step + 3) * (sources - previous)
        return sources


class Estimator(nn.Module):
    """Mixtures [n, *shape], and which of the four places to fill, to sources and filters."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        axes, first_width = len(shape), 8 * max(1, width // 12)
        self.shape = shape
        self.per_sample = (..., *[None] * axes)
        self.count_head = nn.Linear(MAX_SOURCES, CONTEXT)
        self.first = _Stage(shape, 1, first_width, MAX_SOURCES)
        self.fit = _Fit(shape)
        self.second = _Stage(shape, first_width + 2 * MAX_SOURCES, width, 4 * first_width)
        self.noise_head = nn.Linear(CONTEXT, 1)

    def forward(self, mixtures: Tensor, places: Tensor) -> tuple[StageOutput, StageOutput, Tensor]:
        """The first and last estimate, and the last one's pooled features. `places` is [n, 4] of 1 or 0."""
        mixtures, filled = mixtures[:, None], places[self.per_sample]
        even_split = mixtures / filled.sum(1, keepdim=True)
        first, features = self.first(mixtures, even_split, filled, self.count_head(places))
        with torch.no_grad():
            if self.training:
                start = self._half_corrected(mixtures, filled, first, features)
            else:
                start = self._corrected(mixtures, filled, first, features)[0]
        last, features = self._corrected(mixtures, filled, start, features)
        return first, last, features.context

    def log_noise(self, summary: Tensor) -> Tensor:
        """[n]: the logarithm of the deviation of each mixture's noise."""
        return self.noise_head(relu(summary))[:, 0] - 5

    def _corrected(
        self, mixtures: Tensor, filled: Tensor, estimate: StageOutput, features: _Features
    ) -> tuple[StageOutput, _Features]:
        with torch.no_grad():
            start = estimate.sources * filled
            fitted = self.fit(mixtures, start, estimate.deviations * filled, estimate.filters)
        planes = torch.cat([features.fine, 3 * fitted, 15 * (fitted - start)], 1)
        return self.second(planes, fitted, features.coarse, features.context)

    def _half_corrected(
        self, mixtures: Tensor, filled: Tensor, first: StageOutput, features: _Features
    ) -> StageOutput:
        """`first`, with every second example replaced by its result after one pass of the second stage.

        That stage runs twice at inference. This way a single backward pass trains it on the inputs of both.
        """
        self.second.eval()
        halved = StageOutput._make(one[::2] for one in first), _Features._make(one[::2] for one in features)
        corrected = self._corrected(mixtures[::2], filled[::2], *halved)[0]
        self.second.train()
        return StageOutput._make(
            one.slice_scatter(half, step=2) for one, half in zip(first, corrected, strict=True)
        )

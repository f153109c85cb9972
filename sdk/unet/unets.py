"""The two U-Nets. Each maps [batch, inputs, length] to [batch, outputs, length]."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.sdk.unet.activations import ACTIVATIONS


class PaperUnet(nn.Module):
    """Li, Tian and Yang's: two convolutions a level, max-pooling by 2, and concatenated skips."""

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()

        def level(inputs: int, width: int) -> nn.Module:
            first, second = nn.Conv1d(inputs, width, 3, padding=1), nn.Conv1d(width, width, 3, padding=1)
            return nn.Sequential(
                first, ACTIVATIONS[activation](width), second, ACTIVATIONS[activation](width)
            )

        self.down = nn.ModuleList(level(inputs, width) for inputs, width in pairwise((1, *widths)))
        self.up = nn.ModuleList(level(deep + width, width) for deep, width in pairwise(widths[::-1]))
        self.head = nn.Conv1d(widths[0], 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for level in self.down:
            x = level(functional.max_pool1d(x, 2) if skips else x)
            skips.append(x)
        for level, skip in zip(self.up, skips[-2::-1], strict=True):
            x = level(torch.cat([functional.interpolate(x, scale_factor=2.0), skip], 1))
        return self.head(x)


class EdgeUnet(nn.Module):
    """Few operators, since at this size they cost more than arithmetic: strides of 4, and added skips."""

    STRIDE = 4

    def __init__(self, widths: Sequence[int], outputs: int, activation: str, blocks: int = 1) -> None:
        super().__init__()

        def level(width: int) -> nn.Module:
            return nn.Sequential(*(_Residual(width, activation, 1 + index) for index in range(blocks)))

        self.down = nn.ModuleList(level(width) for width in widths)
        self.up = nn.ModuleList(level(width) for width in widths[:-1])
        self.shrink = nn.ModuleList(nn.Conv1d(*pair, self.STRIDE, self.STRIDE) for pair in pairwise(widths))
        self.grow = nn.ModuleList(nn.Conv1d(deep, width, 1) for width, deep in pairwise(widths))
        self.head = nn.Conv1d(widths[0], outputs, 1)

    def forward(self, x: Tensor, depth: int = 0) -> Tensor:
        """`x` already has the first level's width."""
        x = self.down[depth](x)
        if depth < len(self.up):
            deep = self.grow[depth](self.forward(self.shrink[depth](x), depth + 1))
            x = self.up[depth](x + functional.interpolate(deep, scale_factor=float(self.STRIDE)))
        return x if depth else self.head(x)


class _Residual(nn.Module):
    def __init__(self, width: int, activation: str, dilation: int) -> None:
        super().__init__()
        self.spread = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.activation = ACTIVATIONS[activation](width)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(self.activation(self.spread(x)))

"""The two U-Nets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.sdk.unet.activations import ACTIVATIONS


class PaperUnet(nn.Module):
    """Li, Tian and Yang's: two convolutions a level, max-pooling by 2, and concatenated skips.

    It maps [batch, 1, length] to the same shape.
    """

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


@dataclass(frozen=True)
class Layout:
    """How an edge U-Net is built, apart from its widths."""

    stride: int
    blocks_down: tuple[int, ...]  # at each level from the finest; the last count repeats
    blocks_up: int
    upsampling: str  # "nearest" or "bilinear"

    def conv(self, inputs: int, outputs: int, taps: int = 1, stride: int = 1, dilation: int = 1) -> nn.Module:
        padding = dilation * (taps - stride) // 2
        return nn.Conv2d(inputs, outputs, (1, taps), (1, stride), (0, padding), (1, dilation))

    def upsampled(self, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=(1.0, float(self.stride)), mode=self.upsampling)


class EdgeUnet(nn.Module):
    """Few operators, since at this size they cost more than arithmetic: strided steps, and added skips.

    Its tensors are images, [batch, channels, 1, length], for which ONNX Runtime has faster kernels.
    """

    def __init__(self, widths: Sequence[int], outputs: int, activation: str, layout: Layout) -> None:
        super().__init__()

        def level(width: int, blocks: int) -> nn.Module:
            return nn.Sequential(
                *(_Residual(width, activation, 1 << index, layout) for index in range(blocks))
            )

        self._layout, stride = layout, layout.stride
        self.down = nn.ModuleList(
            map(level, widths, chain(layout.blocks_down, repeat(layout.blocks_down[-1])))
        )
        self.up = nn.ModuleList(level(width, layout.blocks_up) for width in widths[:-1])
        self.shrink = nn.ModuleList(
            layout.conv(fine, deep, stride, stride) for fine, deep in pairwise(widths)
        )
        self.grow = nn.ModuleList(layout.conv(deep, fine) for fine, deep in pairwise(widths))
        self.head = layout.conv(widths[0], outputs)

    def forward(self, x: Tensor, depth: int = 0) -> Tensor:
        """`x` already has the first level's width."""
        x = self.down[depth](x)
        if depth < len(self.up):
            deep = self.grow[depth](self.forward(self.shrink[depth](x), depth + 1))
            x = self.up[depth](x + self._layout.upsampled(deep))
        return x if depth else self.head(x)


class _Residual(nn.Module):
    def __init__(self, width: int, activation: str, dilation: int, layout: Layout) -> None:
        super().__init__()
        self.spread = layout.conv(width, width, 3, dilation=dilation)
        self.activation = ACTIVATIONS[activation](width)
        self.mix = layout.conv(width, width)
        self._needs_rows = any(True for _ in self.activation.parameters())

    def forward(self, x: Tensor) -> Tensor:
        spread = self.spread(x)
        active = (
            self.activation(spread.squeeze(2)).unsqueeze(2) if self._needs_rows else self.activation(spread)
        )
        return x + self.mix(active)

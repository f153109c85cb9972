"""The paper's adaptive soft threshold, and the activations that it is compared with.

Each takes and returns [batch, channels, samples].
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn


class Apstf(nn.Module):
    """A soft threshold at a learned share of each channel's mean magnitude."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.across_channels = nn.Conv1d(1, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        level = x.abs().mean(-1, keepdim=True)
        share = torch.sigmoid(self.across_channels(level.transpose(1, 2))).transpose(1, 2)
        threshold = share * level
        # Equals the paper's max(x, t) - t + min(x, -t) + t, and trains faster than min and max do.
        return torch.relu(x - threshold) - torch.relu(-threshold - x)


def _squeeze_and_excite(inputs: int, outputs: int) -> nn.Module:
    hidden = max(4, inputs // 4)
    return nn.Sequential(nn.Conv1d(inputs, hidden, 1), nn.ReLU(), nn.Conv1d(hidden, outputs, 1), nn.Sigmoid())


class Aprelu(nn.Module):
    """A ReLU whose negative slope follows the means of each channel's positive and negative parts."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.slope = _squeeze_and_excite(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        positive, negative = torch.relu(x), -torch.relu(-x)
        return positive + negative * self.slope(torch.cat([positive, negative], 1).mean(-1, keepdim=True))


class DynamicRelu(nn.Module):
    """The larger of two lines that follow the input: shared (A), by channel (B), and by time too (C)."""

    def __init__(self, channels: int, variant: str) -> None:
        super().__init__()
        self.lines = _squeeze_and_excite(channels, 4 if variant == "a" else 4 * channels)
        self.attention = nn.Conv1d(channels, 1, 1) if variant == "c" else None

    def forward(self, x: Tensor) -> Tensor:
        slope, other_slope, bias, other_bias = (2 * self.lines(x.mean(-1, keepdim=True)) - 1).chunk(4, 1)
        y = torch.maximum((1 + slope) * x + bias / 2, other_slope * x + other_bias / 2)
        if self.attention is None:
            return y
        weight = torch.softmax(self.attention(x) / 10, -1)
        return y * (weight / (3 * weight.mean(-1, keepdim=True))).clamp(max=1)


# From a name to the activation for a number of channels.
ACTIVATIONS: dict[str, Callable[[int], nn.Module]] = {
    "apstf": Apstf,
    "relu": lambda channels: nn.ReLU(),
    "elu": lambda channels: nn.ELU(),
    "leaky-relu": lambda channels: nn.LeakyReLU(),
    "prelu": nn.PReLU,
    "aprelu": Aprelu,
    **{f"dy-relu-{variant}": partial(DynamicRelu, variant=variant) for variant in "abc"},
}

"""Dong, Tang, Zhou and Yang's generator and discriminator. Both take [batch, 1, samples]."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from sigedge.board.denoise.windows import HOP, HOP_SAMPLES
from sigedge.sdk.unet.activations import ACTIVATIONS
from sigedge.sdk.unet.series_networks import Normalise

CROP_SAMPLES = 256
_RESIDUAL_BLOCKS = 9
_KEPT_SAMPLES = CROP_SAMPLES // 2


class Generator(nn.Sequential):
    """Three convolutions, nine residual blocks, and transposed convolutions back to the signal."""

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        def stage(layer: nn.Module, width: int) -> list[nn.Module]:
            return [layer, nn.InstanceNorm1d(width), ACTIVATIONS[activation](width)]

        layers = stage(nn.Conv1d(1, widths[0], 7, padding=3), widths[0])
        for narrow, wide in pairwise(widths):
            layers += stage(nn.Conv1d(narrow, wide, 3, 2, 1), wide)
        for _ in range(_RESIDUAL_BLOCKS):
            first, second = (
                stage(nn.Conv1d(widths[-1], widths[-1], 3, padding=1), widths[-1]) for _ in range(2)
            )
            layers.append(_Residual(*first, *second[:-1]))
        for wide, narrow in pairwise(widths[::-1]):
            layers += stage(nn.ConvTranspose1d(wide, narrow, 4, 2, 1), narrow)
        super().__init__(*layers, nn.Conv1d(widths[0], 1, 7, padding=3))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Discriminator(nn.Sequential):
    """Five convolutions, to 32 patch scores for 256 samples."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = []
        for index, (inputs, outputs) in enumerate(pairwise((1, width, 2 * width, 4 * width, 8 * width))):
            layers += [
                nn.Conv1d(inputs, outputs, 4, 2, 1) if index < 3 else nn.Conv1d(inputs, outputs, 3, 1, 1)
            ]
            layers += [nn.InstanceNorm1d(outputs), nn.LeakyReLU(0.2)] if index else [nn.LeakyReLU(0.2)]
        super().__init__(*layers, nn.Conv1d(8 * width, 1, 3, padding=1))


class PaperGeneratorNetwork(nn.Module):
    """The noisy-to-clean generator on the board's windows: the middles of four crops make a hop."""

    INPUTS = ("window",)
    FULL_PRECISION_SCOPES = ("/crop/", "/normalise/", "/rescale/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.crop, self.normalise = _Crop(), Normalise()
        self.generator = Generator(widths, activation)
        self.rescale = _Rescale()

    def forward(self, window: Tensor) -> Tensor:
        noisy, scale = self.normalise(self.crop(window), slice(None))
        return self.rescale(noisy, self.generator(noisy), scale)


class _Crop(nn.Module):
    def forward(self, window: Tensor) -> Tensor:
        starts = range(HOP.start - _KEPT_SAMPLES // 2, HOP.stop - _KEPT_SAMPLES // 2, _KEPT_SAMPLES)
        return torch.cat([window[:, at : at + CROP_SAMPLES] for at in starts], 1).reshape(-1, CROP_SAMPLES)


class _Rescale(nn.Module):
    def forward(self, noisy: Tensor, clean: Tensor, scale: Tensor) -> Tensor:
        # Beyond the paper: nothing in its losses fixes sign, level or size, so they are fitted to the input.
        clean = clean - clean.mean(-1, keepdim=True)
        gain = (clean * noisy).mean(-1, keepdim=True) / ((clean * clean).mean(-1, keepdim=True) + 1e-6)
        return ((noisy - gain * clean) * scale)[..., _KEPT_SAMPLES // 2 : -_KEPT_SAMPLES // 2].reshape(
            -1, HOP_SAMPLES
        )

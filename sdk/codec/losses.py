"""The multi-scale STFT discriminator and the four losses of the GAN codec."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.core.arrays import Array

MEL_BINS = 64

# For each scale, the discriminator's feature maps. The last of them holds its scores.
FeatureMaps = list[list[Tensor]]


def _spectrogram(scans: Tensor, window: int) -> Tensor:
    """Complex [n, frames, frequencies] of scans [n, 1, samples]."""
    taper = torch.hann_window(window, device=scans.device)
    frames = functional.pad(scans[:, 0], (window // 2, window // 2)).unfold(1, window, window // 4)
    return torch.fft.rfft(frames * taper, norm="ortho")


def mel_filters(window: int, centre_cycles: float) -> Array:
    """Triangles [frequencies, 64] on a mel scale that bends at the probe's frequency, not at 700 Hz."""
    mels = np.log1p(np.fft.rfftfreq(window) / centre_cycles)
    places = (MEL_BINS - 1) * mels / mels[-1]
    return np.maximum(0, 1 - np.abs(places[:, None] - np.arange(MEL_BINS))).astype(np.float32)


def time_loss(scans: Tensor, decoded: Tensor) -> Tensor:
    """Each scan's RMS error, averaged: weak scans count for more than under a plain squared error."""
    return ((decoded - scans).square().mean(dim=(1, 2)) + 1e-8).sqrt().mean()


class MelLoss(nn.Module):
    """L1 plus L2 distance between mel spectrograms, averaged over the windows."""

    def __init__(self, windows: Sequence[int], centre_cycles: float) -> None:
        super().__init__()
        self.filters = {window: torch.from_numpy(mel_filters(window, centre_cycles)) for window in windows}

    def forward(self, scans: Tensor, decoded: Tensor) -> Tensor:
        distances = []
        for window, filters in self.filters.items():
            gap = _spectrogram(decoded, window).abs() - _spectrogram(scans, window).abs()
            gap = gap @ filters.to(gap.device)
            distances.append(gap.abs().mean() + (gap.square().mean() + 1e-10).sqrt())
        return torch.stack(distances).mean()


class Discriminator(nn.Module):
    """Scores the real and imaginary parts of a scan's STFT, at several window lengths."""

    def __init__(self, windows: Sequence[int], width: int) -> None:
        super().__init__()
        self.windows = windows
        self.scales = nn.ModuleList(self._layers(width) for _ in windows)

    @staticmethod
    def _layers(width: int) -> nn.ModuleList:
        dilated = (
            nn.Conv2d(width, width, (3, 8), stride=(1, 2), dilation=(step, 1), padding=(step, 4))
            for step in (1, 2, 4)
        )
        closing = (nn.Conv2d(width, outputs, 3, padding=1) for outputs in (width, 1))
        return nn.ModuleList([nn.Conv2d(2, width, (3, 8), padding=(1, 4)), *dilated, *closing])

    def forward(self, scans: Tensor) -> FeatureMaps:
        by_scale = []
        for window, layers in zip(self.windows, self.scales, strict=True):
            assert isinstance(layers, nn.ModuleList)
            features, maps = torch.view_as_real(_spectrogram(scans, window)).permute(0, 3, 1, 2), []
            for layer in layers:
                maps.append(layer(features))
                features = functional.leaky_relu(maps[-1], 0.2)
            by_scale.append(maps)
        return by_scale


def discriminator_loss(real: FeatureMaps, fake: FeatureMaps) -> Tensor:
    hinges = [(1 - one[-1]).relu().mean() for one in real] + [(1 + one[-1]).relu().mean() for one in fake]
    return torch.stack(hinges).mean()


def adversarial_loss(fake: FeatureMaps) -> Tensor:
    return torch.stack([(1 - maps[-1]).relu().mean() for maps in fake]).mean()


def feature_loss(real: FeatureMaps, fake: FeatureMaps) -> Tensor:
    """Relative L1 distance between the discriminator's inner features of real and decoded scans."""
    distances = [
        (found - wanted.detach()).abs().mean() / wanted.detach().abs().mean()
        for real_maps, fake_maps in zip(real, fake, strict=True)
        for wanted, found in zip(real_maps[:-1], fake_maps[:-1], strict=True)
    ]
    return torch.stack(distances).mean()

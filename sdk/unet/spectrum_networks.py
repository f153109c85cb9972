"""Spectrum denoisers. Each maps the board's view of a spectrum to its noise, in noise-floor units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sigedge.board.denoise.colour import WHITE, NoiseColour
from sigedge.board.denoise.spectrum_bands import BANDS, CONTEXT_ROWS, FRAME_POINTS, band_levels
from sigedge.sdk.unet.series_networks import Normalise, Restore
from sigedge.sdk.unet.unets import EdgeUnet, Layout, PaperUnet

_LAYOUT = Layout(stride=2, blocks_down=(0, 2, 3, 2), blocks_up=2, as_image=True)


class EdgeSpectrumNetwork(nn.Module):
    """A U-Net reads the bands, and says point by point what share of each is noise."""

    INPUTS = ("bands", "context")
    FULL_PRECISION_SCOPES = ("/describe/", "/merge/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.describe = _Describe(widths[0])
        self.unet = EdgeUnet(widths, FRAME_POINTS * (BANDS + 1), activation, _LAYOUT)
        self.merge = _Merge()

    def expect_noise(self, colour: NoiseColour) -> None:
        self.merge.levels[:] = torch.tensor(band_levels(colour))

    def forward(self, bands: Tensor, context: Tensor) -> Tensor:
        # [batch, band, place in frame, frame], so that a frame's points become channels.
        framed = bands.reshape(bands.shape[0], BANDS, -1, FRAME_POINTS).transpose(2, 3)
        return self.merge(framed, self.unet(self.describe(framed, context)).squeeze(2))


class _Describe(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = _LAYOUT.conv(BANDS * (FRAME_POINTS + 1) + CONTEXT_ROWS, width)
        self.summary = nn.Sequential(nn.Linear(BANDS, 48), nn.ReLU(), nn.Linear(48, width))

    def forward(self, framed: Tensor, context: Tensor) -> Tensor:
        # Each frame is squeezed as a whole, so that its shape stays.
        size = framed.abs().mean(2) + 0.02
        loudness = torch.log(1 + size / 2)
        shapes = framed * (loudness / size)[:, :, None]
        image = torch.cat([shapes.flatten(1, 2), loudness, context], 1)[:, :, None]
        # Channels last, in which a CPU trains faster.
        local = self.local(image.contiguous(memory_format=torch.channels_last))
        return local + self.summary(loudness.mean(2))[..., None, None]


class _Merge(nn.Module):
    levels: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("levels", torch.tensor(band_levels(WHITE)[None], dtype=torch.float32))

    def forward(self, framed: Tensor, controls: Tensor) -> Tensor:
        keep, extra = controls.split([BANDS * FRAME_POINTS, FRAME_POINTS], 1)
        taken = framed.flatten(1, 2).clamp(-40, 40) * (1 - 1.25 * torch.sigmoid(keep))
        noise = (self.levels @ taken.reshape(taken.shape[0], BANDS, -1)).reshape(extra.shape) + 0.2 * extra
        return noise.transpose(1, 2).flatten(1)


class PaperSpectrumNetwork(nn.Module):
    """The paper's network on a whole normalised spectrum."""

    INPUTS = ("spectrum", "unevenness")
    FULL_PRECISION_SCOPES = ("/normalise/", "/restore/", "/Div")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.unet = PaperUnet(widths, activation)
        self.restore = Restore()

    def forward(self, spectrum: Tensor, unevenness: Tensor) -> Tensor:
        normalised, scale = self.normalise(spectrum, slice(None))
        return self.restore(normalised, self.unet(normalised), scale / unevenness[:, None], slice(None))

"""Spectrum denoisers. Each maps the board's view of a spectrum to its noise, in noise-floor units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sigedge.board.denoise.spectrum_bands import BANDS, CONTEXT_ROWS, FRAME_POINTS
from sigedge.sdk.unet.series_networks import Normalise, Restore
from sigedge.sdk.unet.unets import EdgeUnet, Layout, PaperUnet

_LAYOUT = Layout(stride=2, blocks_down=(0, 2, 3, 2), blocks_up=2, upsampling="bilinear")
_LOUD_SIZE = 4.0  # a mean magnitude over that of the noise, which itself all but never reaches it


class EdgeSpectrumNetwork(nn.Module):
    """A U-Net reads the bands, and says point by point what share of each is noise."""

    INPUTS = ("bands", "context", "levels")
    FULL_PRECISION_SCOPES = ("/frame/", "/describe/", "/merge/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.frame = _Frame()
        self.describe = _Describe(widths[0])
        self.unet = EdgeUnet(widths, FRAME_POINTS * (BANDS + 1), activation, _LAYOUT)
        self.merge = _Merge()

    def forward(self, bands: Tensor, context: Tensor, levels: Tensor) -> Tensor:
        framed, sizes = self.frame(bands)
        return self.merge(framed, sizes, self.unet(self.describe(framed, sizes, context)).squeeze(2), levels)


class _Frame(nn.Module):
    """Gives [batch, band, place in frame, frame], whose places become channels, and each frame's size."""

    def forward(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        framed = bands.reshape(bands.shape[0], BANDS, -1, FRAME_POINTS).transpose(2, 3)
        return framed, framed.abs().mean(2) + 0.02


class _Describe(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = _LAYOUT.conv(BANDS * (FRAME_POINTS + 1) + CONTEXT_ROWS, width)
        self.summary = nn.Sequential(nn.Linear(BANDS, 48), nn.ReLU(), nn.Linear(48, width))

    def forward(self, framed: Tensor, sizes: Tensor, context: Tensor) -> Tensor:
        # Each frame is squeezed as a whole, so that its shape stays.
        loudness = torch.log(1 + sizes / 2)
        shapes = framed * (loudness / sizes)[:, :, None]
        image = torch.cat([shapes.flatten(1, 2), loudness, context], 1)[:, :, None]
        # Channels last, in which a CPU trains faster.
        local = self.local(image.contiguous(memory_format=torch.channels_last))
        return local + self.summary(loudness.mean(2))[..., None, None]


class _Merge(nn.Module):
    def forward(self, framed: Tensor, sizes: Tensor, controls: Tensor, levels: Tensor) -> Tensor:
        keep, extra = controls.split([BANDS * FRAME_POINTS, FRAME_POINTS], 1)
        # As in a Wiener filter, a loud band gives up the less the louder it is, whatever the network says.
        quietness = _LOUD_SIZE / sizes.clamp(min=_LOUD_SIZE)
        taken = (framed * (quietness * quietness)[:, :, None]).flatten(1, 2) * (
            1 - 1.25 * torch.sigmoid(keep)
        )
        noise = (levels[:, None] @ taken.reshape(taken.shape[0], BANDS, -1)).reshape(
            extra.shape
        ) + 0.2 * extra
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

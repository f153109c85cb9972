"""Time-series denoisers. Each maps the board's windows to the noise in their hop, in noise-floor units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sigedge.board.denoise.windows import HOP, HOP_SAMPLES, WINDOW_FRAMES
from sigedge.sdk.unet.bands import BANDS, CELLS, SLOW_BANDS, SPAN, BandMerge, Bands, BandSplit
from sigedge.sdk.unet.unets import EdgeUnet, Layout, PaperUnet

_LAYOUT = Layout(stride=4, blocks_down=(1,), blocks_up=1, upsampling="nearest")


class EdgeSeriesNetwork(nn.Module):
    """A U-Net reads each band's energy, and sets each band's soft threshold frame by frame.

    It can only take away parts of the measured signal, so it has no means to draw a feature.
    """

    INPUTS = ("window", "known", "density")
    FULL_PRECISION_SCOPES = ("/split/", "/describe/", "/merge/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.split = BandSplit()
        self.describe = _Describe(widths[0])
        self.unet = EdgeUnet(widths, 2 * BANDS, activation, _LAYOUT)
        self.merge = BandMerge()

    def forward(self, window: Tensor, known: Tensor, density: Tensor) -> Tensor:
        bands = self.split(window, density)
        return self.merge(bands, self.unet(self.describe(bands, known)))


class _Describe(nn.Module):
    """The U-Net's input: energies frame by frame, plus a summary of the whole window."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self._width = width
        self.local = _LAYOUT.conv(BANDS + 1, width)
        summary_size = BANDS + SLOW_BANDS * (CELLS + 1) + 2 * CELLS
        self.summary = nn.Sequential(nn.Linear(summary_size, 64), nn.ReLU(), nn.Linear(64, width))

    def forward(self, bands: Bands, known: Tensor) -> Tensor:
        missing = (known - 1).reshape(-1, 1, 1, WINDOW_FRAMES)
        local = torch.cat([_loudness(bands.energy), missing[..., SPAN]], 1)
        means = (bands.energy.mean((2, 3)), bands.cell_energy.mean((2, 3)), bands.cell_energy.flatten(1))
        coverage = missing.reshape(-1, 2 * CELLS, WINDOW_FRAMES // (2 * CELLS)).mean(2)
        summary = self.summary(torch.cat([_loudness(torch.cat(means, 1)), coverage], 1))
        return self.local(local) + summary.reshape(-1, self._width, 1, 1)


def _loudness(energy: Tensor) -> Tensor:
    """About 0 for noise alone and linear near it, yet only 7 at 120 dB."""
    return 3 * torch.log(1 + torch.log(1 + energy)) - 1.5


class PaperSeriesNetwork(nn.Module):
    """The paper's network: 1,024 normalised samples in, the clean signal out."""

    INPUTS = ("window",)
    FULL_PRECISION_SCOPES = ("/normalise/", "/restore/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.unet = PaperUnet(widths, activation)
        self.restore = Restore()

    def forward(self, window: Tensor) -> Tensor:
        margin = HOP_SAMPLES // 2
        normalised, scale = self.normalise(window, slice(HOP.start - margin, HOP.stop + margin))
        return self.restore(normalised, self.unet(normalised), scale, slice(margin, -margin))


class Normalise(nn.Module):
    def forward(self, rows: Tensor, part: slice) -> tuple[Tensor, Tensor]:
        rows = rows[:, None, part]
        centred = rows - rows.mean(-1, keepdim=True)
        scale = torch.sqrt((centred * centred).mean(-1, keepdim=True) + 1e-6)
        return centred / scale, scale


class Restore(nn.Module):
    def forward(self, normalised: Tensor, clean: Tensor, scale: Tensor, part: slice) -> Tensor:
        return ((normalised - clean) * scale)[:, 0, part]

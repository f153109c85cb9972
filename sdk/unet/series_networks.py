"""Time-series denoisers. Each maps the board's windows to the noise in their hop, in noise-floor units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.windows import HOP, HOP_SAMPLES
from sigedge.sdk.unet.bands import BANDS, CELLS, SLOW_BANDS, SPAN, BandMerge, Bands, BandSplit
from sigedge.sdk.unet.unets import EdgeUnet, Layout, PaperUnet


class EdgeSeriesNetwork(nn.Module):
    """An APSTF U-Net reads each band's energy, and sets each band's soft threshold frame by frame.

    It can only take away parts of the measured signal, so it has no means to draw a feature.
    """

    INPUTS = ("window", "known")
    FULL_PRECISION_SCOPES = ("/split/", "/describe/", "/merge/")

    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.split = BandSplit()
        self.describe = _Describe(widths[0])
        self.unet = EdgeUnet(widths, 2 * BANDS, activation, Layout(stride=4, blocks_down=(1,), blocks_up=1))
        self.merge = BandMerge()

    def expect_noise(self, colour: NoiseColour) -> None:
        """Scale the bands so that this noise looks white, as noise did to the weights before."""
        self.split, self.merge = BandSplit(colour), BandMerge(colour)

    def forward(self, window: Tensor, known: Tensor) -> Tensor:
        bands = self.split(window)
        return self.merge(bands, self.unet(self.describe(bands, known)))


class _Describe(nn.Module):
    """The U-Net's input: energies frame by frame, plus a summary of the whole window."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv1d(BANDS + 1, width, 1)
        summary_size = BANDS + SLOW_BANDS * (CELLS + 1) + 2 * CELLS
        self.summary = nn.Sequential(nn.Linear(summary_size, 64), nn.ReLU(), nn.Linear(64, width))

    def forward(self, bands: Bands, known: Tensor) -> Tensor:
        local = torch.cat([_loudness(bands.energy), known[:, None, SPAN] - 1], 1)
        energies = torch.cat(
            [bands.energy.mean(2), bands.cell_energy.mean(2), bands.cell_energy.flatten(1)], 1
        )
        coverage = known.reshape(-1, 2 * CELLS, known.shape[1] // (2 * CELLS)).mean(2)
        return self.local(local) + self.summary(torch.cat([_loudness(energies), coverage - 1], 1))[..., None]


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

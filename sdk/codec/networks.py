"""The encoder, quantiser and decoder of the GAN codec."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.codec.gan.latents import SCALAR_LEVELS


@dataclass(frozen=True)
class CodecShape:
    widths: tuple[int, ...]  # channels before the first block, and after each of the four
    dimensions: int  # of a latent vector
    # The paper's blocks halve the rate by averaging, which cancels every frequency that is a multiple of
    # 1/16 cycle a sample. Without pooling a block is a strided convolution, which has no such blind spots.
    pooling: bool = False
    stages: int = 0  # of residual vector quantisation; 0 rounds each dimension by itself
    entries: int = 256  # in each stage's codebook


def _convolution(inputs: int, outputs: int, taps: int, gain: float = 1.0, stride: int = 1) -> nn.Conv1d:
    layer = nn.Conv1d(inputs, outputs, taps, stride, padding=(taps - 1) // 2)
    _initialise(layer, gain / (inputs * taps) ** 0.5)
    return layer


def _halving(inputs: int, outputs: int, pooling: bool) -> nn.Module:
    if pooling:
        return nn.Sequential(_convolution(inputs, outputs, 5, gain=1.4), nn.ELU(), nn.AvgPool1d(2))
    return nn.Sequential(_convolution(inputs, outputs, 6, stride=2), nn.ELU())


def _doubling(inputs: int, outputs: int) -> nn.ConvTranspose1d:
    layer = nn.ConvTranspose1d(inputs, outputs, 6, stride=2, padding=2)
    _initialise(layer, 1 / (3 * inputs) ** 0.5)
    return layer


def _initialise(layer: nn.Conv1d | nn.ConvTranspose1d, spread: float) -> None:
    # Torch's default shrinks the signal at each layer, and its biases would drown the weak echoes.
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=spread)
    nn.init.zeros_(layer.bias)


class _Memory(nn.Module):
    """An LSTM along the frames of [n, channels, frames], added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width)
        for name, weight in self.lstm.named_parameters():
            if name.startswith("bias"):
                nn.init.zeros_(weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.lstm(features.permute(2, 0, 1))[0].permute(1, 2, 0)


class Encoder(nn.Module):
    """Levelled scans [n, 1, 16 * frames] to latents [n, dimensions, frames] in -1..1."""

    def __init__(self, shape: CodecShape) -> None:
        super().__init__()
        self.first = _convolution(1, shape.widths[0], 7, gain=0.3)
        self.blocks = nn.Sequential(*(_halving(*pair, shape.pooling) for pair in pairwise(shape.widths)))
        self.memory = _Memory(shape.widths[-1])
        self.last = _convolution(shape.widths[-1], shape.dimensions, 3, gain=3)

    def forward(self, scans: Tensor) -> Tensor:
        return torch.tanh(self.last(self.memory(self.blocks(self.first(scans)))))


class Decoder(nn.Module):
    """The encoder's mirror. `sigedge.board.codec.gan.decoder` computes the same from an archive's weights."""

    def __init__(self, shape: CodecShape) -> None:
        super().__init__()
        self.first = _convolution(shape.dimensions, shape.widths[-1], 3, gain=0.3)
        self.memory = _Memory(shape.widths[-1])
        self.blocks = nn.ModuleList(_doubling(*pair) for pair in pairwise(shape.widths[::-1]))
        self.last = _convolution(shape.widths[0], 1, 7)

    def forward(self, latents: Tensor) -> Tensor:
        features = self.memory(self.first(latents))
        for block in self.blocks:
            features = block(functional.elu(features))
        return self.last(features)


class ScalarQuantiser(nn.Module):
    """Rounds each dimension. Its penalty keeps the codes of quiet stretches at zero, where they are cheap."""

    codebooks = None

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        rounded = torch.round(latents * SCALAR_LEVELS) / SCALAR_LEVELS
        return latents + (rounded - latents).detach(), 0.01 * latents.abs().mean()


class ResidualQuantiser(nn.Module):
    """Residual vector quantisation, with codebooks that follow running means, and the commitment penalty."""

    codebooks: Tensor
    usage: Tensor

    def __init__(self, shape: CodecShape) -> None:
        super().__init__()
        self.register_buffer("codebooks", torch.zeros(shape.stages, shape.entries, shape.dimensions))
        self.register_buffer("usage", torch.zeros(shape.stages, shape.entries))

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        vectors = latents.detach().transpose(1, 2)
        left = vectors.flatten(0, 1)
        for book, usage in zip(self.codebooks, self.usage, strict=True):
            codes = torch.cdist(left, book).argmin(1)
            chosen = book[codes]
            if self.training:
                self._follow(book, usage, codes, left)
            left = left - chosen
        rounded = (vectors - left.view(vectors.shape)).transpose(1, 2)
        return latents + (rounded - latents).detach(), functional.mse_loss(latents, rounded)

    @staticmethod
    def _follow(book: Tensor, usage: Tensor, codes: Tensor, vectors: Tensor) -> None:
        sums = (0.95 * usage[:, None] * book).index_add_(0, codes, vectors)
        usage.mul_(0.95).add_(torch.bincount(codes, minlength=len(book)))
        # An entry that nothing picks starts again from one of the batch's vectors.
        idle = usage < 0.5
        fresh = vectors[torch.linspace(0, len(vectors) - 1, len(book)).long()]
        book.copy_(torch.where(idle[:, None], fresh, sums / usage[:, None].clamp_min(0.5)))
        usage.masked_fill_(idle, 1.0)


class Autoencoder(nn.Module):
    """Levelled scans to their reconstruction and the quantiser's penalty."""

    def __init__(self, shape: CodecShape) -> None:
        super().__init__()
        self.encoder = Encoder(shape)
        self.quantiser = ResidualQuantiser(shape) if shape.stages else ScalarQuantiser()
        self.decoder = Decoder(shape)

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor]:
        latents, penalty = self.quantiser(self.encoder(scans))
        return self.decoder(latents), penalty

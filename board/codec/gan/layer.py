"""The GAN base layer: quantised latents of each scan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.planes import get_plane, put_plane
from sigedge.board.codec.gan.decoder import NAME_BYTES, CarriedDecoder
from sigedge.board.codec.gan.latents import FRAME_SAMPLES, SCALAR_LEVELS, dequantise, level, quantise, unlevel
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

PIECE_SAMPLES = 4096  # longer scans are cut into pieces, each levelled and coded by itself
BATCH_SCANS = 16
# How far two FP32 decoders may differ, for a signal within ±1. NumPy, ONNX Runtime and torch differ by 1e-6.
MARGIN = 2.0**-15


@dataclass(frozen=True)
class Gan:
    """An encoder on any backend and in any precision, with the decoder that its archives carry."""

    encoder: Callable[[Array], Array]  # levelled scans to latents
    decoder: CarriedDecoder

    def encode(self, signal: Array, fixed_rate: bool) -> "GanLayer":
        layer = GanLayer.blank(self.decoder, len(signal), signal.shape[1], fixed_rate)
        for scans, samples, frames, piece in _batches(*signal.shape):
            levelled, layer.levels[scans, piece] = level(signal[scans, samples])
            latents = self.encoder(levelled)
            if not np.isfinite(latents).all():
                raise SigedgeError("The GAN's encoder gave NaN. Export it again, in a higher precision.")
            layer.codes[scans, frames] = quantise(latents, self.decoder.codebooks).transpose(0, 2, 1)
        return layer


@dataclass(frozen=True)
class GanLayer:
    decoder: CarriedDecoder
    levels: Array  # float16 [scans, pieces, 2]
    codes: Array  # int32 [scans, frames, codes]
    fixed_rate: bool

    @staticmethod
    def blank(decoder: CarriedDecoder, scans: int, samples: int, fixed_rate: bool) -> "GanLayer":
        codes = decoder.dimensions if decoder.codebooks is None else len(decoder.codebooks)
        levels = np.zeros((scans, -(-samples // PIECE_SAMPLES), 2), np.float16)
        return GanLayer(
            decoder, levels, np.zeros((scans, -(-samples // FRAME_SAMPLES), codes), np.int32), fixed_rate
        )

    def decode(self) -> Array:
        """float32 [scans, padded samples]."""
        signal = np.empty((len(self.codes), self.codes.shape[1] * FRAME_SAMPLES), np.float32)
        for scans, samples, frames, piece in _batches(*signal.shape):
            latents = dequantise(self.codes[scans, frames].transpose(0, 2, 1), self.decoder.codebooks)
            signal[scans, samples] = unlevel(self.decoder(latents), self.levels[scans, piece])
        return signal

    def put(self, out: Writer) -> None:
        out.array(np.frombuffer(self.decoder.name, np.uint8), np.uint8)
        out.count(self.fixed_rate)
        out.array(self.levels, np.float16)
        if self.fixed_rate:
            least, _, places = self._alphabet()
            out.array(np.packbits(((self.codes - least)[..., None] >> places & 1).astype(np.uint8)), np.uint8)
        else:
            put_plane(out, self.codes, self._layout())

    @staticmethod
    def get(source: Reader, scans: int, samples: int, decoders: Mapping[bytes, CarriedDecoder]) -> "GanLayer":
        name = source.array(NAME_BYTES, np.uint8).tobytes()
        require(name in decoders, "both copies of its decoder are lost")
        layer = GanLayer.blank(decoders[name], scans, samples, bool(source.count(1)))
        layer.levels[:] = source.finite(layer.levels.size, np.float16).reshape(layer.levels.shape)
        least, most, places = layer._alphabet()
        if layer.fixed_rate:
            bits = np.unpackbits(source.array(-(-layer.codes.size * len(places) // 8), np.uint8))
            bits = bits[: layer.codes.size * len(places)].reshape(*layer.codes.shape, -1)
            layer.codes[:] = (bits << places).sum(axis=-1) + least
        else:
            layer.codes[:] = get_plane(source, layer._layout()).reshape(layer.codes.shape)
        require(least <= layer.codes.min() and layer.codes.max() <= most, "a latent is out of range")
        return layer

    def _alphabet(self) -> tuple[int, int, Array]:
        """The least and the greatest code, and the places of a code's bits."""
        books = self.decoder.codebooks
        least, most = (-SCALAR_LEVELS, SCALAR_LEVELS) if books is None else (0, books.shape[1] - 1)
        return least, most, np.arange((most - least).bit_length(), dtype=np.int32)

    def _layout(self) -> Layout:
        scans, frames, codes = self.codes.shape
        return Layout(scans, frames * codes, max(codes, 2))


def _batches(scans: int, samples: int) -> Iterator[tuple[slice, slice, slice, int]]:
    """The scans, samples and frames of each call of a network, and the number of that piece."""
    frames = PIECE_SAMPLES // FRAME_SAMPLES
    for first in range(0, scans, BATCH_SCANS):
        for piece, start in enumerate(range(0, samples, PIECE_SAMPLES)):
            piece_frames = slice(piece * frames, (piece + 1) * frames)
            yield slice(first, first + BATCH_SCANS), slice(start, start + PIECE_SAMPLES), piece_frames, piece

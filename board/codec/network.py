"""The GAN's decoder as an archive carries it: bare weights, and the FP32 arithmetic that they feed.

An archive holds no graph, so reading one runs no program of its author's and needs no ONNX runtime.
"""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sigedge.board.codec.kernel import summing_kernel
from sigedge.board.codec.products import times
from sigedge.board.codec.wire import Reader, Writer
from sigedge.core.arrays import Array

MEMBER = "decoder.bin"  # its name in a bundle
NAME_BYTES = 8


def pack_decoder(
    dimensions: int, widths: Sequence[int], layers: Sequence[Array], codebooks: Array | None
) -> bytes:
    """`widths` fall towards the output. Each layer is a matrix, [inputs + 1, outputs], with its bias last."""
    out = Writer()
    out.count(dimensions, *widths, *((0, 0) if codebooks is None else codebooks.shape[:2]))
    for weights in (*layers, *(() if codebooks is None else (codebooks,))):
        out.array(weights, np.float16)
    return bytes(out.data)


class CarriedDecoder:
    """Latents [n, dimensions, frames] to levelled scans [n, 1, 16 * frames]."""

    def __init__(self, packed: bytes | memoryview) -> None:
        self.name = hashlib.sha256(packed).digest()[:NAME_BYTES]
        source = Reader(packed)
        self.dimensions, widths = source.count(64, 1), [source.count(256, 1) for _ in range(5)]
        stages = source.count(32)
        entries = source.count(4096, 2 if stages else 0)

        def weights(*shape: int) -> Array:
            return source.finite(int(np.prod(shape)), np.float16).astype(np.float32).reshape(shape)

        self._first = weights(3 * self.dimensions + 1, widths[0])
        self._memory_inputs = weights(widths[0] + 1, 4 * widths[0])
        self._memory = weights(widths[0], 4 * widths[0])
        self._blocks = [weights(3 * inputs + 1, 2 * outputs) for inputs, outputs in pairwise(widths)]
        self._last = weights(7 * widths[-1] + 1, 1)
        self.codebooks = weights(stages, entries, self.dimensions) if stages else None

    def __call__(self, latents: Array) -> Array:
        features = _convolve(latents.transpose(0, 2, 1), self._first)
        _add_memory(features, _convolve(features, self._memory_inputs), self._memory)
        for block in self._blocks:
            # A transposed convolution is a plain one that puts out two samples at a time.
            features = _convolve(_elu(features), block).reshape(len(latents), 2 * features.shape[1], -1)
        return _convolve(features, self._last).transpose(0, 2, 1)


def _elu(features: Array) -> Array:
    below = np.exp(np.minimum(features, 0))
    below -= 1
    return np.maximum(features, below, out=below)


def _convolve(features: Array, layer: Array) -> Array:
    """Of [n, frames, channels], with zeros beyond the ends."""
    count, frames, channels = features.shape
    reach = (len(layer) - 1) // channels // 2
    padded = np.zeros((count, frames + 2 * reach, channels), np.float32)
    padded[:, reach : reach + frames] = features
    windows = np.ascontiguousarray(as_strided(padded, (count, frames, len(layer) - 1), padded.strides))
    out = times(windows.reshape(count * frames, -1), layer[:-1])
    out += layer[-1]
    return out.reshape(count, frames, -1)


@summing_kernel
def _sigmoid(value: float) -> float:
    return np.float32(1) / (np.float32(1) + np.exp(-value))


@summing_kernel
def _add_memory(features: Array, all_gates: Array, weights: Array) -> None:
    """Add an LSTM's output to `features`. The gates are input, forget, cell and output."""
    width, one, two = len(weights), np.float32(1), np.float32(2)
    for scan in range(len(features)):
        hidden, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for frame in range(features.shape[1]):
            gates = all_gates[scan, frame]
            for unit in range(width):
                for gate in range(4 * width):
                    gates[gate] += hidden[unit] * weights[unit, gate]
            for unit in range(width):
                fresh = _sigmoid(gates[unit]) * (two * _sigmoid(two * gates[2 * width + unit]) - one)
                cell[unit] = _sigmoid(gates[width + unit]) * cell[unit] + fresh
                hidden[unit] = _sigmoid(gates[3 * width + unit]) * (two * _sigmoid(two * cell[unit]) - one)
                features[scan, frame, unit] += hidden[unit]

"""The GAN's decoder as an archive carries it: bare weights, and the FP32 arithmetic that they feed.

An archive holds no graph, so reading one runs no program of its author's and needs no ONNX runtime.
"""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sigedge.board.codec.primitives.kernel import float32, kernel, subkernel, summing_kernel, unsigned
from sigedge.board.codec.primitives.products import times
from sigedge.board.codec.primitives.wire import Reader, Writer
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
        features = _convolve(np.ascontiguousarray(latents.transpose(0, 2, 1)), self._first)
        scratch = np.empty(6 * len(self._memory), np.float32)
        _add_memory(features, _convolve(features, self._memory_inputs), self._memory, scratch)
        for block in self._blocks:
            _elu(features.ravel())
            # A transposed convolution is a plain one that puts out two samples at a time.
            features = _convolve(features, block).reshape(len(latents), 2 * features.shape[1], -1)
        return _convolve(features, self._last).transpose(0, 2, 1)


def _convolve(features: Array, layer: Array) -> Array:
    """Of [n, frames, channels], with zeros beyond the ends."""
    count, frames, channels = features.shape
    windows = np.empty((count * frames, len(layer)), np.float32)
    padded = np.zeros((frames - 1) * channels + len(layer) - 1, np.float32)
    _fill_windows(features.reshape(count, -1), channels, padded, windows)
    return times(windows, layer).reshape(count, frames, -1)


@kernel
def _fill_windows(features: Array, channels: int, padded: Array, windows: Array) -> None:
    """For each frame a row of the features around it, and a 1 for the bias."""
    (count, length), width, row = features.shape, windows.shape[1] - 1, unsigned(0)
    for scan in range(count):
        for index in range(length):
            padded[unsigned((width - channels) // 2 + index)] = features[scan, index]
        for start in range(0, length, channels):
            for index in range(width):
                windows[row, index] = padded[unsigned(start + index)]
            windows[row, width] = 1
            row += unsigned(1)


@subkernel
def _expm1(value: float) -> float:
    """Of a value up to 0, to float32's precision, in a form that vectorises: a series, doubled six times."""
    one, small = float32(1), (value if value > -20 else float32(-20)) * float32(1 / 64)
    series = one + small * float32(1 / 5) * (one + small * float32(1 / 6))
    series = one + small * float32(1 / 3) * (one + small * float32(1 / 4) * series)
    result = small * (one + small * float32(1 / 2) * series)
    for _ in range(6):
        result *= result + float32(2)
    return result


@subkernel
def _tanh(value: float) -> float:
    below = _expm1(float32(-2) * abs(value))
    return (below if value < 0 else -below) / (float32(2) + below)


@summing_kernel
def _elu(features: Array) -> None:
    for index in range(len(features)):
        value = features[index]
        features[index] = value if value > 0 else _expm1(value)


@summing_kernel
def _add_memory(features: Array, all_gates: Array, weights: Array, scratch: Array) -> None:
    """Add an LSTM's output to `features`. The gates are input, forget, cell and output."""
    width, half = len(weights), float32(0.5)
    gates, hidden, cell = scratch[: 4 * width], scratch[4 * width :], scratch[5 * width :]
    let_in, keep, fresh, let_out = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for scan in range(len(features)):
        for unit in range(width):
            hidden[unit] = cell[unit] = 0
        for frame in range(features.shape[1]):
            for gate in range(4 * width):
                gates[gate] = all_gates[scan, frame, gate]
            for unit in range(width):
                activity = hidden[unit]
                for gate in range(4 * width):
                    gates[gate] += activity * weights[unit, gate]
            for gate in range(4 * width):  # a sigmoid is a tanh of half the slope, moved up
                slope = float32(1) if 2 * width <= gate < 3 * width else half
                gates[gate] = slope * _tanh(slope * gates[gate]) + (float32(1) - slope)
            for unit in range(width):
                cell[unit] = keep[unit] * cell[unit] + let_in[unit] * fresh[unit]
                hidden[unit] = let_out[unit] * _tanh(cell[unit])
                features[scan, frame, unit] += hidden[unit]

"""Tones of known frequency, each with a slowly changing amplitude and phase, fitted by least squares.

An envelope is a Legendre series, taken as a straight line within each short block. A tone then factors into
a part within the block and a turn for each block, and the work at the full rate is one small matrix product.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre

from sigedge.core.arrays import Array

_BLOCK_SAMPLES = 32
_LINES = np.vander(np.linspace(-1, 1, _BLOCK_SAMPLES), 2).astype(np.float32)  # [block, slope and level]
_RIDGE = 1e-5  # settles what a long gap leaves open


class ToneFit:
    """For `cycles_per_sample` [rows, tones], of which `present` count, on the `known` of [rows, samples]."""

    def __init__(self, cycles_per_sample: Array, present: Array, known: Array, terms: int) -> None:
        samples = known.shape[1]
        self._by_block = _envelopes(samples, terms)
        starts, within = np.arange(0, samples, _BLOCK_SAMPLES), np.arange(_BLOCK_SAMPLES)
        self._turns = _phasors(starts, cycles_per_sample) * present[:, None, None]
        self._shapes = _phasors(within, cycles_per_sample) * _LINES[..., None]
        seen = known.astype(np.float32)
        # Products of cosines and sines: a steady part, and a part at twice the frequency.
        steady = self._gram(seen, _LINES[None, ..., None].astype(np.complex64), 1).real
        steady = steady + _RIDGE * samples * np.eye(terms, dtype=np.float32)
        double = self._gram(seen, self._shapes, self._turns**2)
        gram = np.block([[steady + double.real, double.imag], [double.imag, steady - double.real]])
        self._solver = np.linalg.inv(gram / 2)

    def tones_in(self, rows: Array) -> Array:
        """[rows, samples]: the tones, each fitted by itself to `rows`, which is 0 where unknown."""
        count, blocks, _, tones = self._turns.shape
        turned = (_block_sums(rows, self._shapes) * self._turns).reshape(count, -1, tones)
        projections = (self._by_block.T @ turned.view(np.float32)).reshape(count, -1, tones, 2)
        weights = self._solver @ projections.transpose(0, 2, 3, 1).reshape(count, tones, -1, 1)
        lines = self._by_block @ weights.reshape(count, 2 * tones, -1).transpose(0, 2, 1)
        local = lines.view(np.complex64).reshape(count, blocks, 2, tones) * self._turns.conj()
        found = _as_reals(local) @ _as_reals(self._shapes).transpose(0, 2, 1)
        return found.reshape(count, -1)[:, : rows.shape[1]]

    def _gram(self, seen: Array, shapes: Array, turns: Array | int) -> Array:
        """[rows, tones, terms, terms]: two envelopes times a tone squared, summed where `seen`."""
        moments = _block_sums(seen, shapes[:, :, (0, 0, 1, 1)] * shapes[:, :, (0, 1, 0, 1)]) * turns
        count, blocks, _, tones = moments.shape
        lines = self._by_block.reshape(blocks, 2, -1)
        pairs = (lines[:, :, None, :, None] * lines[:, None, :, None]).reshape(4 * blocks, -1)
        gram = (pairs.T @ _as_reals(moments.reshape(count, 4 * blocks, tones))).view(np.complex64)
        return gram.transpose(0, 2, 1).reshape(count, tones, -1, lines.shape[-1])


def _block_sums(rows: Array, shapes: Array) -> Array:
    """[rows, blocks, kinds, tones]: each block of real `rows` times complex `shapes` [rows, block, ...]."""
    if rows.shape[1] % _BLOCK_SAMPLES:
        rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % _BLOCK_SAMPLES)))
    sums = rows.reshape(len(rows), -1, _BLOCK_SAMPLES) @ _as_reals(shapes)
    return sums.view(np.complex64).reshape(len(rows), -1, *shapes.shape[2:])


def _as_reals(values: Array) -> Array:
    """Complex [rows, n, ...] as real [rows, n, the rest]."""
    return np.ascontiguousarray(values).reshape(*values.shape[:2], -1).view(np.float32)


def _phasors(offsets: Array, cycles_per_sample: Array) -> Array:
    """[rows, offsets, 1, tones]."""
    turns = offsets[:, None, None] * cycles_per_sample[:, None, None]
    phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32, order="C")
    return np.stack([np.cos(phase), np.sin(phase)], axis=-1).view(np.complex64)[..., 0]


@lru_cache(maxsize=16)
def _envelopes(samples: int, terms: int) -> Array:
    """[blocks x 2, terms]: each Legendre polynomial as its slope and level in each block."""
    places = np.linspace(-1, 1, samples + -samples % _BLOCK_SAMPLES).reshape(-1, _BLOCK_SAMPLES)
    by_block = np.linalg.pinv(_LINES) @ legendre.legvander(places, terms - 1)
    return by_block.reshape(-1, terms).astype(np.float32)

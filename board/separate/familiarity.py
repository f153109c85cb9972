"""Whether a mixture is like those of training: by its deblurred outline, and by its roughness."""

from typing import NamedTuple

import numpy as np

from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.arrays import Array

_FAMILIAR_SHARE = 0.99
_SMOOTH_SHARE = 0.997
_SHRINKAGE = 0.03
_CELLS = 7
_BANDS = 16


def outlines(sources: Array) -> Array:
    """[n, features] of the sources' sum: where an image has its ink, or a signal's spectrum and peakiness."""
    total = sources.sum(axis=1, dtype=np.float64)
    if total.ndim == 3:
        for axis in (1, 2):
            total = np.add.reduceat(total, np.arange(_CELLS) * total.shape[axis] // _CELLS, axis)
        return total.reshape(len(total), -1)
    powers = np.abs(np.fft.rfft(total * np.hanning(total.shape[1]))) ** 2 / total.shape[1] ** 2
    firsts = np.unique(np.geomspace(1, powers.shape[1], _BANDS, endpoint=False).astype(int))
    return np.log(np.column_stack([np.add.reduceat(powers, firsts, 1), np.mean(total**4, axis=1)]) + 1e-5)


def roughness(mixtures: Array) -> Array:
    """[n]: the power of the second differences, over that of the mixture. Noise has far more than sources."""
    axes = tuple(range(1, mixtures.ndim))
    bends = sum(np.mean(np.diff(mixtures, 2, axis) ** 2, axis=axes) for axis in axes)
    return bends / (np.mean(mixtures**2, axis=axes) + 1e-30)


class Familiar(NamedTuple):
    """For each number of sources, the ellipsoid that holds nearly all outlines of validation mixtures."""

    centres: Array  # [3, features]
    whiteners: Array  # [3, features, features], scaled so that the ellipsoid becomes the unit ball
    roughest: Array  # a scalar

    @classmethod
    def around(cls, seen: Array, mixtures: Array) -> "Familiar":
        """From the outlines [3, n, features] of `mixtures`. Half give the shape, and half its size."""
        shaping, sizing = np.array_split(seen, 2, axis=1)
        centres = shaping.mean(axis=1, keepdims=True)
        powers, axes = np.linalg.eigh((shaping - centres).transpose(0, 2, 1) @ (shaping - centres))
        whiteners = axes / np.sqrt(powers + _SHRINKAGE * powers.mean(axis=1, keepdims=True) + 1e-12)[:, None]
        radii = np.quantile(np.linalg.norm((sizing - centres) @ whiteners, axis=2), _FAMILIAR_SHARE, axis=1)
        return cls(
            centres[:, 0],
            whiteners / radii[:, None, None],
            np.array(np.quantile(roughness(mixtures), _SMOOTH_SHARE)),
        )

    def strangeness(self, mixtures: Array, sources: Array) -> Array:
        """[n], over 1 outside the ellipsoid, or if too rough."""
        index = SOURCE_COUNTS.index(sources.shape[1])
        distances = np.linalg.norm((outlines(sources) - self.centres[index]) @ self.whiteners[index], axis=1)
        return np.maximum(distances, roughness(mixtures) / self.roughest)

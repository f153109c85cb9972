"""Whether a mixture is like those of training: the Mahalanobis distance of its deblurred outline."""

from typing import NamedTuple

import numpy as np

from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.arrays import Array

_FAMILIAR_SHARE = 0.99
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


class Familiar(NamedTuple):
    """For each number of sources, the ellipsoid that holds nearly all outlines of validation mixtures."""

    centres: Array  # [3, features]
    whiteners: Array  # [3, features, features], scaled so that the ellipsoid becomes the unit ball

    @classmethod
    def around(cls, seen: Array) -> "Familiar":
        """From outlines [3, n, features]. One half gives the shape, and the other an unbiased size."""
        shaping, sizing = np.array_split(seen, 2, axis=1)
        centres = shaping.mean(axis=1, keepdims=True)
        powers, axes = np.linalg.eigh((shaping - centres).transpose(0, 2, 1) @ (shaping - centres))
        whiteners = axes / np.sqrt(powers + _SHRINKAGE * powers.mean(axis=1, keepdims=True) + 1e-12)[:, None]
        radii = np.quantile(np.linalg.norm((sizing - centres) @ whiteners, axis=2), _FAMILIAR_SHARE, axis=1)
        return cls(centres[:, 0], whiteners / radii[:, None, None])

    def strangeness(self, sources: Array) -> Array:
        """[n], over 1 outside the ellipsoid."""
        index = SOURCE_COUNTS.index(sources.shape[1])
        return np.linalg.norm((outlines(sources) - self.centres[index]) @ self.whiteners[index], axis=1)

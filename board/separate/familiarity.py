"""Whether a mixture is like those of training: the Mahalanobis distance of the network's summary of it."""

from typing import NamedTuple

import numpy as np

from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.arrays import Array

_FAMILIAR_SHARE = 0.995
_MARGIN = 1.1


class Familiar(NamedTuple):
    """For each number of sources, the ellipsoid that holds nearly all summaries of validation mixtures."""

    centres: Array  # [3, features]
    whiteners: Array  # [3, features, features], scaled so that the ellipsoid becomes the unit ball

    @classmethod
    def around(cls, summaries: Array) -> "Familiar":
        """From [3, n, features]. One half gives the shape, and the other an unbiased size."""
        shaping, sizing = np.array_split(summaries.astype(np.float64), 2, axis=1)
        centres = shaping.mean(axis=1, keepdims=True)
        powers, axes = np.linalg.eigh((shaping - centres).transpose(0, 2, 1) @ (shaping - centres))
        whiteners = axes / np.sqrt(powers + 1e-3 * powers.mean(axis=1, keepdims=True) + 1e-12)[:, None]
        radii = np.quantile(np.linalg.norm((sizing - centres) @ whiteners, axis=2), _FAMILIAR_SHARE, axis=1)
        whiteners /= _MARGIN * radii[:, None, None]
        return cls(centres[:, 0].astype(np.float32), whiteners.astype(np.float32))

    def strangeness(self, summaries: Array, count: int) -> Array:
        """[n], over 1 outside the ellipsoid."""
        index = SOURCE_COUNTS.index(count)
        return np.linalg.norm((summaries - self.centres[index]) @ self.whiteners[index], axis=1)

"""Whether a split can be trusted: every sample is separated in two windows, and the two should agree.

Sources that the model cannot tell apart, such as two of one kind, still remix well and look familiar.
But then the window decides where the line between them falls.
"""

import numpy as np

from sigedge.core.arrays import Array

# By the number of sources: each one more makes sound splits agree less. Chosen on training data.
_LEAST_DB = {2: 8, 3: 6, 4: 5}


class Agreement:
    """Running sums for each source of each channel. NaN is left out."""

    def __init__(self, channels: int, count: int) -> None:
        self._samples, self._means, self._squares = np.zeros((3, channels, count))
        self._compared, self._squared_differences = np.zeros((2, channels, count))

    @property
    def db(self) -> Array:
        """[channels, sources]: variance over the mean squared difference; NaN with nothing to compare."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 10 * np.log10(self._squares / self._squared_differences * self._compared / self._samples)

    def add_sources(self, sources: Array) -> None:
        """[channels, sources, samples]. Each piece is summed about its own mean, since offsets are large."""
        known = ~np.isnan(sources)
        samples = known.sum(axis=2)
        means = sources.sum(axis=2, where=known) / np.maximum(samples, 1)
        moves, shares = means - self._means, samples / np.maximum(self._samples + samples, 1)
        self._squares += np.square(sources - means[..., None]).sum(axis=2, where=known)
        self._squares += self._samples * shares * moves**2
        self._means += shares * moves
        self._samples += samples

    def add_differences(self, differences: Array) -> None:
        known = ~np.isnan(differences)
        self._compared += known.sum(axis=2)
        self._squared_differences += np.square(differences).sum(axis=2, where=known)


def is_unsteady(agreement_db: Array) -> Array:
    """[..., sources] to [...]: whether any source depends too much on the window."""
    return np.any(agreement_db < _LEAST_DB[agreement_db.shape[-1]], axis=-1)

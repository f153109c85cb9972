"""What a separator returns, and the remix error by which to judge it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.simulate.filters import remix

_BEST_REMIX_DB = 150.0


class Solved(NamedTuple):
    """Images or standardised windows, each separated by itself."""

    sources: Array  # [n, sources, *shape]
    filters: Array  # [n, sources, *taps]
    kind_shares: Array  # [n, sources, kinds]: how likely each source is of each kind
    strangeness: Array  # [n]: over 1 if further from the training mixtures than almost all of those are


@dataclass(frozen=True, eq=False)
class Separation:
    """The sources of n mixtures. For a lone mixture, the first axis is left out."""

    sources: Array  # float64 [n, sources, *shape]
    filters: Array  # float64 [n, sources, *taps], for "same" convolution
    kinds: Array  # text [n, sources]: the kind of training example that each source is most like
    remix_snr_db: Array  # [n]: the mixture over its difference from the filtered sources' sum
    unfamiliar: Array  # bool [n]: the mixture is unlike the training data

    @property
    def warning(self) -> str | None:
        """What to tell the user if any mixture is unlike the training data."""
        flagged = np.flatnonzero(self.unfamiliar)
        if not flagged.size:
            return None
        numbers = ", ".join(str(index + 1) for index in flagged[:5]) + ", ..." * (flagged.size > 5)
        which = f"{flagged.size} of {self.unfamiliar.size} mixtures (number {numbers}) look"
        return (
            f"{'The mixture looks' if self.unfamiliar.size == 1 else which} unlike the training data, so the "
            "sources may be invented. Check the number of sources, or train on examples of your own."
        )


def remix_snr_db(mixtures: Array, sources: Array, filters: Array) -> Array:
    """[n]. Gaps are left out, and so is the offset of a signal."""
    errors = (remix(sources, filters) - mixtures).reshape(len(mixtures), -1)
    known = ~np.isnan(errors)
    values = np.where(known, mixtures.reshape(errors.shape), 0)
    if mixtures.ndim == 2:
        values = values - values.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    power, error = (np.sum(one * one, axis=1, where=known) for one in (values, errors))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio_db = 10 * (np.log10(power) - np.log10(error))
    return np.where(power == 0, _BEST_REMIX_DB, np.minimum(ratio_db, _BEST_REMIX_DB))

"""What a separator returns, and the remix error by which to judge it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigedge.board.separate.agreement import is_unsteady
from sigedge.core.arrays import Array
from sigedge.core.mixing import remix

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
    agreement_db: Array  # [n, sources]: between overlapping windows; NaN where there are none, as in images

    @property
    def unsteady(self) -> Array:
        """bool [n]: overlapping windows split the mixture differently."""
        return is_unsteady(self.agreement_db)

    @property
    def warning(self) -> str | None:
        """What to tell the user if any result is not to be trusted."""
        return warning_about("mixture", self.unfamiliar, self.unsteady)


def warning_about(noun: str, unfamiliar: Array, unsteady: Array) -> str | None:
    doubts = []
    if unfamiliar.any():
        doubts.append(
            f"The sources of {_named(noun, unfamiliar)} may be invented: "
            "the input is unlike the training data."
        )
    if unsteady.any():
        doubts.append(
            f"The split of {_named(noun, unsteady)} is not to be trusted: it changes from window to window, "
            "as when sources are of one kind, or one is faint or absent."
        )
    remedy = "Check the number of sources, or train on examples of your own."
    return " ".join([*doubts, remedy]) if doubts else None


def _named(noun: str, flags: Array) -> str:
    if flags.size == 1:
        return f"the {noun}"
    flagged = np.flatnonzero(flags)
    numbers = ", ".join(str(index + 1) for index in flagged[:5]) + ", ..." * (flagged.size > 5)
    return f"{flagged.size} of {flags.size} {noun}s (number {numbers})"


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

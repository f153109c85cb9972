"""Joins the windows of each channel, so that each source keeps its place."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.metrics.separation import cheapest_order
from sigedge.core.mixing import TAPS

_KIND_WEIGHT = 0.5
_KIND_MEMORY = 0.98  # per window


def standardised(windows: Array) -> tuple[Array, Array, Array]:
    """[n, samples] with no offset and a deviation of 1, and the offsets and deviations [n, 1] taken out."""
    first = windows[:, :1]  # taken out first, so that a constant leaves exact zeros
    varying = windows - first
    offsets = varying.mean(axis=1, keepdims=True)
    varying -= offsets
    peaks = np.abs(varying).max(axis=1, keepdims=True)
    varying /= np.where(peaks > 0, peaks, 1)
    deviations = varying.std(axis=1, keepdims=True)
    return varying / np.where(peaks > 0, deviations, 1), first + offsets, peaks * deviations


class Tracks:
    """The sources of each channel so far. Each window overlaps at least half of the one before."""

    def __init__(self, channels: int, count: int, kinds: int) -> None:
        taps = TAPS[1][0]
        self._last: Array | None = None  # [channels, 1, sources, window], with the baselines
        self._baselines = np.zeros((channels, count))
        self._kind_evidence = np.full((channels, count, kinds), 1e-3)
        self._filter_sums = np.zeros((channels, count, taps))
        self._filter_sums[..., taps // 2] = np.finfo(np.float64).tiny

    @property
    def filters(self) -> Array:
        """[channels, sources, taps]: the mean over windows, weighted by how much the filter shows in each."""
        return self._filter_sums / self._filter_sums.sum(axis=2, keepdims=True)

    @property
    def kind_shares(self) -> Array:
        return self._kind_evidence / self._kind_evidence.sum(axis=2, keepdims=True)

    def add(
        self, sources: Array, filters: Array, kind_shares: Array, offsets: Array, advance: int
    ) -> tuple[Array, Array]:
        """Take in windows, [channels, n, sources, ...], that each start `advance` samples after the last.

        Returns the halves now finished, [channels, n, sources, half], as the earlier and as the later of
        their two windows has them. The first half of a recording has no earlier window, and is NaN in that.
        """
        orders, carriers = self._placed(sources, kind_shares, advance)
        placed = (*np.indices(carriers.shape, sparse=True), orders.transpose(2, 0, 1))
        sources, filters = (one[placed].transpose(1, 2, 0, 3) for one in (sources, filters))
        self._filter_sums += np.sum(filters * _power(np.diff(sources, 2))[..., None], axis=1)

        # No window can tell whose its offset is. Changes go to the source that is most like a drift.
        changes = np.diff(offsets, prepend=self._baselines.sum(axis=1, keepdims=True))
        moves = changes[..., None] * (carriers[..., None] == np.arange(sources.shape[2]))
        baselines = self._baselines[:, None] + moves.cumsum(axis=1)
        sources = sources + baselines[..., None]

        half, last = (
            sources.shape[3] // 2,
            np.full_like(sources[:, :1], np.nan) if self._last is None else self._last,
        )
        self._last, self._baselines = sources[:, -1:].copy(), baselines[:, -1]
        earlier = np.concatenate([last[..., half:], sources[:, :-1, :, half:]], axis=1)
        return earlier, sources[..., half - advance : 2 * half - advance]

    def rest(self, samples: int) -> Array:
        """[channels, sources, samples]: the end of the last window."""
        assert self._last is not None
        return self._last[:, 0, :, -samples:]

    def _placed(self, sources: Array, kind_shares: Array, advance: int) -> tuple[Array, Array]:
        """For each window, the source that each place gets, and the place that is most like a drift.

        The order goes by the waveforms in the overlap, and by kind, which decides when they are quiet there.
        """
        powers = _power(_centred(sources))
        totals = powers.sum(axis=2, keepdims=True)
        evidence = kind_shares * np.sqrt(powers / np.where(totals > 0, totals, 1))[..., None]
        last = sources[:, :1] if self._last is None else self._last
        old = _centred(np.concatenate([last[..., advance:], sources[:, :-1, :, advance:]], axis=1))
        scales = (_power(old).sum(axis=2, keepdims=True) + totals) * old.shape[3] / 2
        likeness = old @ sources[..., :-advance].swapaxes(2, 3) / np.where(scales > 0, scales, 1)[..., None]

        channels, windows, count, kinds = evidence.shape
        each, ranks = np.arange(channels)[:, None], np.arange(kinds)
        orders, carriers = np.empty((channels, windows, count), int), np.empty((channels, windows), int)
        order, shares = np.arange(count), self.kind_shares
        for window in range(windows):
            if window == 0 and self._last is None:
                order = np.argsort(evidence[:, 0].argmax(axis=2), kind="stable")
            else:
                alike_in_kind = shares @ evidence[:, window].swapaxes(1, 2)
                order = cheapest_order(-likeness[each, window, order] - _KIND_WEIGHT * alike_in_kind)
            self._kind_evidence = _KIND_MEMORY * self._kind_evidence + evidence[each, window, order] + 1e-6
            shares = self.kind_shares
            orders[:, window], carriers[:, window] = order, (shares @ ranks).argmin(axis=1)
        return orders, carriers


def _centred(values: Array) -> Array:
    return values - values.mean(axis=-1, keepdims=True)


def _power(values: Array) -> Array:
    return np.einsum("...i,...i->...", values, values) / values.shape[-1]

"""Joins the windows of one channel, so that each source keeps its place."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.metrics.separation import cheapest_order
from sigedge.core.simulate.filters import TAPS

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


class Track:
    """The sources of one channel so far. Each window overlaps at least half of the one before."""

    def __init__(self, count: int, window: int, kinds: int) -> None:
        self._half, taps = window // 2, TAPS[1][0]
        self._fade_in = np.sin(np.pi / 2 * (np.arange(self._half) + 0.5) / self._half) ** 2
        self._last: Array | None = None  # [sources, window], with the baselines
        self._baselines = np.zeros((count, 1))
        self._kind_evidence = np.full((count, kinds), 1e-3)
        self._filter_sums = np.zeros((count, taps))
        self._filter_sums[:, taps // 2] = np.finfo(np.float64).tiny

    @property
    def filters(self) -> Array:
        """[sources, taps]: the mean over the windows, each weighted by how much the filter shows in it."""
        return self._filter_sums / self._filter_sums.sum(axis=1, keepdims=True)

    @property
    def kind_shares(self) -> Array:
        return self._kind_evidence / self._kind_evidence.sum(axis=1, keepdims=True)

    def add(self, sources: Array, filters: Array, kind_shares: Array, offset: float, advance: int) -> Array:
        """Take in a window that starts `advance` samples after the last, and return the half now finished."""
        powers = sources.var(axis=1, keepdims=True)
        evidence = kind_shares * np.sqrt(powers / (powers.sum() or 1))
        order = self._order(sources, evidence, advance)
        sources = sources[order]
        self._kind_evidence = _KIND_MEMORY * self._kind_evidence + evidence[order] + 1e-6
        self._filter_sums += filters[order] * np.mean(np.diff(sources, 2) ** 2, axis=1, keepdims=True)

        # No window can tell whose its offset is. Changes go to the source that is most like a drift.
        carrier = np.argmin(self.kind_shares @ np.arange(kind_shares.shape[1]))
        self._baselines[carrier] += offset - self._baselines.sum()
        last, self._last = self._last, sources + self._baselines
        if last is None:
            return self._last[:, : self._half]
        old, new = last[:, self._half :], self._last[:, self._half - advance : 2 * self._half - advance]
        return old + self._fade_in * (new - old)

    def rest(self, samples: int) -> Array:
        """The last `samples` of the last window."""
        assert self._last is not None
        return self._last[:, 2 * self._half - samples :]

    def _order(self, sources: Array, evidence: Array, advance: int) -> Array:
        """By the waveforms in the overlap, and by kind, which decides when they are quiet there."""
        if self._last is None:
            return np.argsort(evidence.argmax(axis=1), kind="stable")
        old, new = self._last[:, advance:], sources[:, :-advance]
        old, new = old - old.mean(axis=1, keepdims=True), new - new.mean(axis=1, keepdims=True)
        scale = (np.sum(old * old) + sources.var(axis=1).sum() * new.shape[1]) / 2
        return cheapest_order(-(old @ new.T) / (scale or 1) - _KIND_WEIGHT * self.kind_shares @ evidence.T)

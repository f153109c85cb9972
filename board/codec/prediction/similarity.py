"""Which scans resemble which. Arrays interleave their channels in ways that an archive is not told."""

import numpy as np

from sigedge.board.codec.primitives.kernel import kernel, unsigned
from sigedge.board.codec.primitives.products import times
from sigedge.core.arrays import Array


def distances(features: Array) -> Array:
    """Squared distances, float32 [n, n], between the rows of [n, features]."""
    centred = np.asarray(features - features.mean(axis=0), np.float32)
    energy = np.einsum("ij,ij->i", centred, centred)
    ones = np.ones_like(energy)
    return times(np.column_stack([centred, energy, ones]), np.vstack([-2 * centred.T, ones, energy]))


def affordable_features(scans: int, samples: int) -> int:
    """How many features a scan may have, for `distances` to cost about 24 products a sample."""
    return min(max(24 * samples // scans, 32), 1024)


def closest_scans(values: Array) -> Array:
    """How far back the closest scan before each lies, leaving out the one just before; 0 for none."""
    scans, samples = values.shape
    backs = np.zeros(scans, np.int32)
    if scans >= 3:
        spread = values[:: 1 + scans // 16].astype(np.float32).std(axis=0)
        # Where scans differ most, but not the transmit pulse alone.
        columns = np.sort(np.argsort(-spread)[: 2 * affordable_features(scans, samples) : 2])
        features = values.take(columns, axis=1).astype(np.float32) / np.sqrt(spread[columns] + 1)
        _find_closest_earlier(distances(features), backs)
    return backs


def chain(apart: Array) -> Array:
    """An order of the scans in which each is followed by the closest of those that are left."""
    order = np.arange(len(apart))
    _sort_into_chain(apart, order)
    return order


def closest_lag(apart: Array) -> int:
    """The spacing, from 2 up, at which scans are most alike. Needs at least eight scans."""
    count = len(apart)
    scans, lags = np.arange(0, count // 2, 1 + count // 128)[:, None], np.arange(2, count // 3 + 1)
    return int(lags[np.sqrt(np.abs(apart[scans, scans + lags])).sum(axis=0).argmin()])


@kernel
def _find_closest_earlier(apart: Array, backs: Array) -> None:
    for scan in range(2, len(apart)):
        least, closest = apart[scan, scan - 2], 2
        for back in range(3, scan + 1):
            if apart[scan, unsigned(scan - back)] < least:
                least, closest = apart[scan, unsigned(scan - back)], back
        backs[scan] = closest


@kernel
def _sort_into_chain(apart: Array, order: Array) -> None:
    for place in range(1, len(order)):
        row, best = apart[order[place - 1]], place
        least = row[order[place]]
        for other in range(place + 1, len(order)):
            distance = row[unsigned(order[unsigned(other)])]
            if distance < least:
                best, least = other, distance
        order[place], order[best] = order[best], order[place]

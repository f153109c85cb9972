"""Which scans resemble which. Arrays interleave their channels in ways that an archive is not told."""

import numpy as np

from sigedge.board.codec.kernel import kernel
from sigedge.board.codec.products import times
from sigedge.core.arrays import Array


def distances(features: Array) -> Array:
    """Squared distances, float32 [n, n], between the rows of [n, features]."""
    centred = np.ascontiguousarray(features - features.mean(axis=0), np.float32)
    products = times(centred, centred.T.copy())
    energy = products.diagonal().copy()
    products *= -2
    products += energy
    products += energy[:, None]
    return products


def affordable_features(scans: int, samples: int) -> int:
    """How many features a scan may have, for `distances` to cost about 48 products a sample."""
    return min(max(48 * samples // scans, 16), 1024)


def closest_scans(values: Array) -> Array:
    """How far back the closest scan before each lies, leaving out the one just before; 0 for none."""
    scans, samples = values.shape
    if scans < 3:
        return np.zeros(scans, np.int32)
    spread = values[:: 1 + scans // 16].astype(np.float32).std(axis=0)
    # Where scans differ most, but not the transmit pulse alone.
    columns = np.sort(np.argsort(-spread)[: 2 * affordable_features(scans, samples) : 2])
    return _closest_earlier(distances(values[:, columns].astype(np.float32) / np.sqrt(spread[columns] + 1)))


@kernel
def _closest_earlier(apart: Array) -> Array:
    backs = np.zeros(len(apart), np.int32)
    for scan in range(len(apart)):
        least = np.inf
        for back in range(2, scan + 1):
            if apart[scan, scan - back] < least:
                least, backs[scan] = apart[scan, scan - back], back
    return backs


@kernel
def chain(apart: Array) -> Array:
    """An order of the scans in which each is followed by the closest of those that are left."""
    order = np.arange(len(apart))
    for place in range(1, len(order)):
        row, best = apart[order[place - 1]], place
        least = row[order[place]]
        for other in range(place + 1, len(order)):
            if row[order[other]] < least:
                best, least = other, row[order[other]]
        order[place], order[best] = order[best], order[place]
    return order


def closest_lag(apart: Array) -> int:
    """The spacing, from 2 up, at which scans are most alike. Needs at least eight scans."""
    count = len(apart)
    scans, lags = np.arange(0, count // 2, 1 + count // 128)[:, None], np.arange(2, count // 3 + 1)
    return int(lags[np.sqrt(np.abs(apart[scans, scans + lags])).sum(axis=0).argmin()])

"""Makes rows fit to filter in float32: no offset, no scale, and stand-ins for unknown samples."""

import numpy as np

from sigedge.core.arrays import Array

_TINY = np.finfo(np.float64).tiny


def centred(raw: Array) -> tuple[Array, Array, Array]:
    """Rows as float32 within ±1, their half-ranges [rows, 1], and the rows that hold NaN."""
    highest, lowest = raw.max(axis=1, keepdims=True), raw.min(axis=1, keepdims=True)
    gapped = np.isnan(highest).nonzero()[0]
    if gapped.size:
        highest[gapped, 0] = np.fmax.reduce(raw[gapped], axis=1)
        lowest[gapped, 0] = np.fmin.reduce(raw[gapped], axis=1)
    span = highest / 2 - lowest / 2
    shifted = raw - (lowest + span)
    shifted *= 1 / np.maximum(span, _TINY)
    return shifted.astype(np.float32), span, gapped


def with_gaps_of(values: Array, other: Array) -> Array:
    """`values`, with NaN wherever `other` has it."""
    return np.where(np.isnan(other), np.nan, values)


def without_gaps(rows: Array) -> Array:
    """[rows, samples] with each NaN replaced as `fill_gaps` does; `rows` itself if it holds none."""
    gapped = np.flatnonzero(np.isnan(rows).any(axis=1))
    rows = rows.copy() if gapped.size else rows
    for row in gapped:
        rows[row] = fill_gaps(rows[row], ~np.isnan(rows[row]))
    return rows


def fill_gaps(row: Array, known: Array) -> Array:
    """[samples] with each gap crossfaded between mirror images of its two sides.

    A mirror continues both the level and the noise. A straight line would read as a stretch without noise.
    """
    places, values = np.flatnonzero(known), row[known]
    if places.size in (0, row.size):
        return np.where(known, row, 0)
    first, last = places[0], places[-1]
    if last - first + 1 == places.size:
        return np.pad(values, (first, row.size - 1 - last), mode="reflect")
    missing = np.flatnonzero(~known)
    rank = missing - np.arange(missing.size)  # known samples before each missing one
    since = missing - places[np.maximum(rank - 1, 0)]
    until = places[np.minimum(rank, places.size - 1)] - missing
    mirrored = np.concatenate([values, values[-2:0:-1]])
    # The nearest samples stand in for a lone missing one; a longer gap mirrors about them.
    lone = since + until == 2
    from_before = mirrored[(rank - 1 - since + lone) % mirrored.size]
    from_after = mirrored[(rank + until - lone) % mirrored.size]
    after_weight = np.where(
        missing < first, 1, np.where(missing > last, 0, since / np.maximum(since + until, 1))
    )
    filled = row.copy()
    filled[missing] = from_before + after_weight * (from_after - from_before)
    return filled

"""How close an estimate is to the truth."""

import numpy as np

from sigedge.core.arrays import Array

_TINY = np.finfo(np.float64).tiny


def snr_db(clean: Array, estimate: Array) -> float:
    """Variance over squared error, in dB, averaged over the rows of [..., samples]. An offset is no signal.

    Gaps in `clean` are left out. NaN in `estimate` alone makes the score NaN.
    """
    known = ~np.isnan(clean)
    error = np.mean((estimate - clean.astype(np.float64)) ** 2, axis=-1, where=known)
    power = np.var(clean, axis=-1, where=known, dtype=np.float64)
    return float(10 * np.mean(np.log10(power + _TINY) - np.log10(error + _TINY)))


def direction_error_deg(clean: Array, estimate: Array) -> float:
    """RMS angle between the field vectors of two [3, samples] recordings."""
    across = np.linalg.norm(np.cross(clean, estimate, axis=0), axis=0)
    angles = np.arctan2(across, np.sum(clean * estimate, axis=0))
    return float(np.degrees(np.sqrt(np.mean(angles**2))))


def axis_gains(clean: Array, estimate: Array) -> Array:
    """Least-squares gain of each row of [axes, samples]. Unequal gains turn the field vector."""
    varying = clean - clean.mean(axis=-1, keepdims=True)
    found = estimate - estimate.mean(axis=-1, keepdims=True)
    return np.sum(varying * found, axis=-1) / np.sum(varying**2, axis=-1)

"""Sets of scans, as calibration, training and benchmarks take them."""

from collections.abc import Sequence

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording

_TOLERANCE_POINTS = 0.25


def require_same_axis(one: Array, other: Array, subjects: str) -> None:
    """Raise unless the axes agree to a quarter of a point. `subjects` names their owners."""
    spacing = np.ptp(one) / max(one.size - 1, 1)
    if one.size != other.size or not np.allclose(one, other, rtol=0, atol=_TOLERANCE_POINTS * spacing):
        spans = " and ".join(f"{axis.size} points from {axis[0]:g} to {axis[-1]:g}" for axis in (one, other))
        raise SigedgeError(
            f"{subjects} have different axes: {spans}. Use one instrument setting, or resample to one axis."
        )


def stacked_scans(recordings: Sequence[Recording]) -> tuple[Array, Array | None]:
    """The rows of all recordings as [scans, points], and their common axis if any has one."""
    axes = [one.axis for one in recordings if one.axis is not None]
    for axis in axes[1:]:
        require_same_axis(axes[0], axis, "The scans")
    lengths = sorted({one.values.shape[1] for one in recordings})
    if len(lengths) > 1:
        raise SigedgeError(
            f"The scans have {lengths[0]} and {lengths[-1]} points. Use one instrument setting."
        )
    return np.vstack([one.values for one in recordings]), axes[0] if axes else None


def mean_of_others(scans: Array) -> Array:
    """For each of [scans, points], a reference that holds none of its own noise."""
    return (scans.sum(axis=0) - scans) / (len(scans) - 1)

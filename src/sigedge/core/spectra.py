"""Checks on spectra that calibration, training and running share."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

_TOLERANCE_POINTS = 0.25


def require_same_axis(one: Array, other: Array, subjects: str) -> None:
    """Raise unless the axes agree to a quarter of a point. `subjects` names their owners."""
    spacing = np.ptp(one) / max(one.size - 1, 1)
    if one.size != other.size or not np.allclose(one, other, rtol=0, atol=_TOLERANCE_POINTS * spacing):
        spans = " and ".join(f"{axis.size} points from {axis[0]:g} to {axis[-1]:g}" for axis in (one, other))
        raise SigedgeError(
            f"{subjects} have different axes: {spans}. Use one instrument setting, or resample to one axis."
        )

"""The ends of a fixed filter, apart from its kernel so that training need not load numba."""

import numpy as np

from sigedge.core.arrays import Array


def line_extension(half_width: int) -> Array:
    """[half_width, half_width + 1]: from a row's first points to those before it, on their best line.

    Zeros would make the ends droop, and a mirror would bend a slope.
    """
    inside, before = (np.vander(np.arange(*span), 2) for span in ((half_width + 1,), (-half_width, 0)))
    return before @ np.linalg.pinv(inside)

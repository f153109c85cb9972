"""Array types, and the check of arrays that users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigedge.core.errors import SigedgeError

Array = NDArray[Any]


def real_array(values: ArrayLike) -> Array:
    """`values` as an array of integers or floats, not copied if it is one. Masked samples become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.astype(np.float64).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise SigedgeError("The rows differ in length. Pad the short ones with NaN.") from error
    if array.dtype.kind not in "iuf":
        raise SigedgeError(
            f"Expected an array of real numbers, got {type(values).__name__} of {array.dtype}. "
            "Pass integers or floats, such as the .values of a Recording."
        )
    return array

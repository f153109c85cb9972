"""Array types, and the check of arrays that users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigedge.core.errors import SigedgeError

Array = NDArray[Any]

MAX_MAGNITUDE = 1e150  # its square is still a float64


def real_array(values: ArrayLike) -> Array:
    """`values` as an array of integers or floats, not copied if it is one. Masked samples become NaN."""
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):  # np.ma is slow to import
        values = np.ma.filled(values.astype(np.float64), np.nan)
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


def as_rows(values: ArrayLike) -> Array:
    """[rows, samples] or [samples] as a 2-D view, still in its own dtype."""
    array = real_array(values)
    if array.ndim not in (1, 2):
        raise SigedgeError(f"Expected [rows, samples] or [samples], got the shape {array.shape}. Reshape it.")
    return array if array.ndim == 2 else array[None]


def overlapping(rows: Array, samples: int, hop_samples: int) -> Array:
    """[rows, windows, samples]: a view of every whole window. It is made far faster than NumPy's own."""
    rows = np.ascontiguousarray(rows)
    shape = (len(rows), (rows.shape[1] - samples) // hop_samples + 1, samples)
    windows = np.ndarray(
        shape, rows.dtype, rows, 0, (rows.strides[0], hop_samples * rows.itemsize, rows.itemsize)
    )
    windows.flags.writeable = False
    return windows


def _has_infinities(rows: Array) -> bool:
    # One quick pass settles the usual case, with neither gaps nor infinities.
    is_usual = float(np.einsum("ij,ij->", rows, rows)) < MAX_MAGNITUDE**2
    return not is_usual and bool((np.abs(rows, dtype=np.float64) > MAX_MAGNITUDE).any())


def without_infinities(rows: Array) -> Array:
    """2-D `rows` with NaN in place of what `require_bounded` would refuse."""
    if rows.dtype.kind != "f" or not _has_infinities(rows):
        return rows
    return np.where(np.abs(rows, dtype=np.float64) > MAX_MAGNITUDE, np.nan, rows)


def require_bounded(rows: Array, first_row: int = 0, first_sample: int = 0) -> None:
    """Refuse infinities, which are neither a measurement nor a marked gap."""
    if _has_infinities(rows):
        row, sample = np.argwhere(np.abs(rows) > MAX_MAGNITUDE)[0]
        raise SigedgeError(
            f"Sample {first_sample + sample} of row {first_row + row} is {rows[row, sample]}, "
            f"and the limit is ±{MAX_MAGNITUDE:g}. Replace such samples with NaN to mark them as gaps."
        )

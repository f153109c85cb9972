"""The options of `denoise` and `stream`, and the checks of what users pass to them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, PositiveInt, ValidationError

from sigedge.core.arrays import Array, real_array
from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError

MAX_MAGNITUDE = 1e150  # its square is still a float64


class Options(Record):
    rate_hz: PositiveFloat | None = None
    mains_hz: PositiveFloat | None = None
    despike: bool = False
    delay_samples: PositiveInt | None = None
    calibration: Any = None  # a calibration, or the path of a saved one


def parse_options(options: dict[str, Any]) -> Options:
    try:
        return Options(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            raise SigedgeError(f"There is no option {name}. Use {', '.join(Options.model_fields)}.") from None
        raise SigedgeError(f"The option {name} is {fault['input']!r}. {fault['msg']}.") from None


def as_rows(values: ArrayLike) -> Array:
    """[rows, samples] or [samples] as a 2-D view, still in its own dtype."""
    array = real_array(values)
    if array.ndim not in (1, 2):
        raise SigedgeError(f"Expected [rows, samples] or [samples], got the shape {array.shape}. Reshape it.")
    return np.atleast_2d(array)


def require_bounded(rows: Array, first_row: int = 0, first_sample: int = 0) -> None:
    """Refuse infinities, which are neither a measurement nor a marked gap."""
    if rows.size and max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None)) > MAX_MAGNITUDE:
        row, sample = np.argwhere(np.abs(rows) > MAX_MAGNITUDE)[0]
        raise SigedgeError(
            f"Sample {first_sample + sample} of row {first_row + row} is {rows[row, sample]}, and the limit is "
            f"±{MAX_MAGNITUDE:g}. Replace such samples with NaN to mark them as gaps."
        )

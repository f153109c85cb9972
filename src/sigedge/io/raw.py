"""Raw binary: values of one type, with the channels interleaved."""

from pathlib import Path

import numpy as np

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.named.variables import Variables, beside_samples
from sigedge.io.options import Options
from sigedge.io.selection import apply_options

_INTERLEAVED = "interleaved"


def load(path: Path, options: Options) -> Variables:
    try:
        dtype = np.dtype(options.dtype)
    except (TypeError, ValueError, SyntaxError):
        dtype = np.dtype(object)
    if dtype.kind not in "iuf":
        raise SigedgeError(
            f"{options.dtype!r} is not a type of number. Give one such as int16, float32 or '>i2'."
        )
    channels, size_bytes = options.channels or 1, path.stat().st_size
    if not size_bytes or size_bytes % (channels * dtype.itemsize):
        raise SigedgeError(
            f"Its {size_bytes:,} bytes are not whole samples of {channels} x {dtype}. "
            "Check --dtype and --raw-channels."
        )
    values = np.memmap(path, dtype, "r")
    if channels == 1:
        return Variables({"signal": values})
    return Variables({"signal": values.reshape(-1, channels).T}, {"signal": {_INTERLEAVED: np.asarray(True)}})


def read(path: Path, options: Options) -> Recording:
    values = load(path, options).arrays["signal"]
    check_limit(values.size, MAX_VALUES, "values")
    return apply_options(Recording(np.array(values, np.float64, order="C", ndmin=2)), options)


def unheld(variables: Variables) -> list[str]:
    return beside_samples(variables, (_INTERLEAVED,))


def save(path: Path, variables: Variables) -> None:
    is_interleaved = _INTERLEAVED in variables.attributes.get(variables.main, {})
    (variables.values.T if is_interleaved else variables.values).tofile(path)

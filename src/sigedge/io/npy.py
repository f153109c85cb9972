"""NumPy's .npy: one array [rows, samples], and nothing about it."""

from pathlib import Path

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.named.spooled import write_npy
from sigedge.io.named.to_recording import recording_of_variables, stored_rows
from sigedge.io.named.variables import Variables, beside_samples, fields_apart
from sigedge.io.options import Options
from sigedge.io.selection import apply_options

_FEW_SAMPLES = 8

unheld = beside_samples


def mapped(path: Path) -> Array:
    with parsing("a .npy file of numbers"):
        return np.load(path, mmap_mode="r", allow_pickle=False)


def checked_rows(values: Array) -> Array:
    rows = stored_rows(values)
    if rows.shape[1] <= _FEW_SAMPLES and len(rows) > 2 * _FEW_SAMPLES:
        raise SigedgeError(
            f"Its array has shape {values.shape}, but a .npy is [rows, samples]. Save its transpose: array.T."
        )
    return rows


def load(path: Path, options: Options) -> Variables:
    values = mapped(path)
    return Variables(fields_apart("" if values.dtype.names else "signal", values))


def read(path: Path, options: Options) -> Recording:
    values = mapped(path)
    if values.dtype.names:
        return recording_of_variables(load(path, options), options)
    check_limit(values.size, MAX_VALUES, "values")
    return apply_options(Recording(np.array(checked_rows(values), np.float64, order="C")), options)


def save(path: Path, variables: Variables) -> None:
    with path.open("wb") as file:
        write_npy(file, variables.values)


def write(path: Path, recording: Recording) -> None:
    save(path, Variables({"signal": recording.values}, main="signal"))

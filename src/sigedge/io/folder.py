"""A folder or glob of spectra, as one recording with a row for each."""

from pathlib import Path

import numpy as np

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Origin, Recording
from sigedge.io.files import read_file
from sigedge.io.formats import files_of
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.options import Options
from sigedge.io.table.table import distinct

_AXIS_TOLERANCE = 0.05  # of a step


def read(path: Path, options: Options) -> Recording:
    files = files_of(path)
    if not files:
        raise SigedgeError("No data file is there. Check the name.")
    first = read_file(files[0], options)
    if len(files) == 1:
        return first
    recordings: list[Recording] = []
    size = 0
    for file in files:
        recordings.append(read_file(file, options) if recordings else first)
        _check_alike(recordings[-1], first, file.name, files[0].name)
        size += recordings[-1].values.size
        check_limit(size, MAX_VALUES, "or more values")
    names = [
        file.stem if len(one.values) == 1 else f"{file.stem} {one.names[row] if one.names else row + 1}"
        for file, one in zip(files, recordings, strict=True)
        for row in range(len(one.values))
    ]
    notes = [
        f"{file.name}: {note}"
        for file, one in zip(files, recordings, strict=True)
        for note in one.source.notes
    ]
    return Recording(
        np.concatenate([one.values for one in recordings]),
        axis=first.axis,
        axis_unit=first.axis_unit,
        axis_name=first.axis_name,
        names=tuple(distinct(names)),
        units=tuple(unit for one in recordings for unit in one.units or [""] * len(one.values)),
        kind=first.kind,
        source=Origin(
            f"{len(files)} files of {first.source.format}", header=first.source.header, notes=tuple(notes[:5])
        ),
    )


def _check_alike(recording: Recording, first: Recording, name: str, first_name: str) -> None:
    remedy = "Give the files as separate inputs."
    if recording.kind == "time":
        raise SigedgeError(f"{name} is a time series, and only spectra are read together. {remedy}")
    is_alike = recording.values.shape[1] == first.values.shape[1] and recording.axis_unit == first.axis_unit
    if is_alike and recording.axis is not None and first.axis is not None:
        step = np.ptp(first.axis) / len(first.axis)
        is_alike = bool(np.abs(recording.axis - first.axis).max() <= _AXIS_TOLERANCE * step)
    if not is_alike or (recording.axis is None) != (first.axis is None):
        raise SigedgeError(f"{name} and {first_name} have different axes. {remedy}")

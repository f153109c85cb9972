"""Reading and writing recordings, whatever their format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from sigedge.core.arrays import real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.core.storage import PathLike, whole_file
from sigedge.io.dated_names import dated_by_names
from sigedge.io.formats import format_to_read, format_to_write
from sigedge.io.named.layout import variables_of
from sigedge.io.named.to_recording import find_samples, recording_of_variables, stored_rows
from sigedge.io.named.variables import Variables
from sigedge.io.options import Options
from sigedge.io.protocols import ArrayLoader, ArraySaver, RecordingChecker, RecordingReader, RecordingWriter


class _NamedError(SigedgeError):
    """Its message starts with the name of its file."""


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Puts the file's name before the message of an error."""
    try:
        yield
    except _NamedError:
        raise
    except SigedgeError as error:
        raise _NamedError(f"{path}: {error}") from error
    except OSError as error:
        raise _NamedError(
            f"Cannot read {path}: {error.strerror or error}. Check its name and rights."
        ) from error
    except MemoryError as error:
        raise _NamedError(f"{path} does not fit in the free memory. Split it into smaller parts.") from error


def read_file(path: Path, options: Options) -> Recording:
    """The recording in a file, or in a folder or glob of spectra."""
    with naming(path):
        entry = format_to_read(path, options)
        if isinstance(module := entry.module, RecordingReader):
            recording = module.read(path, options)
        else:
            assert isinstance(module, ArrayLoader)
            recording = recording_of_variables(module.load(path, options), options)
    recording = dated_by_names(recording)
    return replace(recording, source=replace(recording.source, format=recording.source.format or entry.name))


def check_output(path: PathLike, recording: Recording | None = None, *, variables: bool = False) -> None:
    """Raise, before any work, if the suffix names no format or one that cannot hold such a recording."""
    module = format_to_write(path, variables).module
    if recording is not None and isinstance(module, RecordingChecker):
        with naming(path):
            module.check(recording)


def write(path: PathLike, recording: Recording) -> None:
    """Write in the format that the suffix names, whole or not at all."""
    recording = consistent(recording)
    check_output(path, recording)
    module = format_to_write(path).module
    with whole_file(path) as scratch:
        if isinstance(module, RecordingWriter):
            module.write(scratch, recording)
        else:
            assert isinstance(module, ArraySaver)
            module.save(scratch, variables_of(recording))


def load_file(path: Path, options: Options) -> Variables:
    """All arrays of a file in their stored type and rank; of a table, those of its recording."""
    with naming(path):
        module = format_to_read(path, options).module
        if not isinstance(module, ArrayLoader) or options.columns is not None:
            return variables_of(read_file(path, options))
        variables = module.load(path, options)
        names = find_samples(variables, options.variable)
        if len(names) > 1:
            merged = variables_of(recording_of_variables(variables, options))
            return replace(merged, attributes=variables.attributes, unkept=variables.unkept)
    variables = replace(variables, main=names[0])
    if options.rate_hz in (None, variables.rate_hz):
        return variables
    own = variables.attributes.get(names[0], {}) | {"rate_hz": np.asarray(options.rate_hz)}
    return replace(variables, attributes=variables.attributes | {names[0]: own})


def write_variables(path: PathLike, variables: Variables, drop: bool = False) -> None:
    """Write arrays as they are. Unless `drop`, refuse a format that has no room for some of them."""
    entry = format_to_write(path, variables=True)

    def require_room(lost: list[str]) -> None:
        if lost and not drop:
            raise SigedgeError(
                f"{entry.name} has no room for {', '.join(lost[:10])}. Write .npz or .h5 to keep everything."
            )

    if isinstance(module := entry.module, ArraySaver):
        with naming(path):
            require_room(module.unheld(variables))
        with whole_file(path) as scratch:
            module.save(scratch, variables)
        return
    with naming(path):
        recording = recording_of_variables(variables, Options(variable=variables.main))
        require_room([f"the variable {name!r}" for name in recording.source.variables])
    write(path, recording)


def consistent(recording: Recording, keeps_type: bool = False) -> Recording:
    """A user's recording, checked, with [rows, samples] of float64 unless it `keeps_type`."""
    if not isinstance(recording, Recording):
        raise SigedgeError(
            f"Expected a Recording, got {type(recording).__name__}. Pass sigedge.Recording(values)."
        )
    values = real_array(recording.values)
    if recording.kind != "table" or values.ndim != 2:  # a table may have no rows, as when nothing was found
        values = stored_rows(values, "The recording")
    values = values if keeps_type else values.astype(np.float64, copy=False)
    axis = None if recording.axis is None else real_array(recording.axis).astype(np.float64)
    rows, samples = values.shape
    counts = [("names", len(recording.names) or rows, rows), ("units", len(recording.units) or rows, rows)]
    counts += [("axis values", samples if axis is None else axis.size, samples)]
    counts += [(f"values of {column.name!r}", len(column.values), samples) for column in recording.extras]
    elapsed_s = None if recording.elapsed_s is None else real_array(recording.elapsed_s).astype(np.float64)
    counts += (
        [] if elapsed_s is None else [("elapsed_s", elapsed_s.size, values.shape[recording.has_channels])]
    )
    for what, count, wanted in counts:
        if count != wanted:
            raise SigedgeError(
                f"The recording has shape {values.shape} but {count} {what}. "
                "Make a new Recording for a new shape."
            )
    Options(rate_hz=recording.rate_hz)
    return replace(recording, values=values, axis=axis, elapsed_s=elapsed_s)

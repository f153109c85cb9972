"""Plain CSV: one line of headings, then the rows."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording, all_columns, texts
from sigedge.io.dated_names import with_dated_names
from sigedge.io.limits import MAX_COLUMNS
from sigedge.io.table import labels
from sigedge.io.table.stamps import frame_times, is_datable
from sigedge.io.text.headings import FORMULA_MARKS
from sigedge.io.text.numbers import spelled

_CELLS_AT_ONCE = 200_000
_LEAST_ROWS_AT_ONCE = 100
_MAX_STAMPED_HZ = 1e6
_UNITS_NS = (("s", 10**9), ("ms", 10**6))
_AXIS_NAMES = {"nm": "wavelength", "um": "wavelength", "cm-1": "wavenumber"}


def check(recording: Recording) -> None:
    if len(recording.values) + len(recording.extras) >= MAX_COLUMNS:
        raise SigedgeError(f"A table holds at most {MAX_COLUMNS:,} columns. Write .npz or .h5 instead.")


def write(path: Path, recording: Recording) -> None:
    write_rows(path, [with_dated_names(recording)])


def write_rows(path: Path, parts: Iterable[Recording]) -> None:
    """Write recordings that have the same columns, one below the other."""
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, recording in enumerate(parts):
            columns, rows = _columns(recording), written_rows(recording)
            if not number:
                headings = (_text_cell(_heading(one, recording), delimiter) for one in columns)
                file.write(delimiter.join(headings) + "\n")
            # Rows of nothing but empty cells would be taken for padding.
            gap = "" if len(columns) > len(recording.values) else "NaN"
            step = max(_LEAST_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(columns))
            for start in range(0, len(rows), step):
                part = slice(start, start + step)
                cells = [_cells(one.values[part][rows[part]], gap, delimiter) for one in columns]
                file.write("\n".join([*map(delimiter.join, zip(*cells, strict=True)), ""]))


def written_rows(recording: Recording) -> Array:
    """bool [samples]. Rows that the input lacked are left out again, so that the files match by line."""
    rows = np.ones(recording.values.shape[1], bool)
    if (inserted := recording.source.inserted) is not None:
        rows[inserted] = ~np.isnan(recording.values[:, inserted]).all(axis=0)
    return rows


def _columns(recording: Recording) -> list[Column]:
    if recording.axis is not None:
        return _with_axis(recording, recording.axis)
    columns = all_columns(recording)
    has_times = recording.rate_hz or (recording.elapsed_s is not None and recording.has_channels)
    if not has_times or any(one.name in recording.source.time_columns for one in columns):
        return columns
    # The rows of a table of scans are their samples.
    return [_time_column(recording.as_kind("time")), *columns]


def _with_axis(recording: Recording, values: Array) -> list[Column]:
    """The axis stands where it stood, under a heading that says what it is."""
    name, unit, order = recording.axis_name, recording.axis_unit, recording.source.order
    if not (name and labels.axis_quantity(name, unit)):
        name = _AXIS_NAMES.get(unit, "spectral axis")
    columns = all_columns(recording)
    before = set(order[: order.index(recording.axis_name)] if recording.axis_name in order else ())
    columns.insert(sum(column.name in before for column in columns), Column(name, values, unit))
    return columns


def _time_column(recording: Recording) -> Column:
    rate_hz, start = recording.rate_hz or 1, recording.start
    if start is None or rate_hz > _MAX_STAMPED_HZ or not is_datable(recording):
        return Column("time", np.asarray(replace(recording, start=None).times_s), "s")
    times = frame_times(recording)
    if recording.elapsed_s is None:
        # A step counts too, so that the last piece of a long recording is spelled like the others.
        steps = np.append(times.view(np.int64), round(1e9 / rate_hz) if rate_hz > 1 else 0)
        unit = next((unit for unit, size_ns in _UNITS_NS if not (steps % size_ns).any()), "us")
        unit = "ns" if (times.view(np.int64) % 1000).any() else unit
    else:
        unit = "ns" if rate_hz > 100_000 else "us"
    stamps = times.astype(f"datetime64[{unit}]")
    return Column("time", np.datetime_as_string(stamps, timezone="UTC" if start.tzinfo else "naive"))


def _heading(column: Column, recording: Recording) -> str:
    given = recording.source.headings.get(column.name, "")
    is_current = given and labels.split_unit(given) == (column.name, column.unit)
    return given if is_current else labels.join_unit(column.name, column.unit)


def _text_cell(text: str, delimiter: str) -> str:
    """On one line, and such that a spreadsheet shows it rather than runs it."""
    text = " ".join(text.splitlines()).strip()
    text = f"'{text}" if text.startswith(FORMULA_MARKS) and len(text) > 1 else text
    return '"{}"'.format(text.replace('"', '""')) if '"' in text or delimiter in text else text


def _cells(values: Array, gap: str, delimiter: str) -> list[str]:
    if values.dtype.kind in "iuf":
        return spelled(values, gap)
    given = texts(values)
    # Stamps are all different, and need no care.
    joined = "|" + "|".join(given)
    if re.fullmatch(r"[-+0-9TZ:./ |]*", joined) and not re.search(r"\|[-+ ]", joined):
        return given
    safe = {text: _text_cell(text, delimiter) for text in set(given)}
    return [safe[text] for text in given]

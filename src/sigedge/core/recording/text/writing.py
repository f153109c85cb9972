"""Plain CSV: one line of headings, then the rows."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording.limits import MAX_COLUMNS
from sigedge.core.recording.recording import Column, Recording, all_columns
from sigedge.core.recording.table import labels
from sigedge.core.recording.table.stamps import sample_times
from sigedge.core.recording.text.headings import FORMULA_MARKS

_CELLS_AT_ONCE = 200_000
_AXIS_NAMES = {"nm": "wavelength", "um": "wavelength", "cm-1": "wavenumber"}


def check(recording: Recording) -> None:
    if len(recording.values) + len(recording.extras) >= MAX_COLUMNS:
        raise SigedgeError(f"A table holds at most {MAX_COLUMNS:,} columns. Write .npz or .h5 instead.")


def write(path: Path, recording: Recording) -> None:
    columns = _columns(recording)
    samples = recording.values.shape[1]
    rows = np.ones(samples, bool)
    if (inserted := recording.source.inserted) is not None:
        # Rows that the input lacked are left out again, so that the two files match line for line.
        rows[inserted] = ~np.isnan(recording.values[:, inserted]).all(axis=0)
    # Rows of nothing but empty cells would be taken for padding.
    gap = "" if len(columns) > len(recording.values) else "NaN"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
        )
        writer.writerow(_guarded(_heading(column, recording)) for column in columns)
        step = max(1, _CELLS_AT_ONCE // len(columns))
        for start in range(0, samples, step):
            part = slice(start, start + step)
            writer.writerows(
                zip(*(_cells(one.values[part][rows[part]], gap) for one in columns), strict=True)
            )


def _columns(recording: Recording) -> list[Column]:
    if recording.axis is not None:
        name, unit = recording.axis_name, recording.axis_unit
        axis = Column(name, recording.axis, unit)
        columns = all_columns(replace(recording, extras=(*recording.extras, axis)))
        if name not in recording.source.order:
            columns = [axis, *(column for column in columns if column is not axis)]
        if labels.axis_quantity(name, unit) and name:
            return columns
        renamed = replace(
            axis, name=name if name and labels.axis_unit(unit) else _AXIS_NAMES.get(unit, "spectral axis")
        )
        return [renamed if column is axis else column for column in columns]
    columns = all_columns(recording)
    timing = [column for column in columns if column.name in recording.source.time_columns]
    if timing or recording.rate_hz is None:
        return columns
    samples = recording.values.shape[1]
    if recording.start is None or recording.rate_hz > 1e6:
        return [Column("time", np.arange(samples) / recording.rate_hz, "s"), *columns]
    times = sample_times(recording.start, recording.rate_hz, samples)
    unit = next(
        unit for unit in ("s", "ms", "us", "ns") if np.all(times.astype(f"datetime64[{unit}]") == times)
    )
    stamps = np.datetime_as_string(times, unit, "UTC" if recording.start.tzinfo else "naive")
    return [Column("time", stamps), *columns]


def _heading(column: Column, recording: Recording) -> str:
    spelled = recording.source.headings.get(column.name, "")
    is_current = spelled and labels.split_unit(spelled) == (column.name, column.unit)
    return spelled if is_current else labels.join_unit(column.name, column.unit)


def _guarded(text: str) -> str:
    """On one line, and such that a spreadsheet shows it rather than runs it."""
    text = " ".join(text.splitlines()).strip()
    return f"'{text}" if text.startswith(FORMULA_MARKS) and len(text) > 1 else text


def _cells(values: Array, gap: str) -> list[Any]:
    if values.dtype.kind in "iub":
        return values.tolist()
    if values.dtype.kind != "f":
        return [_guarded(str(text)) for text in values]
    holes = np.isnan(values)
    filled = np.where(holes, 0, values)
    is_whole = np.all(np.abs(filled) < 1e15) and np.all(filled % 1 == 0)
    cells = (filled.astype(np.int64) if is_whole else filled).tolist()
    for at in np.flatnonzero(holes):
        cells[at] = gap
    return cells

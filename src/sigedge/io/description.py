"""A recording in words."""

from datetime import timedelta

import numpy as np

from sigedge.core.recording import Recording
from sigedge.io.table.stamps import is_datable

_ROWS_LISTED = 16
_KINDS = {"time": "time series", None: "not stated (set it with --kind or --rate)"}


def describe(recording: Recording) -> list[tuple[str, str]]:
    """How a file was understood, as (label, value) rows."""
    rows, samples = recording.values.shape
    timing = recording.source.time_columns
    lines = [
        ("format", recording.source.format),
        ("kind", _KINDS.get(recording.kind) or str(recording.kind)),
        ("size", f"{rows:,} x {samples:,} (rows x samples)"),
        ("rate", _rate(recording)),
        ("start", recording.start.isoformat(sep=" ") if recording.start else ""),
        ("end", _end(recording)),
        ("time from", ", ".join(timing)),
        ("axis", _axis(recording)),
        *((f"row {row + 1}", _row(recording, row)) for row in range(min(rows, _ROWS_LISTED))),
        ("more rows", f"{rows - _ROWS_LISTED:,}" if rows > _ROWS_LISTED else ""),
        ("not processed", ", ".join(one.name for one in recording.extras if one.name not in timing)),
        ("made by", recording.made_by),
        *(("note", note) for note in recording.source.notes),
    ]
    return [(label, "".join(c if c.isprintable() else " " for c in value)) for label, value in lines if value]


def _rate(recording: Recording) -> str:
    if recording.rate_hz is None:
        return "not stated (set it with --rate)" if recording.kind == "time" else ""
    return f"{recording.rate_hz:.9g} Hz, for {recording.values.shape[1] / recording.rate_hz:.6g} s"


def _end(recording: Recording) -> str:
    """Where the start and the rate do not tell it."""
    if recording.elapsed_s is None or not is_datable(recording) or not recording.start:
        return ""
    return (recording.start + timedelta(seconds=float(recording.elapsed_s[-1]))).isoformat(sep=" ")


def _axis(recording: Recording) -> str:
    if recording.axis is None:
        return ""
    span = f"{recording.axis[0]:.8g} to {recording.axis[-1]:.8g} {recording.axis_unit}".rstrip()
    return f"{recording.axis_name}: {span}" if recording.axis_name else span


def _row(recording: Recording, row: int) -> str:
    values = recording.values[row]
    gaps = np.count_nonzero(np.isnan(values))
    summary = "no values"
    if gaps < values.size:
        unit = recording.units[row] if recording.units else ""
        summary = f"{np.nanmin(values):.8g} to {np.nanmax(values):.8g} {unit}".rstrip()
        summary += f", {gaps:,} missing" if gaps else ""
    return f"{recording.names[row]}: {summary}" if recording.names else summary

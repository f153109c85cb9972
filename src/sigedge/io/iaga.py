"""IAGA-2002, the exchange format of magnetic observatories: four components in lines of 70 characters."""

import re
from dataclasses import replace
from datetime import timezone
from pathlib import Path

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording, all_columns
from sigedge.io.options import Options
from sigedge.io.table import labels
from sigedge.io.table.stamps import frame_times, is_datable
from sigedge.io.table.table import is_numeric
from sigedge.io.table.to_recording import recording_of_table
from sigedge.io.text.decoding import open_text
from sigedge.io.text.to_table import table_of_text
from sigedge.io.text.writing import written_rows

_MISSING, _NOT_RECORDED = 99999.0, 88888.0
_COMPONENTS = 4
_FIELDS = (
    *("Origin of Data", "Station Name", "IAGA CODE", "Geodetic Latitude", "Geodetic Longitude", "Elevation"),
    *("Reported", "Sensor Orientation", "Digital Sampling", "Data Interval Type", "Data Type"),
)
_COMMENTS, _UNRECORDED = "Comments", "Not recorded"
_MADE_BY = "Processed by sigedge with the model "
# Two decimals are too few for any larger unit. Angles are in minutes of arc.
_FACTORS = {
    "": 1,
    "nt": 1,
    "arcmin": 1,
    "pt": 1e-3,
    "ut": 1e3,
    "μt": 1e3,
    "mt": 1e6,
    "t": 1e9,
    "mg": 100,
    "gauss": 1e5,
}
_ROWS_AT_ONCE = 50_000


def read(path: Path, options: Options) -> Recording:
    with open_text(path, options.encoding) as file:
        table = table_of_text(file, replace(options, decimal="."))
    lines = [line.rstrip("| ").strip() for line in table.preamble.splitlines()]
    comments = [line[1:].removeprefix(" ") for line in lines if line.startswith("#")]
    pairs = (re.split(r"\s{2,}", line, maxsplit=1) for line in lines if not line.startswith("#"))
    spelled = {field.casefold(): field for field in _FIELDS}
    table.header = {spelled.get(pair[0].casefold(), pair[0]): pair[1] for pair in pairs if len(pair) == 2}
    table.header[_COMMENTS] = "\n".join(line for line in comments if not line.startswith(_MADE_BY))
    table.headings, unrecorded = [], []
    for at, column in enumerate(table.columns):
        if is_numeric(column) and not labels.names_day_or_place(column.name):
            if np.all(np.floor(column.values) == _NOT_RECORDED):
                unrecorded.append(column.name)
            values = np.where(
                np.isin(np.floor(column.values), (_MISSING, _NOT_RECORDED)), np.nan, column.values
            )
            is_angle = len(column.name) in (1, 4) and column.name[-1] in "DI"
            table.columns[at] = Column(column.name, values, "arcmin" if is_angle else "nT")
    table.header[_UNRECORDED] = " ".join(unrecorded)
    recording = recording_of_table(table, options)
    return replace(
        recording,
        start=recording.start and recording.start.replace(tzinfo=timezone.utc),
        made_by=next((line.removeprefix(_MADE_BY) for line in comments if line.startswith(_MADE_BY)), ""),
    )


def check(recording: Recording) -> None:
    _components(recording)


def write(path: Path, recording: Recording) -> None:
    components, header = _components(recording), recording.source.header
    code = header.get("IAGA CODE", "")
    names = [_short(column.name) for column in components]
    fields = {"Format": "IAGA-2002"} | dict.fromkeys(_FIELDS, "")
    fields["Reported"] = "".join(name.removeprefix(code) for name in names) if code else ""
    if "IAGA" in header.get("Format", "").upper():
        fields |= {key: value for key, value in header.items() if key not in (_COMMENTS, _UNRECORDED)}
    comments = header.get(_COMMENTS, "").splitlines() if code else []
    comments += [_MADE_BY + " ".join(recording.made_by.split())] if recording.made_by else []
    lines = [f" {key:<23}{value}" for key, value in fields.items()] + [f" # {line}" for line in comments]
    lines.append("DATE       TIME         DOY     " + "".join(f"{name:<10}" for name in names))

    samples = recording.values.shape[1]
    times = (frame_times(recording) + np.timedelta64(500, "us")).astype("M8[ms]")
    unrecorded = [*header.get(_UNRECORDED, "").split(), "NUL"]
    fills = [_NOT_RECORDED if column.name.split(" ")[0] in unrecorded else _MISSING for column in components]
    # The format has a row for every sample. But those that stand for a longer pause have no true times.
    rows = np.ones(samples, bool) if recording.elapsed_s is None else written_rows(recording)
    with path.open("w", encoding="ascii", errors="replace", newline="") as file:
        file.writelines(f"{line:<69.69}|\n" for line in lines)
        for start in range(0, samples, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            values = np.stack([column.values[part][rows[part]] for column in components], axis=1)
            file.write(_rows(times[part][rows[part]], np.where(np.isnan(values), fills, values)))


def _rows(times: Array, values: Array) -> str:
    days = (times.astype("M8[D]") - times.astype("M8[Y]")).astype(int) + 1
    rows = zip(np.datetime_as_string(times).tolist(), days.tolist(), *values.T.tolist(), strict=True)
    return "".join(map("%s %03d   %10.2f%10.2f%10.2f%10.2f\n".__mod__, rows)).replace("T", " ")


def _short(name: str) -> str:
    """At most seven characters without a space, keeping the end, where names such as 'field x' differ."""
    return re.sub(r"\W", "", name)[-7:] or "NUL"


def _components(recording: Recording) -> list[Column]:
    """Four columns, in nT or minutes of arc."""
    instead = "Write .csv, .npz or .h5 instead."
    if recording.start is None or recording.rate_hz is None:
        raise SigedgeError(
            f"IAGA-2002 needs the date and time of each sample, which the input lacks. {instead}"
        )
    if not is_datable(recording):
        raise SigedgeError(f"Only dates from 1679 to 2260 are written as IAGA-2002. {instead}")
    if recording.rate_hz > 1000 or (recording.rate_hz > 100 and 1000 % recording.rate_hz):
        raise SigedgeError(
            f"IAGA-2002 counts whole milliseconds, too coarse for {recording.rate_hz:g} Hz. {instead}"
        )
    columns = [
        one for one in all_columns(recording) if one not in recording.extras or one.unit in ("nT", "arcmin")
    ]
    if len(columns) > _COMPONENTS:
        raise SigedgeError(f"IAGA-2002 holds {_COMPONENTS} components, not {len(columns)}. {instead}")
    scaled = []
    for column in columns:
        if column.unit.casefold() not in _FACTORS:
            raise SigedgeError(
                f"IAGA-2002 holds fields in nT, and {column.name!r} is in {column.unit}. {instead}"
            )
        values = column.values * _FACTORS[column.unit.casefold()]
        if np.any(np.abs(values) >= _NOT_RECORDED):
            raise SigedgeError(
                f"{column.name!r} reaches {_NOT_RECORDED:.0f} nT, IAGA-2002's mark of a gap. {instead}"
            )
        if not column.unit and 0 < np.nanmax(np.abs(values), initial=0) < 100:
            raise SigedgeError(
                f"{column.name!r} states no unit, and is too small for IAGA-2002's two decimals. {instead}"
            )
        scaled.append(Column(column.name, values))
    return scaled + [Column("NUL", np.full(recording.values.shape[1], np.nan))] * (_COMPONENTS - len(scaled))

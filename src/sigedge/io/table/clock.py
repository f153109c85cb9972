"""Finding the columns that tell the time, and reading them."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, texts
from sigedge.io.options import Options
from sigedge.io.table import labels
from sigedge.io.table.stamps import STAMP, parse_stamps, start_of
from sigedge.io.table.table import Table, has_value, is_numeric

_PART_NAMES = (
    ("year", "yyyy", "yr", "yy"),
    ("month", "mo", "mon", "mm"),
    ("day", "dd", "dy"),
    ("hour", "hh", "hr", "h"),
    ("minute", "min", "mi", "mn", "mm"),
    ("second", "sec", "ss", "s"),
)
_PART_RANGES = ((1900, 2200), (1, 12), (1, 31), (0, 24), (0, 59), (0, 61))
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?")
_PACKED_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIX_RANGE_S = (6e8, 4e9)  # 1989 to 2096
_UNIX_DAY_IN_SPREADSHEETS = 25_569
_ROWS_PROBED = 1000


@dataclass(frozen=True)
class Clock:
    times: Array  # [rows]
    unit: str  # a key of SECONDS_PER_UNIT, or nothing if the file does not tell
    start: datetime | None = None


def time_columns(table: Table, options: Options) -> list[int]:
    """The columns that together give each row's time; none if no heading or value says so."""
    if parts := _calendar_parts(table.columns):
        return parts
    stamps = _stamp_columns(table.columns, options)
    numbers = [position for position, column in enumerate(table.columns) if _counts_time(column)]
    numbers.sort(key=lambda position: not _stated_unit(table.columns[position]))
    # Of several clocks the finest is best, and a date alone is none beside a number of seconds.
    if stamps and not (
        numbers and _repeats(table.columns[stamps[-1]]) and not _repeats(table.columns[numbers[0]])
    ):
        return stamps
    unix = [position for position in numbers if unix_unit(_probe(table.columns[position]))]
    return sorted(unix + numbers, key=lambda position: _repeats(table.columns[position]))[:1]


def read_clock(table: Table, positions: list[int], options: Options) -> Clock:
    """The times of a table whose every row has one."""
    columns = [table.columns[position] for position in positions]
    if not is_numeric(columns[0]):
        stamps, *times_of_day = (_as_bytes(column.values) for column in columns)
        if times_of_day:
            stamps = np.char.add(np.char.add(stamps, b" "), times_of_day[0])
        instants = parse_stamps(stamps, options.time_format, table)
        return Clock(instants.seconds, "s", instants.start)
    if len(columns) == 1 and (form := _packed_date_format(columns[0], options.time_format)):
        instants = parse_stamps(columns[0].values.astype(np.int64).astype("S"), form, table)
        return Clock(instants.seconds, "s", instants.start)
    if len(columns) > 1:
        for column, (low, high) in zip(columns, _PART_RANGES, strict=False):
            if (wrong := (column.values < low) | (column.values > high)).any():
                raise SigedgeError(
                    f"The date at {table.place(int(wrong.argmax()))} does not exist. Correct it."
                )
        year, month, day, *clock = (column.values for column in columns)
        months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
        seconds = months.astype("datetime64[s]").astype(np.int64) + 86400 * (day - 1)
        seconds = seconds + sum(part * size for part, size in zip(clock, (3600, 60, 1), strict=False))
        return Clock(seconds - seconds[0], "s", start_of(round(seconds[0] * 1e6) * 1000, is_utc=False))
    return _numeric_clock(columns[0], table)


def head_as_time(table: Table, positions: list[int], unit: str) -> None:
    """Gives time columns the headings that they lack, so that a result is understood without guessing."""
    for at, names in zip(positions, _PART_NAMES, strict=False):
        column = table.columns[at]
        if is_numeric(column) and len(positions) > 1:
            table.columns[at] = replace(column, name=column.name or names[0])
        elif is_numeric(column) and not labels.may_name_time(column.name, column.unit):
            table.columns[at] = Column(column.name if unit and column.name else "time", column.values, unit)


def unix_unit(values: Array) -> str:
    """The unit in which `values` are a likely Unix time, or nothing."""
    for unit in ("s", "ms", "us", "ns"):
        scale = labels.SECONDS_PER_UNIT[unit]
        if len(values) > 1 and _UNIX_RANGE_S[0] < values[0] * scale < _UNIX_RANGE_S[1]:
            step_s = np.median(np.diff(values[:_ROWS_PROBED])) * scale
            return unit if step_s <= 900 or step_s % 1800 == 0 else ""
    return ""


def rises(values: Array) -> bool:
    """True if nearly all steps go up or nowhere."""
    steps = np.diff(values)
    return bool(steps.size and np.mean(steps < 0) <= 0.03 and values.max() > values.min())


def _as_bytes(values: Array) -> Array:
    stamps = values if values.dtype.kind == "S" else np.char.encode(values.astype(str), "utf-8")
    return stamps if stamps[0] == stamps[0].strip() else np.char.strip(stamps)


def _packed_date_format(column: Column, given: str | None) -> str:
    """The form of whole numbers that spell dates, such as 20240325095940, or nothing."""
    values = column.values
    if _stated_unit(column) or np.any(values[:_ROWS_PROBED] % 1):
        return ""
    ends = [_PACKED_DATE.fullmatch(f"{value:.0f}") for value in values[[0, len(values) // 2, -1]]]
    digits = {len(end[0]) if end else 0 for end in ends}
    return given or (_PACKED_FORMATS.get(digits.pop(), "") if len(digits) == 1 else "")


def _numeric_clock(column: Column, table: Table) -> Clock:
    values, unit, unix = column.values, _stated_unit(column), unix_unit(column.values)
    times = values if values.dtype == np.float64 else (values - values[0]).astype(np.float64)
    if unix and unit in ("", unix):
        microseconds = round(float(values[0]) * labels.SECONDS_PER_UNIT[unix] * 1e6)
        return Clock(times, unix, start_of(microseconds * 1000, is_utc=True))
    if not unit and _is_packed_time_of_day(values):
        seconds = values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100
        return Clock(seconds - seconds[0], "s")
    if unit or len(values) < 2 or _states_unknown_unit(column):
        return Clock(times, unit)
    probe = times[:_ROWS_PROBED]
    step = float(np.median(np.diff(probe)))
    if "mjd" in labels.words(column.name):
        return Clock(times, "d")
    if _is_spreadsheet_date(column, step):
        milliseconds = round((values[0] - _UNIX_DAY_IN_SPREADSHEETS) * 86400e3)
        return Clock(times, "d", start_of(milliseconds * 10**6, is_utc=False))
    # Whole numbers are as often milliseconds or a processor's ticks as seconds.
    if np.all(np.diff(probe) % 1 == 0) and step > 1 and step not in (60, 300, 600, 3600):
        unit = "ns" if step >= 1e6 else ""
    else:
        unit = "s"
    if unit:
        table.notes.append(
            f"The times state no unit, and were taken as {unit}. If that is wrong, give --rate."
        )
    return Clock(times, unit)


def _is_packed_time_of_day(values: Array) -> bool:
    """True of hhmmss, in which 101600 follows 101559."""
    if not 100 < values[0] < values[-1] < 240_000 or values[0] // 100 == values[-1] // 100:
        return False
    return bool(np.all(values % 100 < 60) and np.all(values % 10_000 < 6000) and np.diff(values).min() < 40)


def _is_spreadsheet_date(column: Column, step: float) -> bool:
    """Days since 1900, rather than the seconds of a day: their step is round only once it is in seconds."""
    if not (30_000 < column.values[0] < 70_000 and step > 0):
        return False
    misfit_days, misfit_s = (abs(float(f"{one:.2g}") / one - 1) for one in (step, step * 86400))
    return "date" in labels.words(column.name).split() or (step < 0.05 and misfit_s < misfit_days / 10 - 1e-6)


def _states_unknown_unit(column: Column) -> bool:
    """True of '1/10 s' and 'ticks', and not of 'UTC' or 'since the start'."""
    is_one_word = column.unit.isalpha() and not re.match(
        "utc|gmt|rel|local|elapsed|unix|epoch", column.unit, re.I
    )
    return bool(is_one_word or re.match(r"\W*x?\W*\d", column.unit)) and not labels.time_unit(column.unit)


def _stated_unit(column: Column) -> str:
    if any(map(str.isdigit, column.unit)) and _states_unknown_unit(column):
        return ""
    spellings = [column.unit, *labels.words(column.unit).split(), *labels.words(column.name).split()]
    return next(filter(None, map(labels.time_unit, spellings)), "")


def _probe(column: Column) -> Array:
    head = replace(column, values=column.values[:_ROWS_PROBED])
    return head.values[has_value(head)]


def _repeats(column: Column) -> bool:
    head = _probe(column)
    return len(head) < 2 or bool(np.mean(head[1:] == head[:-1]) > 0.2)


def _counts_time(column: Column) -> bool:
    if not is_numeric(column) or not labels.may_name_time(column.name, column.unit):
        return False
    head = _probe(column)
    if labels.names_time(column.name) and head.size:
        return True
    return rises(head) or (head.size > 2 and bool(np.mean(np.diff(head) > 0) > 0.8))


def _stamp_columns(columns: list[Column], options: Options) -> list[int]:
    """One column of stamps, or one of dates and one of times of day."""
    found: dict[str, int] = {}
    for position, column in enumerate(columns):
        head = _probe(column)
        if is_numeric(column) or not head.size:
            continue
        first = texts(head[:1])[0].strip()
        if match := STAMP.fullmatch(first):
            found.setdefault(
                "time" if match["alone"] else "date" if match["date"] == first else "both", position
            )
        elif labels.names_time(column.name) and any(map(str.isdigit, first)):
            found.setdefault("unknown", position)
    if "both" in found:
        return [found["both"]]
    known = [found[part] for part in ("date", "time") if part in found]
    if known or "unknown" not in found:
        return known
    if options.time_format or options.rate_hz is None:
        return [found["unknown"]]
    return []


def _calendar_parts(columns: list[Column]) -> list[int]:
    """Year, month, day, hour, minute and second in columns of their own, side by side."""
    for first in range(min(len(columns), 4)):
        count = 0
        for column, names, (low, high) in zip(columns[first:], _PART_NAMES, _PART_RANGES, strict=False):
            head = _probe(column)
            if not (is_numeric(column) and head.size and labels.words(column.name) in ("", *names)):
                break
            is_whole = np.all(head % 1 == 0) or (count == 5 and (column.name or np.ptp(head) > 0))
            if not (is_whole and low <= head.min() and head.max() <= high):
                break
            count += 1
        if count >= (3 if columns[first].name else 5):
            return list(range(first, first + count))
    return []


def unit_unknown(column: Column, step: float) -> SigedgeError:
    return SigedgeError(
        f"The times in {column.name or 'its first column'!r} rise by {step:.6g} a row and state no "
        f"known unit. Give --rate ({1 / step:.6g} for seconds, {1e3 / step:.6g} for milliseconds), "
        "or head the column like 'time (ms)'."
    )

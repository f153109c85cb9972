"""Dates and times of day, written as text."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording, texts
from sigedge.io.table.table import Table

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE = (
    r"\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.])\d\d?(?P=b)(?:\d{4}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = (
    r"\d+:\d\d?(?::\d\d?)?(?:[.,:_]\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|(?-i:[A-Z]{2,4}T)|[-+]\d\d(?::?\d\d)?))?"
)
STAMP = re.compile(
    rf"(?P<date>{_DATE})(?:(?P<joint>T|,? +|_)(?P<time>{_TIME}))?|(?P<alone>{_TIME})|\d{{8}}T\d{{6}}[.\d]*Z?",
    re.IGNORECASE,
)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?|\d{8}T\d{6}[.\d]*) ?(Z|[-+][\d:]+)?")
_ZONE = re.compile(r"(?::\d\d|T\d{6})[^-+]*?(?P<space> ?)(?P<zone>Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$")
_SECONDS = re.compile(rb"(?<![:\d])\d+:\d\d:(\d\d(?:[.,]\d{1,9})?)(?![:\d])")
_TIME_OF_DAY = re.compile(r"(\d{1,6}):(\d\d?)(?::(\d\d?))?(?:[.,:_](\d+))? ?([AP]M)?.*", re.IGNORECASE)
_STAMPS_STUDIED = 20
_NAT = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Instants:
    seconds: Array  # [rows] after the first
    start: datetime | None


def start_of(nanoseconds: int, is_utc: bool) -> datetime:
    start = np.datetime64((int(nanoseconds) + 500) // 1000, "us").item()
    return start.replace(tzinfo=timezone.utc) if is_utc else start


def is_datable(recording: Recording) -> bool:
    """Whether `frame_times` can give its times. Counts of nanoseconds wrap round, unseen, after 292 years."""
    if not recording.start or (recording.elapsed_s is None and not recording.rate_hz):
        return False
    if recording.elapsed_s is None:
        years = recording.frames / (recording.rate_hz or 1) / 31.5e6
    else:
        years = np.abs(recording.elapsed_s).max() / 31.5e6
    return bool(recording.start.year > 1678 and recording.start.year + years < 2261 and years < 290)


def frame_times(recording: Recording) -> Array:
    """datetime64 [frames], in UTC if its start has a zone."""
    start, rate_hz, seconds = recording.start, recording.rate_hz or 1, recording.elapsed_s
    assert start
    naive = start.astimezone(timezone.utc).replace(tzinfo=None) if start.tzinfo else start
    # Over months, float64 no longer holds nanoseconds. Nor is a measured time that exact.
    resolution_ns = 1 if rate_hz > (100 if seconds is None else 100_000) else 1000
    seconds = np.arange(recording.frames) / rate_hz if seconds is None else seconds
    offsets = np.rint(seconds * (1e9 / resolution_ns)).astype(np.int64) * resolution_ns
    return np.datetime64(naive, "ns") + offsets.astype("timedelta64[ns]")


def parse_stamps(stamps: Array, time_format: str | None, table: Table) -> Instants:
    """`stamps` [rows] are bytes, and none is empty."""
    first = texts(stamps[:1])[0]
    match = STAMP.fullmatch(first)
    if not time_format and match and match["alone"]:
        return Instants(_seconds_of_day(stamps, table), None)
    if time_format:
        parsed = [_nanoseconds(stamps, [time_format])]
    else:
        readings = [["ISO8601"]] if _ISO.fullmatch(first) or not match else _readings(match)
        parsed = [_by_minute(stamps, partial(_nanoseconds, formats=formats)) for formats in readings]
    # Where day and month could be exchanged, the true order keeps the rows closer together.
    whole = sorted((one for one in parsed if one.min() > _NAT), key=np.ptp)
    if not whole:
        raise _unreadable(stamps, max(int(one.argmin()) for one in parsed), table)
    seconds = (whole[0] - whole[0][0]) / 1e9
    if match and len(whole) > 1 and np.ptp(whole[0]) == np.ptp(whole[1]) and whole[0][0] != whole[1][0]:
        table.notes.append(
            f"The date in {first!r} has day and month in either order, so the start is unknown. "
            f"Settle it with --time-format, such as '{_readings(match)[0][0]}'."
        )
        return Instants(seconds, None)
    return Instants(seconds, start_of(whole[0][0], is_utc=bool(_ZONE.search(first))))


def _by_minute(stamps: Array, parse: Callable[[Array], Array]) -> Array:
    """`parse(stamps)`, from only the first stamp of each minute; the others differ from it by their seconds.

    NumPy's own parser is as fast, but in version 1.26 a bad stamp ends the process.
    """
    example = max(stamps[:_STAMPS_STUDIED].tolist(), key=len)
    match = _SECONDS.search(example)
    if not match:
        return parse(stamps)
    codes = np.ascontiguousarray(stamps).view(np.uint8).reshape(len(stamps), -1)
    start = match.start(1)
    places = [at for at in range(*match.span(1)) if at != start + 2]
    offsets = np.zeros(len(stamps), np.int64)
    # A stamp is read in full if its seconds stand elsewhere, as when hours have one digit or two.
    is_new = (codes[:, start - 1] != ord(":")) | (codes[:, start - 4] != ord(":"))
    rest = codes.copy()
    for power, at in enumerate(places):
        digits = codes[:, at] - np.uint8(ord("0"))
        is_new |= digits > (9 if power else 5)
        offsets += digits.astype(np.int64) * 10 ** (10 - power)
        rest[:, at] = ord("0")
    minutes = rest.view(stamps.dtype)[:, 0]
    is_new[1:] |= is_new[:-1] | (minutes[1:] != minutes[:-1])
    is_new[0] = True
    firsts = np.flatnonzero(is_new)
    parsed, counts = parse(stamps[firsts]), np.diff(firsts, append=len(stamps))
    result = np.repeat(parsed - offsets[firsts], counts) + offsets
    result[firsts[parsed == _NAT]] = _NAT
    return result


def _readings(match: re.Match[str]) -> list[list[str]]:
    """The formats for each order that the date's parts can have."""
    date, time = match["date"], match["time"] or ""
    parts = re.findall(r"[^\W_]+", date)
    year = "%Y" if len(parts[2]) == 4 else "%y"
    month = "%b" if max(len(part) for part in parts if not part.isdigit() or part == parts[1]) == 3 else "%B"
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = [("%Y", "%m", "%d")]
    elif not parts[0].isdigit():
        orders = [(month, "%d", year)]
    elif not parts[1].isdigit():
        orders = [("%d", month, year)]
    else:
        orders = [("%d", "%m", year), ("%m", "%d", year)][: 1 if "." in date else 2]
    dates = [re.sub(r"[^\W_]+", "{}", date).format(*order) for order in orders]
    if not time:
        return [[one] for one in dates]
    zone = _ZONE.search(time)
    half_day = re.search(r"( ?)[AP]M", time, re.IGNORECASE)
    ending = f"{half_day[1]}%p" if half_day else ""
    ending += f"{zone['space']}{zone['zone'] if zone['zone'].isalpha() else '%z'}" if zone else ""
    if not zone and (named := re.search(r" [A-Z]{2,4}T$", time)):  # such as CET, which is left as local time
        ending += named[0]
    hour = f"{match['joint']}%I" if half_day else f"{match['joint']}%H"
    # Programs leave out a fraction of zero, and spreadsheets the time at midnight.
    clocks = [f"{hour}:%M:%S{mark}%f" for mark in ".,:_"] + [f"{hour}:%M:%S", f"{hour}:%M"]
    clocks.sort(key=lambda clock: len(re.findall(r"%\w", clock)) != len(re.findall(r"\d+", time)))
    return [[*(one + clock + ending for clock in clocks), one] for one in dates]


def _nanoseconds(stamps: Array, formats: list[str]) -> Array:
    """Since 1970, by the first of `formats` that fits each stamp; _NAT where none does."""
    import pandas as pd

    result = np.full(len(stamps), _NAT)
    for one in formats:
        left = np.flatnonzero(result == _NAT)
        if not left.size:
            break
        try:
            spelled = np.array([text.strip() for text in texts(stamps[left])], object)
            parsed = pd.to_datetime(spelled, format=one, errors="coerce", utc=True, cache=False)
            result[left] = parsed.as_unit("ns").asi8
        except (ValueError, re.error) as error:
            raise SigedgeError(f"Its times do not fit {one!r}: {error}. Check --time-format.") from error
    return result


def _seconds_of_day(stamps: Array, table: Table) -> Array:
    nanoseconds = _by_minute(stamps, lambda some: np.array(list(map(_since_midnight_ns, texts(some)))))
    if nanoseconds.min() == _NAT:
        raise _unreadable(stamps, int(nanoseconds.argmin()), table)
    last = texts(stamps[-1:])[0]
    if re.fullmatch(r"\d+:\d+", last):
        table.notes.append(f"Times such as {last!r} were taken as hours and minutes. If not, give --rate.")
    turn_ns = (3600 if re.match(r"\d+:\d+[.,_]", last) else 86_400) * 10**9
    nanoseconds[1:] += turn_ns * np.cumsum(np.diff(nanoseconds) < -0.75 * turn_ns)
    return (nanoseconds - nanoseconds[0]) / 1e9


def _since_midnight_ns(text: str) -> int:
    match = _TIME_OF_DAY.fullmatch(text)
    if not match:
        return _NAT
    first, second, third, fraction, half_day = match.groups()
    hours = int(first) % 12 + 12 * (half_day.upper() == "PM") if half_day else int(first)
    whole = 3600 * hours + 60 * int(second) + int(third or 0)
    # Spreadsheets show fast times as minutes and seconds, such as 59:58.5.
    return (whole // 60 if fraction and not third else whole) * 10**9 + int(f"{fraction or '':0<9.9}")


def _unreadable(stamps: Array, row: int, table: Table) -> SigedgeError:
    return SigedgeError(
        f"The time {texts(stamps[row : row + 1])[0]!r} at {table.place(row)} cannot be read. "
        "Correct it, or give its form with --time-format, such as '%d/%m/%Y %H:%M:%S'."
    )

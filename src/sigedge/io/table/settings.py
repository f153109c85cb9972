"""What an instrument's settings say about its samples."""

import math
import re
from collections.abc import Mapping
from datetime import datetime

from sigedge.io.table import labels

_RATE_KEY = re.compile(r"(sampl(e|ing) ?(rate|freq|frequency)|s?rate|fs|sr|sfreq|scan rate)( [km]?hz)?")
_INTERVAL_KEY = re.compile(
    r"((sampl(e|ing)|time) ?(interval|period|step)|(wf |x ?)?increment|[xt] ?inc|t ?interval|delta [xt]|dt)"
    r"( [mun]?s)?"
)
_OFFSET_KEY = re.compile(r"start|t0|x0")
_START_KEY = re.compile(r"(wf )?start( ?(date|time|utc))*|time coverage start")
_AXIS_UNIT_KEY = re.compile(r"x ?(axis )?units?|axis ?units?( 1)?|wavelength units?")
_SIGNAL_UNIT_KEY = re.compile(r"(y ?(axis )?|vertical )units?")
_QUANTITY = re.compile(r"(?:\w+:)?\s*(\+?-?\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*([^\d\s,;+-][^\s,;]*|).*")
_RATE_UNIT = re.compile(r"([kKMG]?)(?i:hz|sa?/s|sps|samples/s\w*|)")
_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def stated_rate_hz(header: Mapping[str, str]) -> float | None:
    # An instrument's 'rate' may be its converter's, while the interval is that of the samples it saved.
    for number, unit in [] if "rate_hz" in header else _quantities(header, _INTERVAL_KEY):
        if (known := labels.time_unit(unit or "s")) and number > 0:
            return float(f"{1 / (number * labels.SECONDS_PER_UNIT[known]):.14g}")
    for number, unit in _quantities({"rate_hz": "", **header}, _RATE_KEY):
        if (match := _RATE_UNIT.fullmatch(unit)) and number > 0:
            return number * _PREFIXES[match[1]]
    return None


def stated_offset_s(header: Mapping[str, str]) -> float | None:
    """The time of sample 0 after the trigger."""
    return next((number for number, unit in _quantities(header, _OFFSET_KEY) if unit in ("", "s")), None)


def stated_start(header: Mapping[str, str]) -> datetime | None:
    text = _value(header, _START_KEY)
    match = re.fullmatch(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))? ?(Z|UTC|[-+]\d\d:\d\d)?", text)
    if not match:
        return None
    zone = "+00:00" if match[3] in ("Z", "UTC") else match[3] or ""
    try:
        return datetime.fromisoformat(f"{match[1]}.{match[2] or '':0<6.6}{zone}")
    except ValueError:
        return None


def stated_axis_unit(header: Mapping[str, str]) -> str:
    return labels.axis_unit(_value(header, _AXIS_UNIT_KEY))


def stated_signal_unit(header: Mapping[str, str]) -> str:
    unit = _value(header, _SIGNAL_UNIT_KEY)
    return "" if re.search("[,:]", unit) else unit


def _value(header: Mapping[str, str], key_pattern: re.Pattern[str]) -> str:
    return next((value for key, value in header.items() if key_pattern.fullmatch(labels.words(key))), "")


def _quantities(header: Mapping[str, str], key_pattern: re.Pattern[str]) -> list[tuple[float, str]]:
    found = []
    for key, value in header.items():
        name, unit = labels.split_unit(key)
        match = key_pattern.fullmatch(labels.words(name)) and _QUANTITY.fullmatch(value)
        # '1,000' could be one or a thousand.
        if match and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
            found.append((float(match[1].replace(",", ".")), match[2] or unit))
    return [(number, unit) for number, unit in found if math.isfinite(number)]

"""What the heading of a column says."""

import re
import unicodedata
from functools import lru_cache

SECONDS_PER_UNIT = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}

_TIME_UNITS = {
    "ps": "ps|picoseconds?",
    "ns": "ns|nsecs?|nanos|nanoseconds?",
    "us": "[uμ]s|[uμ]secs?|micros|microseconds?",
    "ms": "ms|msecs?|millis|millisecs?|milliseconds?",
    "s": "s|secs?|seconds?|sekunden?|secondes?|segundos?|秒",
    "min": "mins?|minutes?|minuten",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
}
_AXIS_UNITS = {
    "nm": r"nm([ _]?(air|vac))?|nanomet(er|re)s?",
    "cm-1": r"(rel\.? ?)?(1/cm|cm ?\^?[({]?[-\u2212]1[)}]?|/cm)|wavenumbers?",
    "um": r"[uμ]m|micromet(er|re)s?|microns?",
    "eV": "ev",
    "keV": "kev",
    "Å": "å|angstroms?",
}
_SIGNAL_UNIT = re.compile(
    r"[pnuμmk]?(t|v|a|w|g|pa|hz)|[mμ]?(gauss|volts?|tesla|amps?|amperes?|oe)|counts?|cts|cps|adu|lsb|%.{0,16}"
    r"|a\.? ?u\.?|arb\.?( ?u.*)?|abs\.?|od|db\w?|°\w?|deg\w*|m/s.{0,2}|rad(/s)?|sequence|ts|rn|utc"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[\uff08\uff3b]((?:[^()\[\]]|\([^()]*\))*)[)\]\uff09\uff3d]")
_SUFFIXED = re.compile(r"(.*?)(\s+in\s+|\s*/\s*|[\s_,]+)((?:1/)?[^\s_/,]+?)\.?")

_TIME_NAME = re.compile(
    r"\b(time|times|timestamps?|datetime|date|elapsed|epoch|unix|unixtime|utc|uptime|runtime|millis|micros"
    r"|zeit|zeitstempel|datum|temps|tiempo|tempo|tijd|tid|czas|cas|aika|время|mjd)\b|时间|時間|時刻"
)
_NOT_TIME_NAME = re.compile(r"\b(integration|exposure|dwell|delta|diff|step|interval|dead|zone|per)\b")
_SHORT_TIME_NAME = re.compile(r"(t|ts|secs?|seconds?|x value)( \w+)?")
_RAMAN_NAME = re.compile(r"raman ?shift|\bshift\b")
_WAVELENGTH_NAME = re.compile(
    r"wave ?lengths?|^wave$|\bwl\b|\bwvl\b|lambda|λ|wellenl|longueur|longitud de|lunghezza|波[长長]"
)
_WAVENUMBER_NAME = re.compile(r"wave ?numbers?|wellenzahl|nombre d onde|\bwn\b|波数")
_OTHER_AXIS_NAME = re.compile(r"spectral axis|^axis$|^freq|^energy|2 ?theta|^m z$")
_INDEX_NAME = re.compile(
    r"(.* )?(index|idx|seq|sequence|counter|packet|pixels?|record|row)( (no|nr|num\w*))?"
)
_COUNT_NAME = re.compile(
    r"|(unnamed|column) \d+|(sample|point|scan|frame|line)s?( (no|nr|num\w*|count|id))?"
    r"|[inkx]|n[or]|num\w*|id|count|channel"
)
_FLAG_NAME = re.compile(
    r"\b(q?flags?|status|quality|qc|valid|accuracy|marker|event|label|checksum|crc|sats|satellites|fix)\b"
    r"|^(year|month|day|hour|minute)$"
)
_SOURCE_NAME = re.compile(
    r"(sensor|channel|axis|component|device|probe|station|variable|parameter|measurement|tag)"
    r"( (id|name|type|no|nr|number))?|id|type"
)
_PLACE_NAME = re.compile(r"(gps )?(doy|day of year|dayofyear|julian day|lat|latitude|lon|longitude)( deg)?")


@lru_cache(1024)
def words(text: str) -> str:
    """Lower-case words with single spaces between them: 'timeStamp_ms' gives 'time stamp ms'."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


@lru_cache(1024)
def time_unit(text: str) -> str:
    """The key of SECONDS_PER_UNIT that `text` spells, or nothing."""
    return _spelled(text, _TIME_UNITS)


@lru_cache(1024)
def axis_unit(text: str) -> str:
    return _spelled(text, _AXIS_UNITS)


def is_unit(text: str) -> bool:
    return bool(_SIGNAL_UNIT.fullmatch(_folded(text)) or time_unit(text) or axis_unit(text))


def split_unit(heading: str) -> tuple[str, str]:
    """Name and unit: 'Bx (nT)' gives ('Bx', 'nT'). In 'Bx_nT', the unit stays a part of the name too."""
    if match := _BRACKETED.fullmatch(heading):
        return (heading, "") if match[2].isdigit() else (match[1], match[2].strip())
    match = _SUFFIXED.fullmatch(heading)
    if match and is_unit(match[3]):
        # A last letter is more often a label, as in 'Channel A' and 'mag_h', than a unit.
        is_set_apart = match[2].strip() in ("/", "in")
        if is_set_apart or len(match[3]) > 1 or match[3] == "V" or names_time(match[1]):
            return heading, match[3]
    return heading, ""


def join_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit and split_unit(name)[1] != unit else name


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.search(words(name)) and not _NOT_TIME_NAME.search(words(name)))


def may_name_time(name: str, unit: str) -> bool:
    """True also of headings such as 't' and 'x (ms)', which are time only if their values rise."""
    if _NOT_TIME_NAME.search(words(name)):
        return False
    is_short = _SHORT_TIME_NAME.fullmatch(words(name)) and not is_unit(unit)
    return bool(names_time(name) or is_short or time_unit(unit) or (len(name) > 1 and time_unit(name)))


def axis_quantity(name: str, unit: str) -> str:
    """'shift', 'wavelength', 'wavenumber' or 'other' for the heading of a spectral axis, or nothing."""
    patterns = {
        "shift": _RAMAN_NAME,
        "wavelength": _WAVELENGTH_NAME,
        "wavenumber": _WAVENUMBER_NAME,
        "other": _OTHER_AXIS_NAME,
    }
    if time_unit(unit):
        return ""
    named = next((quantity for quantity, pattern in patterns.items() if pattern.search(words(name))), "")
    return named or ("other" if axis_unit(unit) or axis_unit(name) else "")


def names_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(words(name)))


def may_name_index(name: str) -> bool:
    """True also of headings such as 'sample', which are an index only if their values count up."""
    return names_index(name) or bool(_COUNT_NAME.fullmatch(words(name)))


def names_flag(name: str) -> bool:
    return bool(_FLAG_NAME.search(words(name)))


def names_day_or_place(name: str) -> bool:
    return bool(_PLACE_NAME.fullmatch(words(name)))


def names_source(name: str) -> bool:
    return bool(_SOURCE_NAME.fullmatch(words(name)))


def names_remark(name: str) -> bool:
    return bool(re.search(r"comment|note|remark|x value", words(name)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip(" #")


def _spelled(text: str, spellings: dict[str, str]) -> str:
    folded = _folded(text).rstrip(".")
    return next((unit for unit, pattern in spellings.items() if re.fullmatch(pattern, folded)), "")

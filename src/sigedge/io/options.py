"""What a user can tell the reader about a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Literal

from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind

_LEAST_RATE_HZ, _MOST_RATE_HZ = 1e-12, 1e15


@dataclass(frozen=True)
class Options:
    columns: Sequence[str | int] | str | None = None  # names, or numbers from 1; a string is split at commas
    rate_hz: float | None = None
    variable: str | None = None  # an array, group, sheet or block
    kind: Kind | None = None
    dtype: str | None = None  # of raw binary
    channels: int | None = None  # interleaved in raw binary
    axis_column: str | int | None = None  # holds the time or the spectral axis; "none" if no column does
    decimal: Literal[".", ","] | None = None
    time_format: str | None = None  # as for strptime
    encoding: str | None = None
    since: datetime | str | None = None  # ISO 8601; UTC unless it has a zone
    until: datetime | str | None = None
    run: int | None = None  # of a daemon's folder, from 1

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not _LEAST_RATE_HZ <= self.rate_hz <= _MOST_RATE_HZ:
            raise SigedgeError(
                f"The rate must be from {_LEAST_RATE_HZ:g} to {_MOST_RATE_HZ:g} Hz, not {self.rate_hz}."
            )
        if self.kind not in (None, "time", "spectrum"):
            raise SigedgeError(f"The kind must be 'time' or 'spectrum', not {self.kind!r}.")
        if self.kind == "spectrum" and self.rate_hz is not None:
            raise SigedgeError("A spectrum has no sample rate. Leave out --rate or --kind.")
        if self.decimal not in (None, ".", ","):
            raise SigedgeError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.channels is not None and self.dtype is None:
            raise SigedgeError("--raw-channels is for raw binary. Give its type too, with --dtype.")
        if self.channels is not None and self.channels < 1:
            raise SigedgeError(f"The number of channels must be at least 1, not {self.channels}.")
        if self.span_s[0] >= self.span_s[1]:
            raise SigedgeError("--until is not later than --since. Exchange them.")

    @property
    def span_s(self) -> tuple[float, float]:
        """`since` and `until` in seconds since 1970, and infinite where they are not given."""
        return _seconds(self.since, -math.inf), _seconds(self.until, math.inf)

    @property
    def has_span(self) -> bool:
        return self.since is not None or self.until is not None


def _seconds(time: datetime | str | None, usual_s: float) -> float:
    if time is None:
        return usual_s
    from dateutil.parser import isoparse  # Python 3.10's own takes only what it writes itself

    try:
        parsed = isoparse(str(time).strip())
    except (ValueError, OverflowError):
        raise SigedgeError(f"{time!r} is no time. Give one like 2026-01-31T12:00 or 2026-01-31.") from None
    return parsed.replace(tzinfo=parsed.tzinfo or timezone.utc).timestamp()

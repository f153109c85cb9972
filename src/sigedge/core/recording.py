"""Measured values with what is known about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind, Signal

_MOST_CHANNELS = 16  # more rows than this are a probe's scans, not the axes of one sensor


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file."""

    name: str
    values: Array  # [samples]: numbers or text; timestamps as ASCII bytes
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Origin:
    """How a file was understood, and what a result needs to be written like it."""

    format: str = ""
    order: tuple[str, ...] = ()  # the names of all columns, as they stood
    headings: Mapping[str, str] = field(default_factory=dict)  # by name, as spelled with the unit
    time_columns: tuple[str, ...] = ()  # the extras that gave the rate
    inserted: Array | None = None  # the samples that stand for missing rows, as indices
    header: Mapping[str, str] = field(default_factory=dict)  # the instrument's settings
    variables: Mapping[str, Array] = field(default_factory=dict)  # the other arrays of the file
    notes: tuple[str, ...] = ()  # what the reader assumed or left out


@dataclass(frozen=True, eq=False)
class Recording:
    """Rows of samples: channels of a time series, spectra, scans, or the columns of a table."""

    values: Array  # float64 [rows, samples], NaN in gaps
    rate_hz: float | None = None
    axis: Array | None = None  # float64 [samples]
    axis_unit: str = ""
    names: tuple[str, ...] = ()  # one per row, or none
    units: tuple[str, ...] = ()  # one per row, or none
    start: datetime | None = None
    kind: Kind | None = None  # follows from `axis` or `rate_hz` if not given
    axis_name: str = ""
    extras: tuple[Column, ...] = ()  # columns that are carried along unprocessed
    made_by: str = ""  # the model that made the values
    source: Origin = field(default_factory=Origin)
    # float64 [frames]: seconds after `start` of each sample, spectrum or scan, where no rate gives them.
    elapsed_s: Array | None = None

    def __post_init__(self) -> None:
        if self.kind is None and (self.axis is not None or self.rate_hz is not None):
            object.__setattr__(self, "kind", "time" if self.axis is None else "spectrum")

    @classmethod
    def of(cls, signal: Signal, values: Array) -> "Recording":
        """The recording of [rows, samples] that `signal` describes."""
        return cls(
            values,
            signal.rate_hz if signal.kind == "time" else None,
            np.array(signal.axis) if signal.axis else None,
            signal.axis_unit,
            signal.names,
            signal.units if signal.has_channels else signal.units * len(values),
            kind=signal.kind,
            made_by=signal.made_by,
        )

    @property
    def signal(self) -> Signal:
        """Its description. One that states no kind counts as a time series."""
        kind, (rows, samples) = self.kind or "time", np.atleast_2d(self.values).shape
        if kind in ("time", "table"):
            return Signal(kind, rows, self.rate_hz, self.names, self.units)
        axis = () if self.axis is None else tuple(np.asarray(self.axis).tolist())
        return Signal(kind, samples, None, (), tuple(dict.fromkeys(self.units)), axis, self.axis_unit)

    @property
    def has_channels(self) -> bool:
        """Whether its rows are channels or columns. Otherwise each row is a frame."""
        return self.kind not in ("spectrum", "scans")

    @property
    def frames(self) -> int:
        return np.atleast_2d(self.values).shape[self.has_channels]

    @property
    def times_s(self) -> Array | None:
        """The time of each frame, in seconds since 1970, or from 0 if there is no `start`."""
        if self.kind == "table":
            return self.values[0]
        if self.elapsed_s is not None:
            return (self.start_s or 0) + self.elapsed_s
        if self.has_channels and self.rate_hz:
            return (self.start_s or 0) + np.arange(self.frames) / self.rate_hz
        return None

    def as_kind(self, kind: Kind) -> "Recording":
        """The same values as another kind, without the times if other values now make up a frame."""
        other = replace(self, kind=kind)
        return other if other.has_channels == self.has_channels else replace(other, elapsed_s=None)

    @property
    def likely_kind(self) -> Kind:
        """Its kind, where files cannot tell an ultrasound probe's scans from channels."""
        kind = self.kind or "time"
        return "scans" if kind == "time" and len(self.values) > _MOST_CHANNELS else kind

    @property
    def start_s(self) -> float | None:
        """Seconds since 1970. A start without a zone is taken as UTC."""
        start = self.start
        return start.replace(tzinfo=start.tzinfo or timezone.utc).timestamp() if start else None

    def column(self, name: str) -> Array:
        """The values of a table's column, or of a channel."""
        if name not in self.names:
            raise SigedgeError(f"There is no column {name!r}. Use one of: {', '.join(self.names[:20])}.")
        return self.values[self.names.index(name)]

    def processed(self, signal: Signal, values: Array, step: int = 1) -> "Recording":
        """The result `values`, with a frame for every `step` of these, and all else that still fits it."""
        result, source = Recording.of(signal, values), self.source
        if signal.kind == "table" or signal.kind != self.kind:
            return result
        result = replace(result, start=self.start, made_by=signal.made_by or self.made_by)
        if (elapsed_s := self.elapsed_s) is not None:
            firsts = np.arange(0, len(elapsed_s), step)
            if self.has_channels:
                elapsed_s = elapsed_s[firsts]
            else:  # a mean of spectra stands in the middle of its group
                elapsed_s = np.add.reduceat(elapsed_s, firsts) / np.diff(firsts, append=len(elapsed_s))
            result = replace(result, elapsed_s=elapsed_s)
        if values.shape != self.values.shape:
            source = replace(source, variables={})  # nothing says how they line up with the samples
        if signal.kind == "time":
            extras = tuple(replace(column, values=column.values[::step]) for column in self.extras)
            if (inserted := source.inserted) is not None:
                source = replace(source, inserted=inserted[inserted % step == 0] // step)
            return replace(result, extras=extras, source=source)
        kept = slice(None) if self.axis is None else np.isin(self.axis, signal.axis)
        extras = tuple(replace(column, values=column.values[kept]) for column in self.extras)
        return replace(
            result,
            rate_hz=self.rate_hz,
            names=self.names[::step],
            units=self.units[::step] if signal.units == self.signal.units else result.units,
            axis_name=self.axis_name,
            extras=tuple(column for column in extras if len(column.values) == signal.width),
            source=source,
        )


def all_columns(recording: Recording) -> list[Column]:
    """The rows and the extras, in the order of the file that they came from."""
    count = len(recording.values)
    stem = "spectrum" if recording.kind == "spectrum" else "channel"
    names = recording.names or [f"{stem} {row + 1}" for row in range(count)]
    columns = [*map(Column, names, recording.values, recording.units or [""] * count), *recording.extras]
    place = {name: position for position, name in enumerate(recording.source.order)}
    return sorted(columns, key=lambda column: place.get(column.name, len(place)))


def texts(values: Array) -> list[str]:
    """The items of an array of any type, as text."""
    items = values.ravel().tolist()
    return [one.decode(errors="replace") if isinstance(one, bytes) else str(one) for one in items]

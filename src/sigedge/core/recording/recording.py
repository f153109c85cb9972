"""Measured values with what is known about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sigedge.core.arrays import Array

Kind = Literal["time", "spectrum"]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file."""

    name: str
    values: Array  # [samples]: numbers or text; timestamps as ASCII bytes
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Source:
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
    """Rows of samples: channels of a time series (`rate_hz`), or spectra (`axis`)."""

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
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        if self.kind is None and (self.axis is not None or self.rate_hz is not None):
            object.__setattr__(self, "kind", "time" if self.axis is None else "spectrum")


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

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
    values: Array  # [samples]: numbers, datetime64 or text
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Source:
    """How a file was understood, and what a result needs to be written like it."""

    format: str = ""
    order: tuple[str, ...] = ()  # the names of all columns, as they stood
    headings: Mapping[str, str] = field(default_factory=dict)  # by name, as spelled with the unit
    header: Mapping[str, str] = field(default_factory=dict)  # the instrument's settings
    notes: tuple[str, ...] = ()  # what the reader decided or repaired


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
    clock: Column | None = None  # the file's own time of each sample: datetime64, or numbers in its unit
    extras: tuple[Column, ...] = ()  # columns that are carried along unprocessed
    made_by: str = ""  # the model that made the values
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        if self.kind is None and (self.axis is not None or self.rate_hz is not None):
            object.__setattr__(self, "kind", "time" if self.axis is None else "spectrum")

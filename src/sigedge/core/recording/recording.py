"""Measured values with what is known about them."""

from dataclasses import dataclass
from datetime import datetime

from sigedge.core.arrays import Array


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

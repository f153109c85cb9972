"""The description of a signal, which recordings, models, stages, files and messages all use.

A frame is one sample of every channel of a time series, one whole spectrum or scan, or one row of a table.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.rates import rates_differ

Kind = Literal["time", "spectrum", "scans", "table"]

KIND_NAMES = {"time": "a time series", "spectrum": "spectra", "scans": "scans", "table": "a table"}
# Rates that are worked out from the times of each file differ a little, and so do rounded axes.
_RATE_TOLERANCE, _AXIS_TOLERANCE = 1e-3, 1e-5
_PART_NAMES = {"time": "channel", "spectrum": "point", "scans": "sample", "table": "column"}


@dataclass(frozen=True)
class Signal:
    """What a run of frames means, and how it was made."""

    kind: Kind = "time"
    width: int = 0  # values in a frame; 0 until it is known
    rate_hz: float | None = None  # frames a second
    names: tuple[str, ...] = ()  # one for each channel or column, or none
    units: tuple[str, ...] = ()  # likewise; spectra and scans have one for all
    axis: tuple[float, ...] = ()
    axis_unit: str = ""
    task: str = ""  # what was done to the input, such as "denoise" or "crop, denoise"
    made_by: str = ""  # the models that did it
    raw_fits: bool = True  # whether the input is the same quantity as these results
    preamble: bytes = b""  # the codec records that its packets need
    # Names the count that the frame numbers belong to. Frames of one numbering and number are the same.
    numbering: str = ""
    is_dated: bool = False  # whether the source stated the frames' times; else they are those of arrival

    def __str__(self) -> str:
        size = f" of {self.width:,} {_PART_NAMES[self.kind]}{'s' * (self.width > 1)}" if self.width else ""
        rate = f" at {self.rate_hz:g} Hz" if self.rate_hz else ""
        span = f" from {self.axis[0]:g} to {self.axis[-1]:g} {self.axis_unit}".rstrip() if self.axis else ""
        return KIND_NAMES[self.kind] + size + rate + span

    @property
    def has_channels(self) -> bool:
        """Whether each value of a frame has its own name and unit."""
        return self.kind in ("time", "table")

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the channels, or their numbers where they have none."""
        return self.names or tuple(f"channel {number + 1}" for number in range(self.width))

    @property
    def layout(self) -> tuple[object, ...]:
        """What must be equal for the frames of two signals to stand in one recording."""
        return self.kind, self.width, self.rate_hz, self.units, self.axis

    def places_in(self, other: "Signal") -> list[int] | None:
        """Where each value of its frames stands in those of `other`, if that measures the same."""
        is_alike = (
            (self.kind, self.width, len(self.axis)) == (other.kind, other.width, len(other.axis))
            and math.isclose(self.rate_hz or 0, other.rate_hz or 0, rel_tol=_RATE_TOLERANCE)
            and sorted(self.names) == sorted(other.names)
            and (self.axis == other.axis or np.allclose(self.axis, other.axis, rtol=_AXIS_TOLERANCE, atol=0))
        )
        if not is_alike:
            return None
        places = list(range(self.width))
        if self.names != other.names:
            place_of = {name: place for place, name in enumerate(other.names)}
            places = [place_of[name] for name in self.names]
        units = tuple(other.units[at] for at in places) if self.names and other.units else other.units
        return places if units == self.units and len(set(places)) == self.width else None

    def oriented(self, values: Array) -> Array:
        """Turns [frames, width] into the [rows, samples] of the API, or those back into [frames, width]."""
        return values.T if self.has_channels else values

    def at_rate(self, rate_hz: float | None) -> "Signal":
        """This signal with a rate that a user has stated, if it has none. Raises if it has another."""
        if rates_differ(rate_hz, self.rate_hz):
            raise SigedgeError(f"rate_hz is {rate_hz:g}, which is not its input's. Leave it out.")
        return replace(self, rate_hz=self.rate_hz or rate_hz)

    def with_width(self, width: int) -> "Signal":
        """This signal with `width`, and with as many units as that takes."""
        count = width if self.has_channels else 1
        units = self.units * count if len(self.units) == 1 else self.units
        if self.names and (len(self.names) != width or not self.has_channels):
            raise SigedgeError(f"names must be one for each of the {width} channels of a time series.")
        if units and len(units) != count:
            raise SigedgeError(f"units has {len(units)} entries. Give one, or one for each channel.")
        return replace(self, width=width, units=units)

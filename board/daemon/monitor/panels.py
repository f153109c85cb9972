"""One plot of the page, in few enough bytes for a slow link."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from sigedge.core.arrays import MAX_MAGNITUDE, Array
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.density import welch_density
from sigedge.core.records import Record

_LEAST_DENSITY_SAMPLES = 16
_LEVELS = 1000  # at least, between a line's lowest and highest value; more than a plot has pixels


class View(Record):
    """What the page asks for."""

    panels: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(max_length=16)] = ()
    columns: Annotated[int, Field(ge=16, le=4096)] = 256
    density: bool = False


class Line(NamedTuple):
    name: str
    unit: str
    role: str  # raw or result
    values: Array
    step: int = 1  # how many times each of its values stands there


class Panel(NamedTuple):
    title: str
    label: str  # of its horizontal axis
    unit: str
    places: Array
    lines: list[Line]
    is_corrected: bool  # whether its results need a scale of their own, even in the same unit
    rate_hz: float | None

    def drawn(self, view: View) -> dict[str, Any]:
        lines = [
            one._replace(values=np.where(np.abs(one.values) < MAX_MAGNITUDE, one.values, np.nan))
            for one in self.lines
        ]
        panel = self._replace(lines=lines)._density() if view.density else self._replace(lines=lines)
        order = np.argsort(panel.places, kind="stable")
        places = panel.places[order]
        starts = _column_starts(len(places), view.columns, is_logarithmic=view.density)
        has_raw = any(line.role == "raw" for line in lines)
        return {
            "label": panel.label,
            "unit": panel.unit,
            "places": _coded(_column_places(places, starts), levels=100 * len(places)),
            "own_scale": has_raw and (self.is_corrected or len({line.unit for line in lines}) > 1),
            "lines": [
                {"name": one.name, "unit": one.unit, "role": one.role}
                | _coded(_extremes(one.values[order], starts))
                for one in panel.lines
            ],
        }

    def _density(self) -> "Panel":
        """The log10 of frequencies and of amplitude densities, over the time that all lines share."""
        known = [np.flatnonzero(~np.isnan(line.values)) for line in self.lines]
        stop = min((one[-1] + 1 for one in known if one.size), default=0)
        per = "Hz" if self.rate_hz else "cycles a sample"
        hz, lines = np.empty(0), []
        for line in self.lines if stop >= _LEAST_DENSITY_SAMPLES else ():
            samples = without_gaps(line.values[None, : stop : line.step])[0]
            density = np.full(len(hz), np.nan)
            if samples.size >= _LEAST_DENSITY_SAMPLES:
                own_hz, power = welch_density(samples, (self.rate_hz or 1) / line.step)
                hz = hz if hz.size else own_hz
                density = np.interp(
                    hz, own_hz, np.log10(np.where(power > 0, power, np.nan)) / 2, np.nan, np.nan
                )
            unit = f"{line.unit or '1'}/√Hz" if self.rate_hz else line.unit
            lines.append(line._replace(unit=unit, values=density))
        lines = [line for line in lines if len(line.values) == len(hz)]
        return self._replace(label="frequency", unit=per, places=np.log10(hz), lines=lines)


def _column_starts(points: int, columns: int, is_logarithmic: bool) -> Array | None:
    """The first point of each column of the plot; None if there is room for all points."""
    if points <= 2 * columns:
        return None
    starts = (
        np.geomspace(1, points + 1, columns, endpoint=False) - 1
        if is_logarithmic
        else np.linspace(0, points, columns, endpoint=False)
    )
    return np.unique(starts.astype(int))


def _column_places(places: Array, starts: Array | None) -> Array:
    if starts is None:
        return places
    return np.column_stack([places[starts], places[np.append(starts[1:], len(places)) - 1]]).ravel()


def _extremes(values: Array, starts: Array | None) -> Array:
    """The lowest and highest value of each column, so that no spike falls between two."""
    if starts is None:
        return values
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    falls = values[starts] > values[np.append(starts[1:], len(values)) - 1]
    return np.column_stack([np.where(falls, highest, lowest), np.where(falls, lowest, highest)]).ravel()


def _coded(values: Array, levels: int = _LEVELS) -> dict[str, Any]:
    """Whole multiples of a power of ten, as rises from the last that is no gap, which compress well."""
    known = values[~np.isnan(values)]
    largest = np.abs(known).max(initial=0)
    finest = max(np.ptp(known) / levels if known.size else 0, 1e-13 * largest, 1e-290)
    exponent = int(np.floor(np.log10(finest if known.size and np.ptp(known) else 1e-9 * (largest or 1e9))))
    rises = np.ma.masked_all(len(values), np.int64)
    rises[~np.isnan(values)] = np.diff(np.rint(known / 10.0**exponent).astype(np.int64), prepend=0)
    return {"exponent": exponent, "rises": rises.tolist()}

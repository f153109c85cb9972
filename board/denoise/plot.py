"""Plots of denoised recordings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sigedge.core.arrays import Array
from sigedge.core.figures import plain_style
from sigedge.core.gaps import fill_gaps
from sigedge.core.metrics.density import welch_density
from sigedge.core.recording import Recording

_MOST_ROWS = 4
_COLUMNS_DRAWN = 2000
_MOST_DENSITY_SAMPLES = 1 << 20
_BEFORE, _AFTER, _REMOVED = "#a9b1ba", "#0b5cad", "#c2571a"


def denoising_figure(before: Recording, after: Recording, spikes: Sequence[tuple[int, int]] = ()) -> Figure:
    """For each of the first rows: before and after, the part removed, and the spectral densities.

    `spikes` are the rows and samples to mark as replaced.
    """
    count = min(len(after.values), _MOST_ROWS)
    with plain_style():
        figure = Figure(figsize=(14, 0.6 + 2.3 * count), layout="constrained")
        grid = figure.subplots(count, 3, squeeze=False, width_ratios=(5, 3, 3))
        for row, (traces, removed, density) in enumerate(grid):
            raw, clean = before.values[row], after.values[row]
            _trace(traces, after, raw, color=_BEFORE, label="before")
            _trace(traces, after, clean, color=_AFTER, label="after")
            if marked := [sample for spike_row, sample in spikes if spike_row == row]:
                traces.plot(
                    _places(after, np.array(marked)),
                    raw[marked],
                    "x",
                    color=_REMOVED,
                    markersize=4,
                    label="despiked",
                )
            _trace(removed, after, raw, clean, color=_REMOVED)
            for values, colour in ((raw, _BEFORE), (clean, _AFTER)):
                _density(density, values, after.rate_hz, colour)
            name = after.names[row] if after.names else f"row {row + 1}"
            traces.set_ylabel(f"{name} ({after.units[row]})" if after.units and after.units[row] else name)
        shown = f", first {count} of {len(after.values)} rows" if count < len(after.values) else ""
        for axes, title in zip(
            grid[0], (f"Before and after{shown}", "Removed", "Spectral density"), strict=True
        ):
            axes.set_title(title, loc="left")
        grid[0, 0].legend(frameon=False, ncols=3)
        place = after.axis_unit or "axis" if after.axis is not None else "s" if after.rate_hz else "sample"
        for axes, label in zip(
            grid[-1], (place, place, "Hz" if after.rate_hz else "cycles a sample"), strict=True
        ):
            axes.set_xlabel(label)
    return figure


def _trace(axes: Axes, recording: Recording, row: Array, less: Array | None = None, **style: str) -> None:
    """Draws `row - less`; of a long row, the extremes of each stretch, so that no peak is lost."""
    step = -(-row.size // _COLUMNS_DRAWN) if row.size > 4 * _COLUMNS_DRAWN else row.size
    pieces = (
        row[at : at + step] - (0 if less is None else less[at : at + step]) for at in range(0, row.size, step)
    )
    if step == row.size:
        samples, values = np.arange(row.size), next(pieces)
    else:
        samples = np.repeat(np.arange(0, row.size, step), 2)
        values = np.ravel([(np.fmin.reduce(piece), np.fmax.reduce(piece)) for piece in pieces])
    axes.plot(_places(recording, samples), values, linewidth=0.8, **style)  # type: ignore[arg-type]
    axes.ticklabel_format(axis="y", useOffset=False)


def _places(recording: Recording, samples: Array) -> Array:
    return samples / (recording.rate_hz or 1) if recording.axis is None else recording.axis[samples]


def _density(axes: Axes, row: Array, rate_hz: float | None, colour: str) -> None:
    row = np.asarray(row[:_MOST_DENSITY_SAMPLES], dtype=np.float64)
    hz, power = welch_density(fill_gaps(row, ~np.isnan(row)), rate_hz or 1)
    if power.any():
        axes.loglog(hz, np.sqrt(power), color=colour, linewidth=0.8)
        axes.set_ylabel("per √Hz" if rate_hz else "")
        axes.minorticks_off()  # they are slow to lay out

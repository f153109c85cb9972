"""A picture of mixtures, their sources and what the sources leave unexplained."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sigedge.board.separate.files import FileSeparation
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.simulate.filters import remix
from sigedge.core.storage import whole_file

_MOST_IMAGES = 8
_MOST_SIGNALS = 3
_SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise SigedgeError(f"A plot cannot be written as {path.name}. Use {', '.join(_SUFFIXES)}.")


def plot_separation(path: Path, result: FileSeparation) -> None:
    """Draws the first few mixtures."""
    figure = _image_figure(result) if result.mixtures.ndim == 3 else _signal_figure(result)
    with whole_file(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _verdict(result: FileSeparation, index: int) -> str:
    found = result.found
    doubts = ", unfamiliar" * bool(found.unfamiliar[index]) + ", unsteady" * bool(found.unsteady[index])
    return f"remix {found.remix_snr_db[index]:.0f} dB{doubts}"


def _image_figure(result: FileSeparation) -> Figure:
    found, shown = result.found, min(_MOST_IMAGES, len(result.mixtures))
    columns = 2 * found.sources.shape[1] + 2
    figure = Figure((1.7 * columns, 1.9 * shown), layout="constrained")
    errors = result.mixtures[:shown] - remix(found.sources[:shown], found.filters[:shown])
    for index, row in enumerate(figure.subplots(shown, columns, squeeze=False)):
        panels: list[tuple[str, Array, float | None]] = [("mixture", result.mixtures[index], None)]
        for kind, source, taps in zip(
            found.kinds[index], found.sources[index], found.filters[index], strict=True
        ):
            panels += [(kind, source, 1), ("its filter", taps, None)]
        panels.append((_verdict(result, index), np.abs(errors[index]), 0.25))
        for axes, (title, image, white) in zip(row, panels, strict=True):
            axes.imshow(image, cmap="gray", vmin=0, vmax=white)
            axes.set_title(title, fontsize=9, parse_math=False)
            axes.set_axis_off()
    return figure


def _signal_figure(result: FileSeparation) -> Figure:
    found, shown = result.found, min(_MOST_SIGNALS, len(result.mixtures))
    rows = found.sources.shape[1] + 2
    figure = Figure((4 + 6 * shown, 1.6 * rows), layout="constrained")
    errors = result.mixtures[:shown] - remix(found.sources[:shown], found.filters[:shown])
    times = np.arange(errors.shape[1]) / (result.rate_hz or 1)
    for index, column in enumerate(figure.subplots(rows, shown, sharex=True, squeeze=False).T):
        sources = (f"source {number}: {kind}" for number, kind in enumerate(found.kinds[index], 1))
        titles = [result.names[index], *sources, f"left over: {_verdict(result, index)}"]
        traces = [result.mixtures[index], *found.sources[index], errors[index]]
        for axes, title, trace in zip(column, titles, traces, strict=True):
            axes.plot(times, trace, linewidth=0.7)
            axes.set_title(title, fontsize=9, loc="right", parse_math=False)
        column[-1].set_xlabel("seconds" if result.rate_hz else "samples")
    return figure

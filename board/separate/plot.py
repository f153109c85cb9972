"""A picture of mixtures, their sources and what the sources leave unexplained."""

import numpy as np
from matplotlib.figure import Figure

from sigedge.board.separate.files import FileSeparation
from sigedge.core.arrays import Array
from sigedge.core.figures import plain_style
from sigedge.core.mixing import remix

_MOST_IMAGES = 8
_MOST_SIGNALS = 3


def separation_figure(result: FileSeparation) -> Figure:
    """Of the first few mixtures."""
    with plain_style():
        return _image_figure(result) if result.mixtures.ndim == 3 else _signal_figure(result)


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
            axes.set_title(title, fontsize=9)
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
            axes.set_title(title, fontsize=9, loc="right")
        column[-1].set_xlabel("seconds" if result.rate_hz else "samples")
    return figure

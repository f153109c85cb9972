"""The report's charts of one quantity against another."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from sigedge.core.arrays import Array
from sigedge.core.figures import plain_style

_SIZE_INCHES = (6.5, 3.6)


def accuracy_latency_figure(
    points: Mapping[str, tuple[float, float]], score_name: str, budget_ms: float | None
) -> Figure:
    """`points` holds each method's milliseconds and score."""
    with plain_style():
        figure = Figure(_SIZE_INCHES, layout="constrained")
        axes = figure.add_subplot(xlabel="p50 of one call (ms)", ylabel=score_name)
        for (name, point), marker in zip(points.items(), "osD^vP*X", strict=False):
            axes.plot(*point, marker, markersize=8, label=name)
        if budget_ms:
            axes.axvline(budget_ms, color="grey", linestyle="--", label="budget")
        axes.margins(0.15)
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def rate_distortion_figure(bits: Mapping[str, Array], levels_db: Array) -> Figure:
    with plain_style():
        figure = Figure(_SIZE_INCHES, layout="constrained")
        axes = figure.add_subplot(xlabel="bits a sample", ylabel="SNR (dB)")
        for name, curve in bits.items():
            axes.plot(curve, levels_db, "o-", markersize=4, label=name)
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    return figure

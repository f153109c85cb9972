"""Weak overlapping bands beside one 1,000 times larger: the job that sigmoid-LMS was made for.

Concentrations are in units of the noise's deviation. The large band is the matrix, which every sample holds;
as in a laboratory, the mean of denoised blanks is subtracted before reading.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import savitzky_golay
from sigedge.core.simulate.spectra import band

_POINTS = np.arange(1024)
_CENTRES, _WIDTHS = np.array([470, 520, 575]), np.array([45, 50, 40])
_SHARES = np.array([1.4, 0.8, 0.3]) / 1.4  # the paper's copper, cobalt and nickel
_MATRIX = 10_000 * band(_POINTS - 250.0, 110)  # 1,000 times a trace in the middle of the range
_HEIGHTS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30])
_REGION = slice(400, 650)
_SAVITZKY_GOLAY_WINDOWS = (15, 25, 35, 51, 71)


def trace_analysis(run: Run) -> Tables:
    """The detection limit and recovery of weak bands beside a large one."""
    measure = partial(_measure, draws=max(20, run.count(200)), seed=run.seed)
    windows = {
        f"Savitzky-Golay {size}/{order}": measure(partial(savitzky_golay, window=size, order=order))
        for size in _SAVITZKY_GOLAY_WINDOWS
        for order in (2, 4)
    }
    best = min(windows, key=lambda name: windows[name]["detection limit"])
    models = {name: measure(load(name).denoise) for name in ("spectrum-lms", "spectrum")}
    yield "method", {"raw": measure(lambda spectra: spectra), best: windows[best], **models}


def _measure(denoise: Callable[[Array], Array], draws: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    traces = _SHARES @ band(_POINTS - _CENTRES[:, None], _WIDTHS[:, None])

    def denoised(height: float) -> Array:
        return denoise(_MATRIX + height * traces + rng.standard_normal((draws, _POINTS.size)))

    blanks, background = denoised(0), denoised(0).mean(axis=0)
    found = np.array([denoised(height) - background for height in _HEIGHTS])  # [heights, draws, points]
    # The limit is the height that is read above 95% of the blanks 95% of the time.
    threshold = np.quantile((blanks - background)[:, _CENTRES[0]], 0.95)
    margins = np.quantile(found[..., _CENTRES[0]], 0.05, axis=1) - threshold
    limit = float(np.interp(0, np.maximum.accumulate(margins), _HEIGHTS))
    above = limit < _HEIGHTS
    true_areas, areas = (
        _HEIGHTS[above] * traces[_REGION].sum(),
        found[above][..., _REGION].sum(axis=-1).mean(axis=1),
    )
    return {
        "detection limit": limit,
        "slope of area": float(np.polyfit(true_areas, areas, 1)[0]),
        "least area recovered": float(np.min(areas / true_areas)),
        "tallest band in the mean blank": float(np.abs(background - _MATRIX)[_REGION].max()),
        "in a single blank, p95": float(np.quantile(np.abs(blanks - _MATRIX)[:, _REGION].max(axis=1), 0.95)),
    }

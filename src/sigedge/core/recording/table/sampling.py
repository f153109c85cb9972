"""Fitting an even grid to the times of a file's rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

_WINDOW_ROWS = 11  # on each side of a long step, to tell a lost row from a late one
_RUN_OF_GAPS = 24  # this many long steps in a row are a slower rate
_MAX_RATE_RATIO = 1.12  # between parts of one file
_MAX_SHARE_OFF_STEP = 0.2
_MAX_ROWS_INSERTED = 1_000_000  # or ten for each row of the file, if that is more

Place = Callable[[int], str]


class UnevenTimeError(SigedgeError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. Mend or split the file, or give --rate to take its rows as evenly spaced."
        )
        self.cause = cause


@dataclass(frozen=True)
class Grid:
    period: float  # in the unit of the times
    slots: Array | None = None  # the sample of each row, where rows are missing
    jitter: float = 0.0  # the typical deviation of a step, in periods
    note: str = ""


def fit_grid(times: Array, place: Place) -> Grid:
    """The grid of two or more finite `times` [rows]. Raises UnevenTimeError if they have none."""
    steps = np.diff(times)
    shortest, mean = steps.min(), (times[-1] - times[0]) / len(steps)
    if shortest < 0:
        raise UnevenTimeError(f"Time runs backwards at {place(int(np.argmax(steps < 0)) + 1)}")
    if mean == 0:
        raise UnevenTimeError("Time stands still: all rows have the same time")
    if shortest > 0.95 * mean and steps.max() < 1.05 * mean:
        return Grid(mean, jitter=(steps.max() - shortest) / mean)
    typical = float(np.quantile(steps, 0.5, method="lower"))
    in_bursts = typical < mean / 4 and np.mean(steps > 4 * typical) > 0.03
    if in_bursts or np.mean(steps == 0) > 0.2:
        return _grid_of_shared_stamps(times, np.flatnonzero(steps > mean) + 1, place)
    return _grid_with_gaps(times, steps, steps[np.abs(steps - typical) < typical / 2].mean(), place)


def rate_hz_of(grid: Grid, seconds_per_unit: float, rows: int) -> float:
    """The grid's rate, as a round rate or period if the times cannot tell it from one."""
    rate_hz = 1 / (grid.period * seconds_per_unit)
    tolerance = min(1e-4, 1e-10 + 2 * grid.jitter / rows)
    for digits in range(1, 5):
        for rounded in (float(f"{rate_hz:.{digits}g}"), 1 / float(f"{1 / rate_hz:.{digits}g}")):
            if abs(rounded / rate_hz - 1) < tolerance:
                return rounded
    return float(rate_hz)


def _grid_of_shared_stamps(times: Array, firsts: Array, place: Place) -> Grid:
    """For a clock that ticks more slowly than the sensor, or rows that were stamped in batches."""
    if len(firsts) < 2:
        raise UnevenTimeError("The times are too coarse to give a rate")
    period = (times[firsts[-1]] - times[firsts[0]]) / (firsts[-1] - firsts[0])
    ticks = np.diff(times[firsts])
    misfit = np.abs(ticks - np.diff(firsts) * period)
    if misfit.max() > np.median(ticks) / 2 + period:
        raise UnevenTimeError(f"Time is irregular, most of all at {place(firsts[misfit.argmax() + 1])}")
    _check_steady(times[firsts], firsts, lambda first: place(firsts[first]))
    note = "Several rows share each tick of the clock. They were taken as evenly spaced."
    return Grid(period, jitter=np.median(ticks) / period, note=note)


def _grid_with_gaps(times: Array, steps: Array, period: float, place: Place) -> Grid:
    jitter = 1.48 * float(np.median(np.abs(steps / period - 1)))
    before_gap = _steps_over_gaps(times, steps, period, jitter)
    rows = np.arange(len(times))
    if len(before_gap) > len(steps) / 8 and _wander(times, rows) < 1.5:
        before_gap = before_gap[:0]  # long and short steps take turns, as the clock's ticks are coarse
    missing = np.zeros(len(steps))
    period = (steps.sum() - steps[before_gap].sum()) / (len(steps) - len(before_gap))
    missing[before_gap] = np.rint(steps[before_gap] / period) - 1
    if missing.sum() > max(_MAX_ROWS_INSERTED, 10 * len(times)):
        raise UnevenTimeError(
            f"Time jumps by {missing.max():,.0f} samples at {place(int(missing.argmax()) + 1)}"
        )
    slots = rows + np.concatenate([[0], np.cumsum(missing)]).astype(np.int64)

    off_step = np.abs(steps / period - missing - 1) > 0.5
    if np.mean(off_step) > _MAX_SHARE_OFF_STEP and _wander(times, slots) > 2:
        raise UnevenTimeError(
            f"Time is irregular from {place(int(off_step.argmax()) + 1)} on, with steps of "
            f"{steps.min() / period:.2g} to {steps.max() / period:.2g} times the usual one"
        )
    runs = np.flatnonzero(before_gap[_RUN_OF_GAPS:] - before_gap[:-_RUN_OF_GAPS] == _RUN_OF_GAPS)
    if runs.size:
        raise UnevenTimeError(f"Time is irregular: the rate changes near {place(before_gap[runs[0]])}")
    _check_steady(times, slots, place)
    repeated = (steps == 0) & (np.concatenate([[period], steps[:-1]]) > 0)
    if (
        jitter < 0.01
        and repeated.any()
        and _wander(times, slots) > 0.5
        and np.all(steps[missing == 0] < 1.5 * period)
    ):
        raise UnevenTimeError(
            f"Time stands still: {place(int(repeated.argmax()) + 1)} repeats the time before it"
        )

    note = ""
    if jitter > 0.05 or off_step.any():
        worst = np.abs(steps / period - missing - 1).max()
        note = f"Time steps jitter by up to {worst:.0%}. The rows were taken as evenly spaced."
    period = (times[-1] - times[0]) / slots[-1]
    return Grid(period, slots if len(before_gap) else None, max(jitter, 1e-3), note)


def _steps_over_gaps(times: Array, steps: Array, period: float, jitter: float) -> Array:
    """The long steps after which the clock stays behind. After a late row it catches up."""
    long = np.flatnonzero(steps > 1.5 * period)
    if not long.size:
        return long
    lag = (times - times[0]) / period - np.arange(len(times))
    bounds = np.concatenate([[-1], long, [len(steps)]])
    window = np.arange(_WINDOW_ROWS)
    before = np.maximum(long[:, None] - window, bounds[:-2, None] + 1)
    after = np.minimum(long[:, None] + 1 + window, bounds[2:, None])
    shift = np.median(lag[after], axis=1) - np.median(lag[before], axis=1)
    return long[shift > max(0.75, 0.5 + jitter)]


def _wander(times: Array, slots: Array) -> float:
    """How far the times stray from a straight line, from peak to peak, in periods."""
    return float(np.ptp((times - times[0]) * (slots[-1] / (times[-1] - times[0])) - slots))


def _check_steady(times: Array, slots: Array, place: Place) -> None:
    parts = int(np.clip(len(times) // 32, 2, 20))
    edges = np.unique(np.linspace(0, len(times) - 1, parts + 1).astype(int))
    periods = np.diff(times[edges]) / np.diff(slots[edges])
    if periods.max() > periods.min() * (_MAX_RATE_RATIO + 2 * parts / len(times)):
        change = edges[np.abs(np.diff(periods)).argmax() + 1]
        raise UnevenTimeError(f"Time is irregular: the rate changes near {place(change)}")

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
_STEPS_SAMPLED = 100_000
_MAX_ROWS_INSERTED = 1_000_000  # or ten for each row of the file, if that is more
_SHORTENED_ROWS = 1000  # of each pause, past that limit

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
    is_shortened: bool = False  # whether long pauses have fewer slots than they lasted


def fit_grid(times: Array, place: Place) -> Grid:
    """The grid of two or more finite `times` [rows]. Raises UnevenTimeError if they have none."""
    parts = (np.diff(times[at : at + _STEPS_SAMPLED + 1]) for at in range(0, len(times) - 1, _STEPS_SAMPLED))
    extremes = np.array([(part.min(), part.max()) for part in parts])  # in parts, which stay in the cache
    shortest, longest, mean = extremes.min(), extremes.max(), (times[-1] - times[0]) / (len(times) - 1)
    if shortest < 0:
        raise UnevenTimeError(f"Time runs backwards at {place(int(np.argmax(np.diff(times) < 0)) + 1)}")
    if mean == 0:
        raise UnevenTimeError("Time stands still: all rows have the same time")
    if shortest > 0.95 * mean and longest < 1.05 * mean:
        return Grid(mean, jitter=(longest - shortest) / mean)
    steps = np.diff(times)
    sample = _thinned(steps)
    typical = float(np.quantile(sample, 0.5, method="lower"))
    in_bursts = typical < mean / 4 and np.mean(sample > 4 * typical) > 0.03
    if in_bursts or np.mean(sample == 0) > 0.2:
        return _grid_of_shared_stamps(times, np.flatnonzero(steps > mean) + 1, place)
    return _grid_with_gaps(times, steps, sample[np.abs(sample - typical) < typical / 2].mean(), place)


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
    jitter = 1.48 * float(np.median(np.abs(_thinned(steps) / period - 1)))
    before_gap = _steps_over_gaps(times, steps, period, jitter)
    slots = np.arange(len(times))
    if len(before_gap) > max(4, len(steps) / 8) and _wander(times, slots) < 1.5:
        before_gap = before_gap[:0]  # long and short steps take turns, as the clock's ticks are coarse
    period = (times[-1] - times[0] - steps[before_gap].sum()) / (len(steps) - len(before_gap))
    missing = np.rint(steps[before_gap] / period) - 1
    most_inserted, shortened = max(_MAX_ROWS_INSERTED, 10 * len(times)), np.minimum(missing, _SHORTENED_ROWS)
    # A lone row after a jump is more likely a garbled time than the end of a pause.
    is_lone = np.diff(before_gap, prepend=-1, append=len(steps)) == 1
    is_garbled = ((missing > most_inserted) & (is_lone[:-1] | is_lone[1:])).any()
    if shortened.sum() > most_inserted or is_garbled or missing.sum() > 2**52:
        longest = place(before_gap[missing.argmax()] + 1)
        raise UnevenTimeError(f"Time jumps by {missing.max():,.0f} samples at {longest}")
    slots = _slots(len(times), before_gap, missing)
    runs = np.flatnonzero(before_gap[_RUN_OF_GAPS:] - before_gap[:-_RUN_OF_GAPS] == _RUN_OF_GAPS)
    if runs.size:
        raise UnevenTimeError(f"Time is irregular: the rate changes near {place(before_gap[runs[0]])}")

    deviations = steps / period - 1
    deviations[before_gap] = 0
    _check_deviations(deviations, jitter, lambda: _wander(times, slots), place)
    _check_steady(times, slots, place)
    worst = max(deviations.max(), -deviations.min())
    note = f"Time steps jitter by up to {worst:.0%}. The rows were taken as evenly spaced."
    period = (times[-1] - times[0]) / slots[-1]
    if missing.sum() > most_inserted:
        note = f"Pauses were shortened to {_SHORTENED_ROWS:,} rows. Every row keeps its time."
        return Grid(period, _slots(len(times), before_gap, shortened), max(jitter, 1e-3), note, True)
    return Grid(period, slots if missing.size else None, max(jitter, 1e-3), note if worst > 0.25 else "")


def _slots(rows: int, before_gap: Array, missing: Array) -> Array:
    totals = np.concatenate([[0], np.cumsum(missing)]).astype(np.int64)
    return np.arange(rows) + np.repeat(totals, np.diff(before_gap, prepend=-1, append=rows - 1))


def _check_deviations(deviations: Array, jitter: float, wander: Callable[[], float], place: Place) -> None:
    """`deviations` [steps] are from the usual step, in periods."""
    is_short, is_long = deviations < -0.5, deviations > 0.5
    off_step = np.count_nonzero(is_short) + np.count_nonzero(is_long)
    if off_step > _MAX_SHARE_OFF_STEP * len(deviations) and wander() > 2:
        raise UnevenTimeError(
            f"Time is irregular from {place(int((is_short | is_long).argmax()) + 1)} on, with steps of "
            f"{deviations.min() + 1:.2g} to {deviations.max() + 1:.2g} times the usual one"
        )
    # On an exact clock with no late row to catch up on, a step of nothing is a row written twice.
    if jitter < 0.01 and deviations.min() == -1 and not is_long.any():
        raise UnevenTimeError(f"Time stands still: {place(int(deviations.argmin()) + 1)} repeats the time")


def _thinned(steps: Array) -> Array:
    """A sample for medians. It is random, as clocks have patterns that a stride could lock on to."""
    return steps if len(steps) <= _STEPS_SAMPLED else np.random.default_rng(0).choice(steps, _STEPS_SAMPLED)


def _steps_over_gaps(times: Array, steps: Array, period: float, jitter: float) -> Array:
    """The long steps after which the clock stays behind. After a late row it catches up."""
    long = np.flatnonzero(steps > 1.5 * period)
    if not long.size:
        return long
    bounds = np.concatenate([[-1], long, [len(steps)]])
    window = np.arange(_WINDOW_ROWS)
    before = np.maximum(long[:, None] - window, bounds[:-2, None] + 1)
    after = np.minimum(long[:, None] + 1 + window, bounds[2:, None])
    lag_before, lag_after = (
        np.median((times[rows] - times[0]) / period - rows, axis=1) for rows in (before, after)
    )
    shift = lag_after - lag_before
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

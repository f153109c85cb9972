"""Making a recording of a table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Origin, Recording
from sigedge.core.signal import Kind
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.options import Options
from sigedge.io.table import axis, clock, labels, settings
from sigedge.io.table.roles import check_one_source, find_axis, find_signals, is_index
from sigedge.io.table.sampling import Grid, UnevenTimeError, fit_grid, rate_hz_of
from sigedge.io.table.table import Table, has_value

_FILL_VALUES = (-999, -999.9, -9999, -9999.9, -99999, 99999, 99999.9, 999999, 9.9e37, -1e31)


def recording_of_table(table: Table, options: Options) -> Recording:
    check_one_source(table, options)
    kind, along = find_axis(table, options)
    table = _without_unplaced_rows(table, along, kind)
    signals = find_signals(table, along, options)
    if kind != "spectrum":
        return _time_series(table, along, signals, options, kind)
    if options.rate_hz:
        raise SigedgeError("It holds spectra, which have no rate. Leave out --rate, or add --kind time.")
    if not along:
        return replace(_assemble(table, signals), kind=kind)
    axis.check_axis(table, along[0])
    column = table.columns[along[0]]
    unit = axis.unit_of_axis(table, column)
    recording = _assemble(table, signals, axis_position=along[0])
    return replace(
        recording,
        kind=kind,
        axis=column.values.astype(np.float64),
        axis_unit=unit,
        axis_name=column.name and table.named()[along[0]].name,
    )


def _without_unplaced_rows(table: Table, along: list[int], kind: Kind | None) -> Table:
    """Rows without a time are left out, so that those within the recording become gaps."""
    placed = np.logical_and.reduce([has_value(table.columns[at]) for at in along]) if along else np.True_
    if placed.all():
        return table
    if not placed.any():
        raise SigedgeError("Its time or axis column is empty. Name another with --axis-column, or 'none'.")
    what = "axis value" if kind == "spectrum" else "time"
    if placed.mean() < 0.5 and kind != "spectrum":
        raise SigedgeError(
            f"Most rows have no time, from {table.place(int(placed.argmin()))} on. "
            "Give --axis-column none and --rate."
        )
    lost = ~placed & np.logical_or.reduce([has_value(one) for one in table.columns])
    if lost.any():
        first = table.place(int(lost.argmax()))
        table.notes.append(f"Rows with no {what} were left out: {lost.sum():,}, the first at {first}.")
    columns = [replace(column, values=column.values[placed]) for column in table.columns]
    return replace(table, columns=columns, lines=None if table.lines is None else table.lines[placed])


def _time_series(
    table: Table, along: list[int], signals: list[int], options: Options, kind: Kind | None
) -> Recording:
    stated_hz = settings.stated_rate_hz(table.header)
    rate_hz, slots, start = stated_hz, None, settings.stated_start(table.header)
    elapsed_s = None
    if along:
        timing = clock.read_clock(table, along, options)
        start = timing.start or start
        if len(timing.times) > 1:
            rate_hz, grid = _sampling(table, timing, along[0], stated_hz, options)
            slots, known_hz = grid.slots, options.rate_hz or rate_hz
            if slots is not None and grid.is_shortened and known_hz:
                periods = np.rint((timing.times - timing.times[0]) / grid.period)
                elapsed_s = np.interp(np.arange(slots[-1] + 1), slots, periods / known_hz)
        clock.head_as_time(table, along, "" if options.rate_hz else timing.unit)
    else:
        slots = _slots_of_index(table)
        if times := _trigger_times(table, options.rate_hz or rate_hz):
            table.columns.insert(0, times)
            table.headings[:0] = [""] if table.headings else []
            along, signals = [0], [at + 1 for at in signals]
    if options.rate_hz and rate_hz and abs(options.rate_hz / rate_hz - 1) > 0.01:
        table.notes.append(f"--rate {options.rate_hz:g} replaces the file's own {rate_hz:.6g} Hz.")
    rate_hz = options.rate_hz or rate_hz
    recording = _assemble(table, signals, slots, along)
    return replace(
        recording, rate_hz=rate_hz, start=start, kind="time" if rate_hz else kind, elapsed_s=elapsed_s
    )


def _sampling(
    table: Table, timing: clock.Clock, position: int, stated_hz: float | None, options: Options
) -> tuple[float | None, Grid]:
    """The rate, and the grid, which has the sample of each row if some are missing."""
    try:
        grid = fit_grid(timing.times, table.place)
    except UnevenTimeError as error:
        if stated_hz and _is_rounded_from(timing, stated_hz):
            return stated_hz, Grid(1)
        if not options.rate_hz:
            raise
        table.notes.append(f"{error.cause}. The rows were taken as evenly spaced, as --rate says.")
        return None, Grid(1)
    table.notes.extend(filter(None, [grid.note]))
    if timing.unit:
        return rate_hz_of(grid, labels.SECONDS_PER_UNIT[timing.unit], len(timing.times)), grid
    if not (options.rate_hz or stated_hz):
        raise clock.unit_unknown(table.columns[position], grid.period)
    return stated_hz, grid


def _is_rounded_from(timing: clock.Clock, rate_hz: float) -> bool:
    """Oscilloscopes print too few digits for the times of long records, but state their interval."""
    steps = np.diff(timing.times)
    periods = steps.sum() * labels.SECONDS_PER_UNIT.get(timing.unit, 0) * rate_hz
    return bool(steps.min() >= 0 and abs(periods - len(steps)) < 0.5 + 1e-4 * len(steps))


def _slots_of_index(table: Table) -> Array | None:
    """Where there is no clock, a counter that skips shows the missing rows."""
    index = next(filter(is_index, table.columns), None)
    if index is None or not np.all(np.diff(index.values) > 0):
        return None
    try:
        return fit_grid(index.values.astype(np.float64), table.place).slots
    except UnevenTimeError:
        table.notes.append(f"The counter {index.name!r} rises unevenly. The rows were taken as they stand.")
        return None


def _trigger_times(table: Table, rate_hz: float | None) -> Column | None:
    """The time column that an oscilloscope's stated start and increment stand for."""
    offset_s = settings.stated_offset_s(table.header)
    if offset_s is None or not rate_hz:
        return None
    index = next(filter(is_index, table.columns), None)
    counts = index.values if index else np.arange(len(table.columns[0].values))
    return Column("time", np.round(offset_s + counts / rate_hz, 6 + int(np.log10(rate_hz))), "s")


def _assemble(
    table: Table,
    signals: list[int],
    slots: Array | None = None,
    time_positions: Sequence[int] = (),
    axis_position: int | None = None,
) -> Recording:
    columns = table.named()
    samples = len(columns[0].values) if slots is None else int(slots[-1]) + 1
    check_limit(samples * len(columns), MAX_VALUES, "values and gaps")
    values = _stacked([_spread(columns[at].values, slots) for at in signals])
    table.notes += _mark_out_of_range(values)
    inserted = None
    if slots is not None:
        inserted = np.flatnonzero(_spread(np.ones(len(slots), np.uint8), slots) == 0)
        place = table.place(int(inserted[0]))
        table.notes.append(f"Missing rows became gaps: {len(inserted):,}, the first before {place}.")

    used = {*signals, axis_position}
    kept = [at for at, one in enumerate(table.columns) if at in used or one.name or has_value(one).any()]
    unit = settings.stated_signal_unit(table.header) if len(signals) == 1 else ""
    source = Origin(
        order=tuple(columns[at].name for at in kept),
        headings={column.name: heading for column, heading in zip(columns, table.headings, strict=False)},
        time_columns=tuple(columns[at].name for at in time_positions),
        inserted=inserted,
        header=table.header,
        notes=tuple(table.notes),
    )
    return Recording(
        values,
        names=tuple(columns[at].name for at in signals),
        units=tuple(columns[at].unit or unit for at in signals),
        extras=tuple(
            replace(columns[at], values=_spread(columns[at].values, slots)) for at in kept if at not in used
        ),
        source=source,
    )


def _mark_out_of_range(values: Array) -> list[str]:
    """Makes gaps of infinities, in place. The notes also tell of what looks like a mark of a gap."""
    extremes = {*np.fmin.reduce(values, axis=1).tolist(), *np.fmax.reduce(values, axis=1).tolist()}
    notes = [
        f"It holds {fill:g}, which was taken as a reading. If that marks a gap, empty those cells."
        for fill in _FILL_VALUES
        if fill in extremes
    ]
    if extremes & {np.inf, -np.inf}:
        infinite = np.isinf(values)
        values[infinite] = np.nan
        notes.append(f"Infinite or out-of-range values became gaps: {infinite.sum():,}.")
    return notes


def _stacked(rows: list[Array]) -> Array:
    """float64 [rows, samples]. Rows that already follow each other in one array are not copied."""
    block = rows[0].base
    if isinstance(block, np.ndarray) and block.ndim == 2 and block.flags.carray and block.dtype == np.float64:
        first = (rows[0].ctypes.data - block.ctypes.data) // block.strides[0]
        view = block[first : first + len(rows)]
        if [_memory(row) for row in view] == [_memory(row) for row in rows]:
            return view
    return np.array(rows, np.float64)


def _memory(row: Array) -> tuple[object, ...]:
    return row.ctypes.data, row.shape, row.strides, row.dtype


def _spread(values: Array, slots: Array | None) -> Array:
    if slots is None:
        return values
    filler = {"f": np.nan, "i": 0, "u": 0, "S": b""}.get(values.dtype.kind, "")
    spread = np.full(slots[-1] + 1, filler, values.dtype)
    spread[slots] = values
    return spread

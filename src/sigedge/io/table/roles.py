"""Which columns of a table are its time or axis, and which its signals."""

import numpy as np

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, texts
from sigedge.core.signal import Kind
from sigedge.io.options import Options
from sigedge.io.selection import find_columns, listing
from sigedge.io.table import axis, clock, labels
from sigedge.io.table.table import Table, has_value, is_numeric

_ROWS_PROBED = 1000
_MAX_SOURCES = 32


def find_axis(table: Table, options: Options) -> tuple[Kind | None, list[int]]:
    """The kind, and the columns that place each row in time or along a spectrum."""
    wanted: Kind | None = options.kind or ("time" if options.rate_hz else None)
    if options.axis_column == "none":
        return wanted, []
    if options.axis_column is not None:
        return _given_axis(table, options, find_columns(options.axis_column, table.named()))
    times = [] if wanted == "spectrum" else clock.time_columns(table, options)
    spectral = None if options.kind == "time" else axis.named_axis(table, options, bool(times))
    if spectral is not None:
        return "spectrum", [spectral]
    if times:
        return "time", times
    first = axis.unnamed_axis(table)
    if first is None or (
        options.columns is not None and first in find_columns(options.columns, table.named())
    ):
        return wanted, []
    if is_index(table.columns[first]):
        is_pixel = "pixel" in labels.words(table.columns[first].name) or axis.speaks_of_spectra(table)
        return ("spectrum", [first]) if wanted == "spectrum" or (is_pixel and not wanted) else (wanted, [])
    return wanted or axis.guess_kind(table, first), [first]


def _given_axis(table: Table, options: Options, positions: list[int]) -> tuple[Kind, list[int]]:
    column = table.columns[positions[0]]
    numeric = {is_numeric(table.columns[at]) for at in positions}
    is_one_time = len(numeric) == 1 and len(positions) in ((1, 3, 4, 5, 6) if True in numeric else (1, 2))
    if not is_one_time or (len(positions) > 1 and options.kind == "spectrum"):
        raise SigedgeError(
            "--axis-column takes one column, or a date and a time, or year, month, day and so on."
        )
    if len(positions) > 1:
        return "time", positions
    if not is_numeric(column) and options.kind == "spectrum":
        raise SigedgeError(f"Column {column.name!r} holds text, so it cannot be the axis of a spectrum.")
    if options.kind:
        return options.kind, positions
    if options.rate_hz or not is_numeric(column) or labels.may_name_time(column.name, column.unit):
        return "time", positions
    if labels.axis_quantity(column.name, column.unit) or labels.names_index(column.name):
        return "spectrum", positions
    return axis.guess_kind(table, positions[0]), positions


def is_index(column: Column) -> bool:
    if not is_numeric(column) or not (
        labels.may_name_index(column.name) or column.unit.lower() == "sequence"
    ):
        return False
    values = column.values
    if len(values) < 2 or np.any(axis.known(column, _ROWS_PROBED) % 1) or np.isinf(values).any():
        return False
    steps = np.diff(values)
    is_certain = labels.names_index(column.name) or column.unit.lower() == "sequence"
    # Without a telling name, a count from 400 is more likely a wavelength.
    starts_low = values[0] in (0, 1) or labels.words(column.name) not in ("", "x")
    return bool((is_certain and np.mean(steps > 0) > 0.8) or (starts_low and np.mean(steps == 1) > 0.9))


def check_one_source(table: Table, options: Options) -> None:
    """Loggers of several sensors often give each reading a row, which must not pass as one signal."""
    chosen = [] if options.columns is None else find_columns(options.columns, table.named())
    for at, column in enumerate(table.columns):
        is_tag = at == 0 and not column.name and column.values.dtype == object
        if at in chosen or not (is_tag or labels.names_source(column.name)):
            continue
        head = column.values[:_ROWS_PROBED]
        sources = [text.removesuffix(".0") for text in dict.fromkeys(texts(head))]
        takes_turns = np.count_nonzero(head[1:] != head[:-1]) > max(len(head) / 10, 3 * len(sources))
        if takes_turns and 1 < len(sources) <= _MAX_SOURCES and has_value(column)[:_ROWS_PROBED].all():
            raise SigedgeError(
                f"Its rows take turns between {listing(sources)}, as column {column.name or at + 1!r} shows. "
                "Give each of them its own columns or its own file."
            )


def find_signals(table: Table, along: list[int], options: Options) -> list[int]:
    if options.columns is not None:
        named = table.named()
        chosen = find_columns(options.columns, named)
        for at in chosen:
            if at in along or not is_numeric(named[at]):
                role = "is the time or axis (see --axis-column)" if at in along else "holds text"
                raise SigedgeError(f"Column {named[at].name!r} {role}. Leave it out of --columns.")
        return chosen
    signals = [
        at for at, column in enumerate(table.columns) if at not in along and _is_signal(column, table, along)
    ]
    if not signals:
        names = listing([column.name for column in table.named()])
        raise SigedgeError(
            f"None of its columns looks like a signal: {names}. Name the signals with --columns."
        )
    return signals


def _is_signal(column: Column, table: Table, along: list[int]) -> bool:
    if not is_numeric(column) or labels.names_day_or_place(column.name) or is_index(column):
        return False
    values, is_axis = axis.known(column, _ROWS_PROBED), labels.axis_quantity(column.name, column.unit)
    if labels.names_flag(column.name) and not np.any(values % 1):
        return False
    if not values.size and not has_value(column).any():  # a dead channel is a signal still
        return bool(column.name) and not is_axis and not labels.names_remark(column.name)
    if not along:
        return True
    placing = table.columns[along[0]]
    if is_axis and labels.axis_quantity(placing.name, placing.unit):
        return not axis.runs_one_way(axis.known(column))
    if labels.may_name_time(column.name, column.unit):
        return not (labels.names_time(column.name) or clock.rises(values))
    return bool(column.name) or not np.array_equal(
        column.values[:_ROWS_PROBED], placing.values[:_ROWS_PROBED]
    )

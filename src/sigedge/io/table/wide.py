"""Tables that hold a spectrum in each row."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import Column, texts
from sigedge.io.table import labels
from sigedge.io.table.axis import known, runs_one_way
from sigedge.io.table.table import Table, is_numeric

_MIN_POINTS = 16
_MIN_POINTS_UNHEADED = 64


def turned_if_wide(table: Table) -> Table:
    """`table`, with rows and columns exchanged if its signals run along the rows."""
    numeric = [column for column in table.columns if is_numeric(column)]
    if len(numeric) < _MIN_POINTS or any(map(_is_axis, numeric[:4])):
        return table
    rows = len(numeric[0].values)
    points = [column for column in numeric if np.isfinite(_number_in(column.name))]
    axis = np.array([_number_in(column.name) for column in points])
    if len(points) >= _MIN_POINTS and runs_one_way(axis):
        numbers_channels = axis[0] in (0, 1) and np.all(np.diff(axis) == 1) and len(points) <= rows
        if not numbers_channels:
            unit = points[0].unit or labels.split_unit(points[0].name)[1]
            return _turned(table, points, [Column("spectral axis", axis, unit)])
    points = [column for column in numeric if not column.name and known(column).size]
    is_labelled = table.columns[0].values.dtype == object
    is_wide = len(points) >= max(_MIN_POINTS if is_labelled else _MIN_POINTS_UNHEADED, 2 * rows)
    if is_wide and not (rows >= _MIN_POINTS and runs_one_way(known(points[0]))):
        return _turned(table, points, [])
    return table


def _is_axis(column: Column) -> bool:
    is_headed = labels.axis_quantity(column.name, column.unit) and np.isnan(_number_in(column.name))
    return bool(is_headed) and runs_one_way(known(column))


def _turned(table: Table, points: list[Column], axis: list[Column]) -> Table:
    values: Array = np.stack([column.values for column in points], axis=1)
    taken = set(map(id, points))
    others = [
        one for one in table.columns if id(one) not in taken and (not is_numeric(one) or known(one).size)
    ]
    names = [
        " ".join(texts(one.values[row : row + 1])[0].removesuffix(".0") for one in others).strip()
        for row in range(len(values))
    ]
    notes = [*table.notes, "Each row of the file was taken as one signal."]
    return Table([*axis, *map(Column, names, values)], [], table.preamble, table.header, notes=notes)


def _number_in(name: str) -> float:
    try:
        return float(name.removesuffix("nm").removesuffix("cm-1").lstrip("Xx").replace(",", "."))
    except ValueError:
        return np.nan

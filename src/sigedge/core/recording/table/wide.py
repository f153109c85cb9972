"""Tables that hold a spectrum in each row."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording.recording import Column
from sigedge.core.recording.table import labels
from sigedge.core.recording.table.axis import known, runs_one_way
from sigedge.core.recording.table.table import Table, is_numeric

_MIN_POINTS = 16
_MIN_POINTS_UNHEADED = 64


def turned_if_wide(table: Table) -> Table:
    """`table`, with rows and columns exchanged if its signals run along the rows."""
    if len(table.columns) < _MIN_POINTS:
        return table
    leading = [column for column in table.columns[:4] if is_numeric(column)]
    if any(labels.axis_quantity(one.name, "") and runs_one_way(known(one)) for one in leading):
        return table
    rows = len(table.columns[0].values)
    points = [one for one in table.columns if is_numeric(one) and np.isfinite(_number_in(one.name))]
    axis = np.array([_number_in(column.name) for column in points])
    if (
        len(points) >= _MIN_POINTS
        and runs_one_way(axis)
        and ((axis[0] > 1 and np.any(np.diff(axis) != 1)) or axis[0] > 100 or len(points) > rows)
    ):
        unit = points[0].unit or labels.split_unit(points[0].name)[1]
        return _turned(table, points, [Column("spectral axis", axis, unit)])
    points = [one for one in table.columns if is_numeric(one) and not one.name and known(one).size]
    if len(points) >= max(_MIN_POINTS_UNHEADED, 2 * rows):
        return _turned(table, points, [])
    return table


def _turned(table: Table, points: list[Column], axis: list[Column]) -> Table:
    values: Array = np.stack([column.values for column in points], axis=1)
    taken = set(map(id, points))
    others = [
        one for one in table.columns if id(one) not in taken and (not is_numeric(one) or known(one).size)
    ]
    names = [
        " ".join(str(one.values[row]).removesuffix(".0") for one in others).strip()
        for row in range(len(values))
    ]
    notes = [*table.notes, "Each row of the file was taken as one signal."]
    return Table([*axis, *map(Column, names, values)], [], table.preamble, table.header, notes=notes)


def _number_in(name: str) -> float:
    try:
        return float(name.removesuffix("nm").removesuffix("cm-1").lstrip("Xx").replace(",", "."))
    except ValueError:
        return np.nan

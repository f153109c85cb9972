"""Finding a spectral axis, and telling it from time where no heading does."""

import re

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column
from sigedge.core.signal import Kind
from sigedge.io.options import Options
from sigedge.io.selection import find_columns
from sigedge.io.table import labels
from sigedge.io.table.clock import rises, unix_unit
from sigedge.io.table.settings import stated_axis_unit, stated_rate_hz
from sigedge.io.table.table import Table, is_numeric

_SPECTRAL_WORDS = re.compile(
    r"spe[ck]tr|wave ?(length|number)|raman|absorb|transmitt|reflectan|integration time"
)
_SCOPE_WORDS = re.compile(r"oscillo|time ?base|horizontal|record length|trigger point|waveform")
_PREFERENCE = ("shift", "wavelength", "wavenumber", "other")
_LIGHT_RANGE = (100, 13_000)  # where spectrometers work, in nm or cm-1
_NANOMETRE_RANGE = (130, 2700)


def known(column: Column, rows: int | None = None) -> Array:
    """The values that are not gaps, among the first `rows`."""
    values = column.values[:rows]
    return values[np.isfinite(values)]


def runs_one_way(values: Array) -> bool:
    """Strictly, but for small steps back where the ranges of two detectors overlap."""
    if len(values) < 2 or values[0] == values[-1]:
        return False
    steps = np.diff(values) / (values[-1] - values[0])
    return bool(np.mean(steps < 0) < 0.01 and np.mean(steps == 0) < 0.4 and steps[steps < 0].sum() > -0.2)


def named_axis(table: Table, options: Options, has_clock: bool) -> int | None:
    """The column that is headed as a spectral axis, and is one."""
    quantities = {
        position: quantity
        for position, column in enumerate(table.columns)
        if is_numeric(column) and (quantity := labels.axis_quantity(column.name, column.unit))
    }
    usable = {at: quantity for at, quantity in quantities.items() if runs_one_way(known(table.columns[at]))}
    if (
        has_clock
        and table.columns[0].name
        and 0 not in usable
        and not labels.may_name_index(table.columns[0].name)
    ):
        usable = {at: quantity for at, quantity in usable.items() if quantity != "other"}
    if not usable:
        certain = [at for at, quantity in quantities.items() if quantity != "other"]
        if certain and not has_clock and options.rate_hz is None:
            check_axis(table, certain[0])
        return None
    if {"wavelength", "wavenumber"} <= set(usable.values()):
        # A 'wavenumber' that rises with the wavelength is a Raman shift.
        direction = {quantity: rises(known(table.columns[at])) for at, quantity in usable.items()}
        if direction["wavelength"] == direction["wavenumber"]:
            usable = {
                at: "shift" if quantity == "wavenumber" else quantity for at, quantity in usable.items()
            }
    best = min(usable, key=lambda at: _PREFERENCE.index(usable[at]))
    return _one_of_twins(
        table, [at for at in usable if table.columns[at].name == table.columns[best].name], options
    )


def check_axis(table: Table, position: int) -> None:
    column = table.columns[position]
    rows = np.flatnonzero(np.isfinite(column.values))
    values = column.values[rows]
    if len(values) > 1 and not runs_one_way(values):
        steps = np.diff(values)
        turn = rows[np.argmax(steps * np.median(steps) <= 0) + 1]
        raise SigedgeError(
            f"The axis {column.name!r} stops or turns back at {table.place(turn)}. "
            "Put each spectrum in a column or file of its own, or give --axis-column another, or 'none'."
        )


def unnamed_axis(table: Table) -> int | None:
    """The first column of numbers, if it runs one way like no measured signal does."""
    numeric = [at for at, column in enumerate(table.columns) if is_numeric(column) and known(column).size]
    if len(numeric) < 2:
        return None
    column = table.columns[numeric[0]]
    values = known(column)
    if labels.is_unit(column.unit) or len(values) < 3:
        return None
    steps = np.diff(values)
    is_even = steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)
    # Time with a step back is still time, and is reported as such.
    is_steady = len(values) >= 12 and (runs_one_way(values) or np.mean(steps > 0) > 0.96)
    if column.name and not re.fullmatch(r"[xw]( ?(axis|values?|data))?", labels.words(column.name)):
        is_steady = is_steady and np.mean(np.abs(steps / np.median(steps) - 1) < 0.5) > 0.9
    return numeric[0] if is_even or is_steady or (unix_unit(values) and rises(values)) else None


def speaks_of_spectra(table: Table) -> bool:
    return bool(stated_axis_unit(table.header) or _SPECTRAL_WORDS.search(_context(table)))


def guess_kind(table: Table, position: int) -> Kind:
    """Whether an axis that no heading explains is time or a spectrum's."""
    column = table.columns[position]
    values = known(column).astype(np.float64)
    if len(values) > 1:
        step = float(np.median(np.diff(values)))
        if unix_unit(values):
            return "time"
        if speaks_of_spectra(table):
            return "spectrum"
        if stated_rate_hz(table.header) or (step > 0 and _SCOPE_WORDS.search(_context(table))):
            return "time"
        if not column.unit and (step < 0 or _is_dispersed(values) or _is_scanned(table, values, step)):
            table.notes.append(
                "No heading says so, but its axis looks like a spectrum's. If not, give --kind."
            )
            return "spectrum"
        if not column.unit and 0 < step < 1 and (values[0] <= 10 * step or step < 0.015):
            return "time"
    raise SigedgeError(
        f"Nothing says whether column {column.name or position + 1!r} is time or a spectral axis. "
        "Give --kind time or --kind spectrum, or --axis-column none if it is a signal."
    )


def _context(table: Table) -> str:
    return labels.words(" ".join([table.preamble, *(column.name for column in table.columns[:20])]))


def _is_scanned(table: Table, values: Array, step: float) -> bool:
    """True of even steps through the range of light, unless three signals suggest a vector sensor."""
    signals = sum(is_numeric(column) and known(column).size > 0 for column in table.columns) - 1
    is_even = np.ptp(np.diff(values)) <= (0.3 * step if step % 1 else 0)
    in_range = _LIGHT_RANGE[0] <= values[0] and values[-1] <= _LIGHT_RANGE[1] and 0.02 <= step <= 20
    return bool(in_range and is_even and signals != 3)


def unit_of_axis(table: Table, column: Column) -> str:
    stated = labels.axis_unit(column.unit) or column.unit or labels.axis_unit(column.name)
    if stated := stated or stated_axis_unit(table.header):
        return stated
    if labels.names_index(column.name) or np.array_equal(column.values[:3] - column.values[0] % 2, [0, 1, 2]):
        return ""
    quantity, context = labels.axis_quantity(column.name, ""), labels.words(table.preamble)
    if quantity in ("shift", "wavenumber") or (
        quantity != "wavelength" and re.search("raman|wave ?number", context)
    ):
        return "cm-1"
    in_range = _NANOMETRE_RANGE[0] < column.values.min() and column.values.max() < _NANOMETRE_RANGE[1]
    is_wavelength = quantity == "wavelength" and labels.words(column.name) != "wave"
    return "nm" if in_range and (is_wavelength or _SPECTRAL_WORDS.search(context)) else ""


def _is_dispersed(values: Array) -> bool:
    """True if the step changes smoothly along the axis, as behind a grating."""
    if not 32 <= len(values) <= 100_000:
        return False
    pixels = np.linspace(-1, 1, len(values))
    curve = np.polynomial.Polynomial.fit(pixels, values, 4)(pixels)
    step = abs(values[-1] - values[0]) / len(values)
    bend = np.ptp(values - np.linspace(values[0], values[-1], len(values)))
    return bool(
        np.abs(curve - values).max() < 0.2 * step and np.ptp(np.diff(curve)) > 0.01 * step and bend > step
    )


def _one_of_twins(table: Table, twins: list[int], options: Options) -> int:
    """For exports that repeat the axis before each spectrum."""
    if options.columns is not None and len(twins) > 1:
        chosen = find_columns(options.columns, table.named())
        twins = sorted({max((at for at in twins if at < signal), default=twins[0]) for signal in chosen})
    if len(twins) == 1:
        return twins[0]
    longest = max(twins, key=lambda at: known(table.columns[at]).size)
    axis = table.columns[longest].values
    for at in twins:
        if np.nanmax(np.abs(table.columns[at].values - axis)) > np.nanmedian(np.abs(np.diff(axis))) / 2:
            raise SigedgeError(
                f"Columns {longest + 1} and {at + 1} are different axes. "
                "Pick spectra that share an axis with --columns."
            )
    return longest

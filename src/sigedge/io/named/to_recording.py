"""Making a recording of named arrays."""

from dataclasses import replace

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Origin, Recording, texts
from sigedge.io.limits import MAX_COLUMNS, MAX_VALUES, check_limit
from sigedge.io.named.layout import MANIFEST, restored
from sigedge.io.named.variables import Variables, leaf, lineage, parent
from sigedge.io.options import Options
from sigedge.io.selection import apply_options, listing
from sigedge.io.table import labels, settings
from sigedge.io.table.table import Table
from sigedge.io.table.to_recording import recording_of_table

_ROW_MAJOR_NAMES = ("signal", "spectra", "scans")  # [rows, samples] by this project's convention
_USUAL_NAMES = (*_ROW_MAJOR_NAMES, "signals", "values", "data")
_UNIT_KEYS = ("unit", "units", "unit_string")
_NAME_KEYS = ("channels", "names", "channel_names", "columns", "labels")
_MAX_CHANNELS_AS_COLUMNS = 64


def find_samples(variables: Variables, wanted: str | None) -> list[str]:
    """The one array of samples, or the vectors of one length that form a table."""
    arrays = variables.arrays
    numeric = [name for name, one in arrays.items() if one.dtype.kind in "iufc" and one.size != 1]
    numeric = numeric or [name for name, one in arrays.items() if one.dtype.kind in "iufc"]
    if wanted is not None:
        numeric = [name for part in _parts(wanted, variables) for name in _matches(part, variables, numeric)]
    else:
        numeric = (
            [name for name in _USUAL_NAMES if name in numeric][:1]
            or [one for one in numeric if arrays[one].size]
            or numeric
        )
    signals = [name for name in numeric if not _places_samples(name, arrays[name])] or numeric
    if not signals:
        held = ", ".join([*map(repr, arrays), *variables.unkept][:10]) or "nothing"
        raise SigedgeError(f"It holds {held}, and no plain array of numbers. Save the samples as one.")
    longest = max(arrays[name].size for name in signals)
    # Short vectors beside a long one are settings, such as gains.
    signals = [name for name in signals if wanted or arrays[name].size > min(16, longest / 8)] or signals
    if len(signals) > 1 and not all(_is_vector(arrays[name], longest) for name in signals):
        shapes = listing([f"{name} {list(arrays[name].shape)}" for name in signals])
        raise SigedgeError(f"It holds several arrays: {shapes}. Pick one, or a group, with --variable.")
    return signals


def recording_of_variables(variables: Variables, options: Options) -> Recording:
    names = find_samples(variables, options.variable)
    check_limit(sum(variables.arrays[name].size for name in names), MAX_VALUES, "values")
    is_own = MANIFEST in variables.arrays and names[0] in _ROW_MAJOR_NAMES
    if len(names) > 1:
        recording, used = _of_vectors(variables, names, options)
    else:
        recording, used = _of_matrix(variables, names[0], Options() if is_own else options)
    carried = {name: one for name, one in variables.arrays.items() if name not in used}
    source = replace(recording.source, variables=carried)
    recording = replace(recording, source=source, made_by=variables.settings(names[0]).get("made_by", ""))
    return apply_options(restored(recording, variables), options) if is_own else recording


def stored_rows(values: Array, name: str = "Its array") -> Array:
    """A checked view as [rows, samples]."""
    if values.dtype.kind not in "iuf":
        raise SigedgeError(f"{name} holds {values.dtype}, not real numbers. Save it as integers or floats.")
    if not values.size or not values.ndim:
        raise SigedgeError(f"{name} has shape {values.shape}, so no row of samples. Save it again with data.")
    rows = np.atleast_2d(values.squeeze() if values.ndim > 2 else values)
    if rows.ndim > 2:
        raise SigedgeError(f"{name} has shape {values.shape}. Save it as [samples] or [rows, samples].")
    return rows


def _parts(wanted: str, variables: Variables) -> list[str]:
    return [wanted] if wanted in variables.arrays else [part.strip().strip("/") for part in wanted.split(",")]


def _matches(wanted: str, variables: Variables, numeric: list[str]) -> list[str]:
    found = [wanted] if wanted in variables.arrays else [name for name in numeric if wanted in lineage(name)]
    if found := found or [name for name in numeric if leaf(name) == wanted]:
        return found
    raise SigedgeError(f"It has no variable {wanted!r}. Give --variable one of {listing(numeric)}.")


def _is_vector(values: Array, length: int) -> bool:
    return values.size == length and length in values.shape


def _places_samples(name: str, values: Array) -> bool:
    name, unit = labels.split_unit(leaf(name))
    is_named = labels.may_name_time(name, unit) or labels.axis_quantity(name, unit)
    if not is_named or not _is_vector(values, values.size) or values.dtype.kind == "c":
        return False
    steps = np.diff(values.ravel()[:1000].astype(np.float64))
    return labels.names_time(name) or bool(np.all(steps >= 0) or np.all(steps <= 0))


def _placing_vectors(variables: Variables, name: str, lengths: tuple[int, ...]) -> list[str]:
    return [
        other
        for other, values in variables.arrays.items()
        if other != name
        and parent(other) in lineage(parent(name))
        and values.size in lengths
        and values.size > 1
        and (
            values.dtype.kind == "M"
            or (values.dtype.kind in "iufUS" and _places_samples(other, _ordered(values)))
        )
    ]


def _ordered(values: Array) -> Array:
    return values if values.dtype.kind in "iuf" else np.arange(values.size)


def _measured(variables: Variables, name: str) -> Array:
    """As float64, unpacked as netCDF's attributes prescribe."""
    stored, attributes = (
        stored_rows(variables.arrays[name], f"The variable {name!r}"),
        variables.attributes.get(name, {}),
    )
    values = np.array(stored, dtype=np.float64)
    numbers = {
        key: one.item() for key, one in attributes.items() if one.size == 1 and one.dtype.kind in "iuf"
    }
    for key in numbers.keys() & {"_FillValue", "missing_value"}:
        values[stored == numbers[key]] = np.nan
    if numbers.keys() & {"scale_factor", "add_offset"}:
        values = values * numbers.get("scale_factor", 1) + numbers.get("add_offset", 0)
    return values


def _column(variables: Variables, name: str, label: str) -> Column:
    stored, own = variables.arrays[name], variables.attributes.get(name, {})
    if stored.dtype.kind in "MUS":
        return Column(
            label, np.array(texts(stored.astype(str) if stored.dtype.kind == "M" else stored), object)
        )
    label, unit = labels.split_unit(label)
    unit = next((texts(own[key])[0] for key in _UNIT_KEYS if key in own and own[key].size), unit)
    if leaf(name) == "axis":
        unit = variables.settings(name).get("axis_unit", unit)
    is_time = stored.dtype == np.int64 and labels.may_name_time(label, unit)
    return Column(label, stored.ravel() if is_time else _measured(variables, name).ravel(), unit)


def _of_vectors(variables: Variables, names: list[str], options: Options) -> tuple[Recording, set[str]]:
    check_limit(len(names), MAX_COLUMNS, "channels")
    attributes = Variables({}, variables.attributes)
    if len({settings.stated_rate_hz(attributes.settings(name)) for name in names} - {None}) > 1:
        raise SigedgeError(f"Its channels differ in rate: {listing(names)}. Pick some with --variable.")
    placing = _placing_vectors(variables, names[0], (variables.arrays[names[0]].size,))
    used = list(dict.fromkeys([*placing, *names]))
    is_nested = len({leaf(name) for name in used}) < len(used)
    columns = [_column(variables, name, name if is_nested else leaf(name)) for name in used]
    return recording_of_table(Table(columns, header=variables.settings(names[0])), options), set(used)


def _of_matrix(variables: Variables, name: str, options: Options) -> tuple[Recording, set[str]]:
    values, header = _measured(variables, name), variables.settings(name)
    is_row_major = (name in _ROW_MAJOR_NAMES and values.shape[1] > 16) or MANIFEST in variables.arrays
    placing = _placing_vectors(variables, name, values.shape[1:] if is_row_major else values.shape)
    lengths = {variables.arrays[one].size for one in placing}
    is_tall = values.shape[1] <= _MAX_CHANNELS_AS_COLUMNS and len(values) > values.shape[1]
    is_turned = not is_row_major and (values.shape[1] not in lengths if lengths else is_tall)
    values = values.T if is_turned else values
    placing = [one for one in placing if variables.arrays[one].size == values.shape[1]]
    offset = variables.arrays.get("offset")
    used = {name, *placing, *_NAME_KEYS, *_UNIT_KEYS, "axis_unit", "rate_hz", "start", "made_by"}
    if name == "signal" and offset is not None and offset.dtype.kind in "iuf" and offset.size == len(values):
        values += offset.reshape(-1, 1)
        used.add("offset")
    names = _per_row(variables, name, _NAME_KEYS, len(values))
    units = _per_row(variables, name, _UNIT_KEYS, len(values))
    if placing != ["axis"] and (placing or (is_turned and len(values) > 1)):
        labelled = names or (
            [f"{leaf(name)} {row + 1}" for row in range(len(values))] if placing else [""] * len(values)
        )
        columns = [_column(variables, one, leaf(one)) for one in placing]
        columns += map(
            Column, labelled if len(values) > 1 else [leaf(name)], values, units or [""] * len(values)
        )
        return recording_of_table(Table(columns, header=header), options), used
    recording = Recording(
        np.ascontiguousarray(values),
        None if placing else settings.stated_rate_hz(header),
        _measured(variables, "axis").ravel() if placing else None,
        header.get("axis_unit", ""),
        names or ((leaf(name),) if len(values) == 1 and name not in ("", *_USUAL_NAMES) else ()),
        units,
        settings.stated_start(header),
        "spectrum" if name == "spectra" else None,
        source=Origin(header=header),
    )
    return apply_options(recording, options), used


def _per_row(variables: Variables, name: str, keys: tuple[str, ...], rows: int) -> tuple[str, ...]:
    """Names or units, from an attribute or from an array beside the samples."""
    for owner in lineage(name):
        for key in keys:
            found = variables.attributes.get(owner, {}).get(
                key, variables.arrays.get(f"{owner}/{key}".lstrip("/"))
            )
            if found is None or found.dtype.kind not in "US":
                continue
            if found.size == rows or (found.size == 1 and keys == _UNIT_KEYS):
                return tuple(text.strip() for text in texts(found)) * (rows // found.size)
    return ()

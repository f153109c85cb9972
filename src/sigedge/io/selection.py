"""Applying --columns, --rate and --kind."""

import dataclasses
from collections.abc import Sequence

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording, all_columns
from sigedge.io.options import Options

_NAMES_LISTED = 20


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + more


def find_columns(wanted: Sequence[str | int] | str | int, columns: Sequence[Column]) -> list[int]:
    """The positions of columns that are given by name, with or without the unit, or by number from 1."""
    positions: dict[str, int] = {str(position + 1): position for position in range(len(columns))}
    for spell in (str.casefold, str):
        for position, column in enumerate(columns):
            for form in ("{} ({})", "{}({})", "{} [{}]", "{}[{}]", "{}"):
                positions[spell(form.format(column.name, column.unit))] = position
    if isinstance(wanted, str) and wanted not in positions:
        wanted = [part.strip() for part in wanted.split(",")]
    found = []
    for one in [wanted] if isinstance(wanted, str | int) else wanted:
        position = positions.get(one, positions.get(one.casefold(), -1)) if isinstance(one, str) else one - 1
        if not 0 <= position < len(columns):
            raise SigedgeError(
                f"It has no column {one!r}. Give a number from 1 to {len(columns)}, or one of "
                f"{listing([column.name for column in columns])}."
            )
        found.append(position)
    if not found or len(set(found)) < len(found):
        raise SigedgeError("Name at least one column, and each only once.")
    return found


def apply_options(recording: Recording, options: Options) -> Recording:
    """For formats that have rows, and no columns to interpret."""
    if options.columns is not None:
        recording = _keep_rows(recording, options.columns)
    if options.kind == "spectrum":
        return dataclasses.replace(recording.as_kind("spectrum"), rate_hz=None)
    if options.kind == "time" or options.rate_hz:
        if recording.axis is not None and options.kind is None:
            raise SigedgeError("It holds spectra, which have no rate. Leave out --rate, or add --kind time.")
        if options.rate_hz not in (None, recording.rate_hz):
            recording = dataclasses.replace(recording, rate_hz=options.rate_hz, elapsed_s=None)
        return dataclasses.replace(recording.as_kind("time"), axis=None, axis_unit="")
    return recording


def _keep_rows(recording: Recording, wanted: Sequence[str | int] | str) -> Recording:
    rows = all_columns(Recording(recording.values, None, None, "", recording.names, recording.units))
    kept = find_columns(wanted, rows)
    others = [rows[position] for position in sorted(set(range(len(rows))) - set(kept))]
    if recording.elapsed_s is not None and not recording.has_channels:
        recording = dataclasses.replace(recording, elapsed_s=recording.elapsed_s[kept])
    return dataclasses.replace(
        recording,
        values=recording.values[kept],
        names=tuple(rows[position].name for position in kept),
        units=tuple(rows[position].unit for position in kept),
        extras=(*recording.extras, *others),
        source=dataclasses.replace(
            recording.source, order=recording.source.order or tuple(row.name for row in rows)
        ),
    )

"""How sigedge lays a recording out in named arrays, for .npz and HDF5."""

import json
from dataclasses import replace

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording, texts
from sigedge.io.damage import parsing
from sigedge.io.named.variables import Variables
from sigedge.io.table.table import distinct

MANIFEST = "sigedge"
_VERSION = 1
INSERTED, ELAPSED = "inserted_samples", "frames/elapsed_s"


def variables_of(recording: Recording) -> Variables:
    source, is_spectrum = recording.source, recording.kind == "spectrum"
    main = "spectra" if is_spectrum else "signal"
    safe_names = distinct([column.name.replace("/", " ").strip(" .") or "_" for column in recording.extras])
    extras = {f"extras/{name}": column for name, column in zip(safe_names, recording.extras, strict=True)}
    manifest = {
        "version": _VERSION,
        "kind": recording.kind,
        "axis_name": recording.axis_name,
        "extras": {key: [column.name, column.unit] for key, column in extras.items()},
        "order": source.order,
        "headings": dict(source.headings),
        "time_columns": source.time_columns,
        "header": dict(source.header),
    }
    units = set(recording.units)
    known = {
        main: recording.values,
        "rate_hz": recording.rate_hz,
        "axis": recording.axis,
        "axis_unit": recording.axis_unit or None,
        "names" if is_spectrum else "channels": recording.names or None,
        "unit": recording.units if len(units) > 1 else next(iter(units), None),
        "start": recording.start.isoformat() if recording.start else None,
        "made_by": recording.made_by or None,
        INSERTED: source.inserted,
        ELAPSED: recording.elapsed_s,
        MANIFEST: json.dumps(manifest),
    }
    arrays = {name: np.asarray(value) for name, value in known.items() if value is not None}
    arrays |= {key: _storable(column.values) for key, column in extras.items()}
    taken = {name.split("/")[0] for name in arrays if name != ELAPSED} | {
        "signal",
        "spectra",
        "offset",
        *known,
    }
    carried = {name: one for name, one in source.variables.items() if name.split("/")[0] not in taken}
    return Variables(arrays | {name: _storable(one) for name, one in carried.items()}, main=main)


def restored(recording: Recording, variables: Variables) -> Recording:
    """`recording`, as read from the plain arrays, with what the manifest adds."""
    with parsing("a recording that sigedge wrote"):
        manifest = json.loads(texts(variables.arrays[MANIFEST])[0])
        if manifest["version"] > _VERSION:
            raise SigedgeError("It was written by a later sigedge. Upgrade sigedge to read it.")
        extras = tuple(
            Column(name, variables.arrays[key].reshape(recording.values.shape[1]), unit)
            for key, (name, unit) in manifest["extras"].items()
        )
        own = {MANIFEST, INSERTED, ELAPSED, *manifest["extras"]}
        source = replace(
            recording.source,
            order=tuple(manifest["order"]),
            headings=manifest["headings"],
            time_columns=tuple(manifest["time_columns"]),
            inserted=variables.arrays.get(INSERTED),
            header=manifest["header"],
            variables={name: one for name, one in recording.source.variables.items() if name not in own},
        )
        recording = replace(
            recording, kind=manifest["kind"], axis_name=manifest["axis_name"], extras=extras, source=source
        )
        if (elapsed_s := variables.arrays.get(ELAPSED)) is None:
            return recording
        return replace(recording, elapsed_s=elapsed_s.astype(np.float64).reshape(recording.frames))


def _storable(values: Array) -> Array:
    return values.astype(str) if values.dtype == object else values

"""Spectra as JCAMP-DX 5.01: pairs of x and y, which keep any axis, in one block each."""

from pathlib import Path

import numpy as np

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Recording, all_columns
from sigedge.io.dated_names import with_dated_names
from sigedge.io.jcamp.labels import MADE_BY, UNPROCESSED, folded
from sigedge.io.table.table import is_numeric
from sigedge.io.text.numbers import spelled

_X_UNITS = {"nm": "NANOMETERS", "um": "MICROMETERS", "cm-1": "1/CM"}
_KEPT_RECORDS = (
    *("DATA TYPE", "ORIGIN", "OWNER", "DATE", "TIME", "LONG DATE", "SPECTROMETER/DATA SYSTEM"),
    *("SAMPLE DESCRIPTION", "CAS REGISTRY NO", "MOLFORM", "STATE", "PATH LENGTH", "RESOLUTION"),
)


def check(recording: Recording) -> None:
    if recording.axis is None:
        raise SigedgeError(
            "JCAMP-DX holds spectra with an axis, and this has none. Write .csv, .npz or .h5 instead."
        )


def write(path: Path, recording: Recording) -> None:
    columns = list(filter(is_numeric, all_columns(with_dated_names(recording))))
    assert recording.axis is not None
    xs = spelled(recording.axis, "?")
    blocks = [
        _block(recording, xs, column, at + 1 if len(columns) > 1 else None)
        for at, column in enumerate(columns)
    ]
    if len(blocks) > 1:
        link = {"TITLE": "spectra", "JCAMP-DX": "5.01", "DATA TYPE": "LINK", "BLOCKS": len(blocks)}
        blocks = [_records(link), *blocks, "##END=\n"]
    path.write_text("".join(blocks), encoding="utf-8")


def _block(recording: Recording, xs: list[str], column: Column, number: int | None) -> str:
    ys = spelled(np.where(np.isinf(column.values), np.nan, column.values), "?")
    known = {folded(label): value for label, value in recording.source.header.items()}
    is_raman = "raman" in recording.axis_name.lower()
    technique = "RAMAN" if is_raman else {"nm": "UV/VIS", "cm-1": "INFRARED"}.get(recording.axis_unit, "")
    records: dict[str, object] = {"TITLE": column.name, "JCAMP-DX": "5.01"}
    records |= {"DATA TYPE": f"{technique} SPECTRUM".strip(), "ORIGIN": "", "OWNER": ""}
    records |= {label: known[folded(label)] for label in _KEPT_RECORDS if known.get(folded(label))}
    if number:
        records["BLOCK_ID"] = number
    if column in recording.extras:
        records[UNPROCESSED] = "yes"
    if recording.made_by:
        records[MADE_BY] = recording.made_by
    records |= {"XUNITS": _X_UNITS.get(recording.axis_unit, recording.axis_unit), "YUNITS": column.unit}
    records |= {"XFACTOR": 1, "YFACTOR": 1, "FIRSTX": xs[0], "LASTX": xs[-1], "NPOINTS": len(xs)}
    records |= {"FIRSTY": ys[0], "XYPOINTS": "(XY..XY)"}
    return _records(records) + "\n".join(map(", ".join, zip(xs, ys, strict=True))) + "\n##END=\n"


def _records(records: dict[str, object]) -> str:
    # A line break or '$$' in a name would start a record or a comment.
    values = (" ".join(str(value).split()).replace("$$", "$ $ ") for value in records.values())
    return "".join(f"##{label}={value}\n" for label, value in zip(records, values, strict=True))

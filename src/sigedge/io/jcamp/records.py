"""From the labelled records of a JCAMP-DX file to spectra."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Origin, Recording
from sigedge.io.jcamp import numbers
from sigedge.io.jcamp.labels import MADE_BY, UNPROCESSED, folded
from sigedge.io.limits import MAX_JCAMP_BYTES, MAX_JCAMP_POINTS, check_limit
from sigedge.io.options import Options
from sigedge.io.selection import apply_options, find_columns, listing
from sigedge.io.table import labels
from sigedge.io.table.table import Table, distinct
from sigedge.io.table.to_recording import recording_of_table
from sigedge.io.text.decoding import open_text
from sigedge.io.text.to_table import read as read_text

_TABLES = ("XYDATA", "XYPOINTS")


@dataclass
class _Block:
    spelled: dict[str, str] = field(default_factory=dict)
    records: dict[str, str] = field(default_factory=dict)  # by folded label
    lines: list[str] = field(default_factory=list)  # of its table
    is_closed: bool = False

    def number(self, label: str, default: float | None = None) -> float:
        try:
            return float(self.records.get(label, str(default)).split()[0].replace(",", "."))
        except (ValueError, IndexError):
            raise SigedgeError(f"Its ##{label} is missing or not a number. Export it again.") from None


def read(path: Path, options: Options) -> Recording:
    check_limit(path.stat().st_size, MAX_JCAMP_BYTES, "bytes")
    with open_text(path, options.encoding) as file:
        every = _blocks(file)
    blocks = [block for block in every if block.lines]
    if not blocks:
        if any(block.records.keys() & {"NTUPLES", "PEAKTABLE", "PEAKASSIGNMENTS"} for block in every):
            raise SigedgeError(
                "It holds a peak table or NTUPLES, not a spectrum. Export it as XYDATA or as text."
            )
        return read_text(path, options)  # some instruments put these labels above a plain table
    names = distinct([block.records.get("TITLE") or "spectrum" for block in blocks])
    if options.variable is not None:
        chosen = find_columns(options.variable, [Column(name, np.empty(0)) for name in names])
        blocks, names = [blocks[at] for at in chosen], [names[at] for at in chosen]
    points = sum(int(np.nan_to_num(block.number("NPOINTS", 0), posinf=1e18)) for block in blocks)
    check_limit(points, MAX_JCAMP_POINTS, "points")
    axes, rows = zip(*map(_spectrum, blocks, names), strict=True)
    if any(
        len(axis.values) != len(axes[0].values) or not np.allclose(axis.values, axes[0].values)
        for axis in axes
    ):
        raise SigedgeError(f"Its blocks have different axes: {listing(names)}. Pick one with --variable.")
    if labels.time_unit(axes[0].unit):
        return recording_of_table(Table([axes[0], *rows]), options)

    extras = {row for row, block in zip(rows, blocks, strict=True) if folded(UNPROCESSED) in block.records}
    if len(extras) == len(rows):
        extras.clear()
    signals = [row for row in rows if row not in extras]
    recording = Recording(
        np.stack([row.values for row in signals]),
        axis=axes[0].values,
        axis_unit=labels.axis_unit(axes[0].unit) or axes[0].unit,
        names=tuple(row.name for row in signals),
        units=tuple(row.unit for row in signals),
        extras=tuple(row for row in rows if row in extras),
        made_by=blocks[0].records.get(folded(MADE_BY), ""),
        source=Origin(order=tuple(names), header=blocks[0].spelled),
    )
    return apply_options(recording, options)


def _blocks(lines: Iterable[str]) -> list[_Block]:
    blocks, label = [_Block()], ""
    for raw in lines:
        line = raw.partition("$$")[0].strip(" \t\n\0\x1a\ufeff")
        if line.startswith("##"):
            spelled, _, value = line[2:].partition("=")
            label = folded(spelled)
            if label == "TITLE":
                blocks.append(_Block())
            blocks[-1].is_closed |= label == "END"
            blocks[-1].records[label] = blocks[-1].spelled[spelled.strip()] = value.strip()
        elif line and label in _TABLES:
            blocks[-1].lines.append(line)
    return blocks


def _spectrum(block: _Block, name: str) -> tuple[Column, Column]:
    form = next(block.records[label] for label in _TABLES if label in block.records)
    if "++" in form:
        values = numbers.ordinates(block.lines, int(np.nan_to_num(block.number("NPOINTS"))))
        axis = np.linspace(block.number("FIRSTX"), block.number("LASTX"), len(values))
    elif re.fullmatch(r"\(?XY(\.\.XY)?\)?", form.replace(" ", "").upper()):
        axis, values = numbers.pairs(block.lines)
        axis = axis * block.number("XFACTOR", 1)
        if not block.is_closed and len(values) != block.number("NPOINTS", 0):
            raise SigedgeError(f"It is cut short after {len(values):,} points. Copy or export it again.")
    else:
        raise SigedgeError(f"Its table has the form {form!r}. Export it as (X++(Y..Y)) or (XY..XY).")
    if not values.size:
        raise SigedgeError("Its table is empty. Export it again.")
    unit = block.records.get("YUNITS", "")
    return Column("", axis, block.records.get("XUNITS", "")), Column(
        name, values * block.number("YFACTOR", 1), unit
    )

"""Frames from lines of text."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from sigedge.board.devices.base import Frames
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column
from sigedge.core.records import Record

_LINE_ENDS = bytes.maketrans(b"\r", b"\n")
_BYTES_A_FIELD = 64


class TextFormat(Record):
    """Columns count from 1."""

    separator: Annotated[str, Field(min_length=1)] | None = None  # by default commas, semicolons or blanks
    prefix: str = ""  # lines that lack it are other talk of the device
    fields: PositiveInt | None = None  # in a line, if some are unused
    columns: tuple[PositiveInt, ...] = ()
    counter_column: PositiveInt | None = None
    time_column: PositiveInt | None = None
    time_unit_s: PositiveFloat = 1.0
    counter_bits: Annotated[int, Field(ge=2, le=64)] = 64  # also of the time column
    counter_step: PositiveInt = 1


class TextParser:
    """Each line is a frame. One with the wrong number of fields, or a field that is no number, is lost."""

    def __init__(self, layout: TextFormat, channels: int) -> None:
        self.damaged = 0
        self.dtype = np.dtype(np.float64)
        self.mark_bits, self.mark_step = layout.counter_bits, layout.counter_step
        self.mark_tick_s = layout.time_unit_s if layout.time_column and not layout.counter_column else None
        marks = [column for column in (layout.counter_column, layout.time_column) if column]
        columns = (
            layout.columns or [n for n in range(1, channels + len(marks) + 1) if n not in marks][:channels]
        )
        self._fields = layout.fields or max(*columns, *marks, 1)
        if len(columns) != channels or max(*columns, *marks, 1) > self._fields:
            raise SigedgeError(f"text.columns must name {channels} of the {self._fields} fields of a line.")
        self._taken = [column - 1 for column in (*marks[:1], *columns)]
        self._carried = sorted(set(range(self._fields)) - set(self._taken))
        self._has_marks, self._layout = bool(marks), layout
        self.packet_frames = 1
        self._prefix = layout.prefix.encode()
        self._separator = layout.separator.encode() if layout.separator else None
        self.reset()

    def reset(self, mid_stream: bool = False) -> None:
        """Forget a connection. If the next starts `mid_stream`, its first line may lack leading digits."""
        self._partial, self._skips_line, self._lost = b"", mid_stream, 0
        self._has_line_ends = False

    def feed(self, data: bytes) -> list[Frames]:
        # Firmware sends the NUL that ends a C string, after the line end or in its place. Within a line,
        # it is a byte that the wire has garbled.
        self._has_line_ends = self._has_line_ends or b"\n" in data or b"\r" in data
        data = data.translate(_LINE_ENDS) if self._has_line_ends else data.replace(b"\0", b"\n")
        *lines, self._partial = (self._partial + data).split(b"\n")
        self._partial = self._partial.lstrip(b"\0")
        if lines and self._skips_line:
            lines, self._skips_line = lines[1:], False
        frames = self._parse(lines)
        if len(self._partial) > _BYTES_A_FIELD * self._fields + 4096:
            self._partial, self._skips_line = b"", True
            self.damaged, self._lost = self.damaged + 1, 1
        return frames

    def feed_whole(self, messages: list[bytes]) -> list[Frames]:
        return self.feed(b"\n".join(messages) + b"\n")

    def most_frames(self, data: bytes) -> int:
        """How many frames `data` can complete."""
        return max(data.count(b"\n"), data.count(b"\r")) + (not data.endswith((b"\n", b"\r")))

    def pause(self) -> list[Frames]:
        return []

    def _parse(self, lines: list[bytes]) -> list[Frames]:
        frames: list[Frames] = []
        rows: list[list[float]] = []
        others: list[list[bytes]] = []
        for padded in lines:
            line = padded.strip(b"\0")
            if (
                not line.strip()
                or not line.startswith(self._prefix)
                or line.startswith(b"#", len(self._prefix))
            ):
                continue
            try:
                fields = self._fields_of(line[len(self._prefix) :])
                rows.append(self._numbers(fields))
            except ValueError:
                frames += self._frames(rows, others)
                rows, others, self.damaged, self._lost = [], [], self.damaged + 1, self._lost + 1
            else:
                if self._carried:
                    others.append(fields)
        return frames + self._frames(rows, others)

    def _fields_of(self, line: bytes) -> list[bytes]:
        if self._separator:
            return line.split(self._separator)
        return line.replace(b",", b" ").replace(b";", b" ").split()

    def _numbers(self, fields: list[bytes]) -> list[float]:
        if len(fields) != self._fields:
            raise ValueError
        numbers = [float(fields[column]) for column in self._taken]
        if self._has_marks and not abs(numbers[0]) < 2.0**64:
            raise ValueError
        return numbers

    def _frames(self, rows: list[list[float]], lines: list[list[bytes]]) -> list[Frames]:
        if not rows:
            return []
        table, lost, self._lost = np.array(rows), self._lost, 0
        carried = tuple(
            Column(f"field {at + 1}", _column([one[at] for one in lines])) for at in self._carried
        )
        if not self._has_marks:
            return [Frames(table, lost=lost, carried=carried)]
        stamps_s = None
        if (at := self._layout.time_column) is not None:  # beside a counter it is carried, and may be text
            stamps = carried[self._carried.index(at - 1)].values if at - 1 in self._carried else table[:, 0]
            stamps_s = stamps * self._layout.time_unit_s if stamps.dtype.kind == "f" else None
        return [Frames(table[:, 1:], table[:, 0], stamps_s=stamps_s, carried=carried)]


def _column(fields: list[bytes]) -> Array:
    """As numbers if all are, and else as text."""
    try:
        return np.array([float(field) for field in fields])
    except ValueError:
        return np.array([field.strip().decode(errors="replace") for field in fields])

"""Frames from lines of text."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from sigedge.board.devices.base import Frames
from sigedge.core.errors import SigedgeError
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
        self._has_marks = bool(marks)
        self._prefix = layout.prefix.encode()
        self._separator = layout.separator.encode() if layout.separator else None
        self.reset()

    def reset(self, mid_stream: bool = False) -> None:
        """Forget a connection. If the next starts `mid_stream`, its first line may lack leading digits."""
        self._partial, self._skips_line, self._lost = b"", mid_stream, 0

    def feed(self, data: bytes) -> list[Frames]:
        *lines, self._partial = (self._partial + data.translate(_LINE_ENDS)).split(b"\n")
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
        for line in lines:
            if (
                not line.strip()
                or not line.startswith(self._prefix)
                or line.startswith(b"#", len(self._prefix))
            ):
                continue
            try:
                rows.append(self._numbers(line[len(self._prefix) :]))
            except ValueError:
                frames += self._frames(rows)
                rows, self.damaged, self._lost = [], self.damaged + 1, self._lost + 1
        return frames + self._frames(rows)

    def _numbers(self, line: bytes) -> list[float]:
        if self._separator:
            fields = line.split(self._separator)
        else:
            fields = line.replace(b",", b" ").replace(b";", b" ").split()
        if len(fields) != self._fields:
            raise ValueError
        numbers = [float(fields[column]) for column in self._taken]
        if self._has_marks and not abs(numbers[0]) < 2.0**64:
            raise ValueError
        return numbers

    def _frames(self, rows: list[list[float]]) -> list[Frames]:
        if not rows:
            return []
        table, lost, self._lost = np.array(rows), self._lost, 0
        return [Frames(table[:, 1:], table[:, 0]) if self._has_marks else Frames(table, lost=lost)]

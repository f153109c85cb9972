"""Sources that read files: the part they share, and the replay of one."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from sigedge.board.devices.addresses import ConfiguredPath
from sigedge.board.devices.base import WAIT_S, Source, new_numbering
from sigedge.board.inputs import is_journal, read, read_measured, read_one_run, read_variables
from sigedge.board.pipeline.blocks import Block
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind, Signal
from sigedge.io.named.layout import ELAPSED

_PIECE_VALUES = 1 << 16
_PACE_S = 0.005


class ReadingSource(Source):
    class Settings(Source.Settings):
        """With the options of `sigedge.read`."""

        columns: tuple[str | int, ...] | None = None
        variable: str | None = None
        dtype: str | None = None
        raw_channels: int | None = None
        axis_column: str | int | None = None
        decimal: Literal[".", ","] | None = None
        time_format: str | None = None
        encoding: str | None = None
        run: PositiveInt | None = None

    live = timed = False
    knows_losses = True

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._kind = self.signal.kind if settings.kind or settings.axis else kind

    def read_file(self, path: Path) -> Recording:
        recording = read_as_configured(path, self.settings, self._kind)
        if not recording.values.size:
            raise SigedgeError(f"{path} holds no samples. Give another.")
        return recording

    def described(self, recording: Recording) -> tuple[Recording, Signal]:
        """A file as the keys describe it, and what its frames mean."""
        recording = as_described(recording, self.settings)
        rate_hz, is_dated = self.settings.rate_hz or recording.signal.rate_hz, recording.start is not None
        signal = replace(recording.signal, rate_hz=rate_hz, is_dated=is_dated)
        signal = signal if signal.has_channels else replace(signal, units=signal.units[:1])
        return recording, signal.with_width(signal.width)


def block_of(recording: Recording, signal: Signal, time_s: float) -> Block:
    """All frames of a file, with the columns that it has beside its signals and its times."""
    block, timing = Block.of(recording, signal, 0, time_s), recording.source.time_columns
    carried = (column for column in recording.extras if column.name not in timing and signal.has_channels)
    return replace(block, carried=tuple(carried))


def piece_frames(signal: Signal) -> int:
    return max(1, _PIECE_VALUES // signal.width)


def configured_reading(settings: Source.Settings, kind: Kind | None) -> dict[str, Any]:
    """The options of `sigedge.read` that a source's keys give."""
    keys = ReadingSource.Settings.model_fields.keys() - Source.Settings.model_fields.keys()
    is_reading = isinstance(settings, ReadingSource.Settings)
    reading = {key.removeprefix("raw_"): getattr(settings, key) for key in keys if is_reading}
    if kind == "scans":
        return reading
    stated_kind = None if settings.kind == "scans" else settings.kind
    return reading | {"kind": stated_kind, "rate_hz": settings.rate_hz if kind == "time" else None}


def of_kind(recording: Recording, kind: Kind | None) -> Recording:
    """It is of `kind` if it states none. Scans look like any other rows."""
    return recording.as_kind("scans" if kind == "scans" else recording.kind or kind or "time")


def in_order(recording: Recording, names: tuple[str, ...]) -> Recording:
    """With its channels in the order of `names`, if these are its own names."""
    if names == recording.names or sorted(names) != sorted(recording.names) or len(set(names)) < len(names):
        return recording
    rows = [recording.names.index(name) for name in names]
    units = tuple(recording.units[row] for row in rows if recording.units)
    return replace(recording, values=recording.values[rows], names=names, units=units)


def read_as_configured(
    path: Path, settings: Source.Settings, kind: Kind | None, measured: bool = False, **reading: Any
) -> Recording:
    """A file, with a source's reading options and rate. It is of `kind` if it states none."""
    reading = configured_reading(settings, kind) | reading
    if kind == "scans" and not is_journal(path):  # in their stored type, which a lossless codec keeps
        variables = read_variables(path, measured=measured, **reading)
        stored = variables.values
        recording = Recording(stored.reshape(-1, stored.shape[-1]), kind="scans")
        if ELAPSED in variables.arrays and (dated := read(path, **reading)).kind == "scans":
            return replace(recording, start=dated.start, elapsed_s=dated.elapsed_s)
        return recording
    return of_kind((read_measured if measured else read_one_run)(path, **reading), kind)


def as_described(recording: Recording, settings: Source.Settings) -> Recording:
    """With the names, units and axis that a source's keys give."""
    given, rows = settings.described_signal(recording.kind), len(recording.values)
    recording, units = (
        in_order(recording, given.names),
        given.units * rows if len(given.units) == 1 else given.units,
    )
    recording = replace(recording, names=given.names or recording.names, units=units or recording.units)
    if (signal := settings.with_axis(recording.signal)) == recording.signal:
        return recording
    return replace(recording, axis=np.array(signal.axis) if signal.axis else None, axis_unit=signal.axis_unit)


class FileSource(ReadingSource):
    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        paced: bool = False
        repeat: bool = False

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"] if self.path.is_dir() else []

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._recording, signal = self.described(self.read_file(settings.path))
        if settings.paced and not signal.rate_hz:
            raise SigedgeError(
                f"A paced replay needs the rate, and {settings.path} states none. Give rate_hz."
            )
        self.signal = replace(signal, numbering=new_numbering())
        self.dtype, self.timed = self._recording.values.dtype, settings.paced
        self._sent = 0

    def open(self) -> None:
        self._opened_s, start_s = time.monotonic(), self._recording.start_s
        self._whole = block_of(self._recording, self.signal, time.time() if start_s is None else start_s)

    def read(self) -> Block | None:
        if self._sent >= self._whole.stop:
            if not self.settings.repeat:
                raise EOFError
            next_s = self._whole.time_of(self._sent) if self.signal.rate_hz else time.time()
            self._whole = replace(block_of(self._recording, self.signal, next_s), first=self._sent)
        rate_hz, count, due_s = self.signal.rate_hz, piece_frames(self.signal), 0.0
        if self.settings.paced and rate_hz:
            count = min(count, max(1, round(rate_hz * _PACE_S)))
            due_s = self._opened_s + (self._sent + count - 1) / rate_hz
            early_s = due_s - time.monotonic()
            time.sleep(min(max(early_s, 0), WAIT_S))
            if early_s > WAIT_S:
                return None
        block = self._whole.part(self._sent, self._sent + count)
        self._sent = block.stop
        return replace(block, arrived_s=due_s)

"""Sources that read files: the part they share, and the replay of one."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from sigedge.board.devices.addresses import ConfiguredPath
from sigedge.board.devices.base import WAIT_S, Frames, Source
from sigedge.board.inputs import read, read_measured, read_variables
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind, Signal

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

    live = timed = False

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._kind = settings.kind or kind

    def read_file(self, path: Path) -> tuple[Array, Signal, float | None]:
        """The file as [frames, width], what they mean, and the time of the first."""
        recording = read_as_configured(path, self.settings, self._kind)
        signal = replace(recording.signal, rate_hz=self.settings.rate_hz or recording.signal.rate_hz)
        signal = signal if signal.has_channels else replace(signal, units=signal.units[:1])
        return signal.oriented(recording.values), signal, recording.start_s

    @property
    def piece_frames(self) -> int:
        return max(1, _PIECE_VALUES // self.signal.width)


def read_as_configured(
    path: Path, settings: Source.Settings, kind: Kind | None, measured: bool = False, **reading: Any
) -> Recording:
    """A file, with a source's reading options, rate, names and units. It is of `kind` if it states none."""
    keys = ReadingSource.Settings.model_fields.keys() - Source.Settings.model_fields.keys()
    if isinstance(settings, ReadingSource.Settings):
        reading = {key.removeprefix("raw_"): getattr(settings, key) for key in keys} | reading
    if kind == "scans":  # in their stored type, which a lossless codec keeps
        stored = read_variables(path, measured=measured, **reading).values
        recording = Recording(stored.reshape(-1, stored.shape[-1]))
    else:
        stated: dict[str, Any] = {
            "kind": settings.kind,
            "rate_hz": settings.rate_hz if kind == "time" else None,
        }
        recording = (read_measured if measured else read)(path, **stated | reading)
    given, rows = settings.described_signal(kind), len(recording.values)
    units = given.units * rows if len(given.units) == 1 else given.units
    return replace(
        recording,
        kind=recording.kind or kind or "time",
        names=given.names or recording.names,
        units=units or recording.units,
    )


class FileSource(ReadingSource):
    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        paced: bool = False
        repeat: bool = False

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"] if self.path.is_dir() else []

    knows_losses = True

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._frames, self.signal, self._start_s = self.read_file(settings.path)
        if settings.paced and not self.signal.rate_hz:
            raise SigedgeError(
                f"A paced replay needs the rate, and {settings.path} states none. Give rate_hz."
            )
        if not self._frames.size:
            raise SigedgeError(f"{settings.path} holds no samples. Give another path.")
        self.dtype, self.timed = self._frames.dtype, settings.paced
        self._sent = 0

    def open(self) -> None:
        self._opened_s = time.monotonic()
        if self._start_s is None:
            self._start_s = time.time()

    def read(self) -> Frames | None:
        if self._sent >= len(self._frames) and not self.settings.repeat:
            raise EOFError
        rate_hz, count, due_s = self.signal.rate_hz, self.piece_frames, None
        if self.settings.paced and rate_hz:
            count = min(count, max(1, round(rate_hz * _PACE_S)))
            due_s = self._opened_s + (self._sent + count - 1) / rate_hz
            early_s = due_s - time.monotonic()
            time.sleep(min(max(early_s, 0), WAIT_S))
            if early_s > WAIT_S:
                return None
        values = self._frames[self._sent % len(self._frames) :][:count]
        time_s = (self._start_s or 0) + (self._sent / rate_hz if rate_hz else 0)
        self._sent += len(values)
        return Frames(values, time_s=time_s, arrived_s=due_s)

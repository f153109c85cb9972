"""Sources that read files: the part they share, and the replay of one."""

import time
from dataclasses import replace
from datetime import timezone
from pathlib import Path
from typing import Any, Literal

from sigedge.board.daemon.settings import ConfiguredPath
from sigedge.board.daemon.sources.base import WAIT_S, Frames, Source
from sigedge.board.journal.blocks import Signal, SignalKind
from sigedge.board.reading import read, read_variables
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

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

    def __init__(self, settings: Any, kind: SignalKind | None = None) -> None:
        super().__init__(settings, kind)
        self._kind, self._configured = settings.kind or kind, self.signal

    def read_file(self, path: Path) -> tuple[Array, Signal, float | None]:
        """The file as [frames, width], what they mean, and the time of the first."""
        given = self._configured
        keys = set(ReadingSource.Settings.model_fields) - set(Source.Settings.model_fields)
        reading = {key.removeprefix("raw_"): getattr(self.settings, key) for key in keys}
        if self._kind == "scans":  # in their stored type, which a lossless codec keeps
            stored = read_variables(path, **reading).values
            scans = stored.reshape(-1, stored.shape[-1])
            return scans, replace(given, width=scans.shape[1]), None
        is_timed = self._kind == "time" and given.rate_hz
        recording = read(
            path, **reading, rate_hz=given.rate_hz if is_timed else None, kind=self.settings.kind
        )
        if self._kind and recording.kind not in (None, self._kind):
            raise SigedgeError(
                f"{path} is of the kind {recording.kind}, and the model takes {self._kind}. "
                f'Use another model, or set kind = "{self._kind}".'
            )
        start = recording.start
        time_s = start.replace(tzinfo=start.tzinfo or timezone.utc).timestamp() if start else None
        if (self._kind or recording.kind) == "spectrum":
            frames, axis = recording.values, () if recording.axis is None else tuple(recording.axis.tolist())
            units = given.units or recording.units[:1]
            signal = replace(given, kind="spectrum", units=units, axis=axis, axis_unit=recording.axis_unit)
        else:
            frames, rate_hz = recording.values.T, given.rate_hz or recording.rate_hz
            names, units = given.names or recording.names, given.units or recording.units
            signal = replace(given, rate_hz=rate_hz, names=names, units=units)
        return frames, replace(signal, width=frames.shape[1]), time_s

    @property
    def piece_frames(self) -> int:
        return max(1, _PIECE_VALUES // self.signal.width)


class FileSource(ReadingSource):
    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        paced: bool = False
        repeat: bool = False

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"] if self.path.is_dir() else []

    knows_losses = True

    def __init__(self, settings: Any, kind: SignalKind | None = None) -> None:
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

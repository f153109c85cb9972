"""Files that an instrument's own program writes into a folder."""

import fnmatch
import math
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat

from sigedge.board.devices.addresses import ConfiguredPath
from sigedge.board.devices.base import WAIT_S, Frames
from sigedge.board.devices.replay import ReadingSource
from sigedge.board.devices.taken import Taken, TakenList
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind, Signal

_UNFINISHED = (".tmp", ".part", ".partial", "~")
_TAIL_BYTES = 64
_SCAN_SHARE = 0.05  # of the time, however many files there are


class FolderSource(ReadingSource):
    """Takes each file once it has stopped changing, oldest first. It changes nothing in the folder."""

    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        pattern: str = "*"
        settle_s: NonNegativeFloat = 1.0
        progress_directory: Annotated[ConfiguredPath, Field(validate_default=True)] = Path()

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"]

    waits_for_room = True

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._progress: TakenList | None = None
        self._settling: dict[str, tuple[Taken, float]] = {}
        self._pieces: Iterator[Frames] = iter(())
        self._next_scan_s = 0.0
        self._stops_after_file = False
        self._expected_s: float | None = None  # when the next frame of a time series is due

    def open(self) -> None:
        self._progress = self._progress or TakenList(self.settings.progress_directory, self.settings.path)
        self._stops_after_file = False

    def read(self) -> Frames | None:
        assert self._progress
        if piece := next(self._pieces, None):
            return piece
        time.sleep(WAIT_S)
        if (started_s := time.monotonic()) >= self._next_scan_s:
            self._pieces = self._take(self._settled(self._progress), self._progress)
            self._next_scan_s = started_s + (time.monotonic() - started_s) / _SCAN_SHARE
        return None

    def rest(self) -> list[Frames]:
        """The remainder of the file in hand, so that a restart does not repeat its beginning."""
        self._stops_after_file = True
        return list(self._pieces)

    def commit(self, older_than_s: float) -> None:
        if self._progress:
            self._progress.store(older_than_s)

    def _settled(self, progress: TakenList) -> list[tuple[Taken, str]]:
        """The files to take now, oldest first."""
        now_s, settling, names = time.monotonic(), {}, set()
        with os.scandir(self.settings.path) as entries:
            for entry in entries:
                names.add(name := entry.name)
                if name.startswith((".", "~")) or name.endswith(_UNFINISHED) or not entry.is_file():
                    continue
                with suppress(FileNotFoundError):
                    state = _state(entry.stat())
                    is_new = state[:2] != progress.taken.get(name, ())[:2]
                    if is_new and state.size_bytes and fnmatch.fnmatch(name, self.settings.pattern):
                        before = self._settling.get(name)
                        settling[name] = before if before and before[0] == state else (state, now_s)
        self._settling = settling
        progress.keep_only(names)
        quiet_s = self.settings.settle_s
        files = [(state, name) for name, (state, since_s) in settling.items() if now_s - since_s >= quiet_s]
        if files:  # the writer has moved on, so an open last line is as finished as it will be
            unchanged = ((taken, name) for name, taken in progress.taken.items() if name not in settling)
            files += [(taken, name) for taken, name in unchanged if taken.has_open_line]
        return sorted(files, key=lambda file: (file[0].modified_ns, file[1]))

    def _take(self, files: list[tuple[Taken, str]], progress: TakenList) -> Iterator[Frames]:
        for state, name in files:
            if self._stops_after_file:
                return
            path, before = self.settings.path / name, progress.taken.get(name, state)
            left_out = Taken(*state[:2], before.frames, before.checksum)
            try:
                frames, signal, start_s = self.read_file(path)
                if self._kind not in (None, signal.kind):
                    raise SigedgeError(f'{path} holds {signal}. If it does not, set kind = "{self._kind}".')
                has_open_line = name == files[-1][1] and signal.kind == "time" and _ends_mid_line(path)
                signal.with_width(signal.width)
                if _state(path.stat())[:2] != state[:2]:
                    continue  # it changed meanwhile, and will settle again
            except Exception as error:  # no one file may block those after it
                self._note_left_out(f"{error} A restart tries it again.")
                progress.add(name, left_out, outlives_run=False)
                continue
            if not self._is_alike(frames, signal):
                self._note_left_out(f"{path} differs from the first in its size, type, rate, units or axis.")
                progress.add(name, left_out)
                continue
            self.knows_losses = signal.kind == "time" and bool(start_s and signal.rate_hz)
            frames = frames[: len(frames) - has_open_line]
            grew = _checksum(frames[: before.frames]) == before.checksum
            yield from self._pieces_of(frames, before.frames if grew else 0, start_s)
            progress.add(name, Taken(*state[:2], len(frames), _checksum(frames), has_open_line))

    def _note_left_out(self, reason: str) -> None:
        self.damaged, self.last_damage = self.damaged + 1, f"A file was left out. {reason}"

    def _is_alike(self, frames: Array, signal: Signal) -> bool:
        """The first file says what all must be like."""
        if not self.signal.width:
            self.signal, self.dtype = signal, frames.dtype
        known = self.signal
        return (
            (signal.width, signal.units, frames.dtype) == (known.width, known.units, self.dtype)
            and math.isclose(signal.rate_hz or 0, known.rate_hz or 0, rel_tol=1e-3)
            and len(signal.axis) == len(known.axis)
            and np.allclose(signal.axis, known.axis, rtol=1e-5, atol=0)
        )

    def _pieces_of(self, frames: Array, first: int, start_s: float | None) -> Iterator[Frames]:
        rate_hz = self.signal.rate_hz
        for start in range(first, len(frames), self.piece_frames):
            values, time_s, lost = frames[start : start + self.piece_frames], start_s, 0
            if self.knows_losses and start_s and rate_hz:
                time_s = start_s + start / rate_hz
                lost = max(0, round((time_s - (self._expected_s or time_s)) * rate_hz))
                self._expected_s = time_s + len(values) / rate_hz
            yield Frames(values, lost=lost, time_s=time_s)


def _state(status: os.stat_result) -> Taken:
    return Taken(status.st_mtime_ns, status.st_size)


def _ends_mid_line(path: Path) -> bool:
    """A program that buffers its log stops anywhere, so that 1529.375 may stand there as 15."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return bool(re.fullmatch(rb"[\s -~]*[^\r\n]", file.read(_TAIL_BYTES)))


def _checksum(frames: Array) -> int:
    return zlib.crc32(frames.tobytes())

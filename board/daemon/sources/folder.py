"""Files that an instrument's own program writes into a folder."""

import fnmatch
import json
import math
import os
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat

from sigedge.board.daemon.settings import ConfiguredPath
from sigedge.board.daemon.sources.base import WAIT_S, Frames, completed
from sigedge.board.daemon.sources.replay import ReadingSource
from sigedge.board.journal.blocks import SignalKind
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import whole_file

_UNFINISHED = (".tmp", ".part", ".partial", "~")
_STORED_AFTER_S = 3.0  # by then a file's frames are in the sinks; a kill before that repeats them
_SCAN_SHARE = 0.05  # of the time, however many files there are


class _Taken(NamedTuple):
    modified_ns: int
    size_bytes: int
    frames: int = 0
    checksum: int = 0  # of those frames, to tell a file that grew from one that was replaced


class _Progress:
    """Which files have been taken, kept as lines of JSON so that a restart neither repeats nor skips any."""

    def __init__(self, directory: Path, folder: Path) -> None:
        self.taken: dict[str, _Taken] = {}
        self._path = path = directory / f".sigedge-taken-{zlib.crc32(bytes(folder.resolve())):08x}.jsonl"
        self._unstored: deque[tuple[float, str]] = deque()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError):  # the last line may be cut
                name, *numbers = json.loads(line)
                self.taken[name] = _Taken(*numbers)
        self.keep_only(set(os.listdir(folder)))  # noqa: PTH208 - the names alone
        with whole_file(path) as scratch:
            scratch.write_text("".join(map(self._line, self.taken)))

    def keep_only(self, names: set[str]) -> None:
        if names:  # a share that is not mounted looks like an empty folder
            self.taken = {name: taken for name, taken in self.taken.items() if name in names}

    def add(self, name: str, taken: _Taken) -> None:
        self.taken[name] = taken
        self._unstored.append((time.monotonic(), self._line(name)))

    def store(self, older_than_s: float) -> None:
        while self._unstored and time.monotonic() - self._unstored[0][0] >= older_than_s:
            with self._path.open("a") as file:
                file.write(self._unstored[0][1])
            self._unstored.popleft()

    def _line(self, name: str) -> str:
        return json.dumps([name, *self.taken[name]]) + "\n"


class FolderSource(ReadingSource):
    """Takes each file once it has stopped changing, oldest first. It changes nothing in the folder."""

    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        pattern: str = "*"
        settle_s: NonNegativeFloat = 1.0
        progress_directory: Annotated[ConfiguredPath, Field(validate_default=True)] = Path()

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"]

    def __init__(self, settings: Any, kind: SignalKind | None = None) -> None:
        super().__init__(settings, kind)
        self._progress: _Progress | None = None
        self._settling: dict[str, tuple[_Taken, float]] = {}
        self._pieces: Iterator[Frames] = iter(())
        self._next_scan_s = 0.0
        self._stops_after_file = False
        self._expected_s: float | None = None  # when the next frame of a time series is due

    def open(self) -> None:
        self._progress = self._progress or _Progress(self.settings.progress_directory, self.settings.path)
        self._stops_after_file = False

    def read(self) -> Frames | None:
        assert self._progress
        self._progress.store(_STORED_AFTER_S)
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

    def close(self) -> None:
        if self._progress:
            self._progress.store(0)

    def _settled(self, progress: _Progress) -> list[tuple[_Taken, str]]:
        now_s, settling, names = time.monotonic(), {}, set()
        with os.scandir(self.settings.path) as entries:
            for entry in entries:
                names.add(name := entry.name)
                if name.startswith((".", "~")) or name.endswith(_UNFINISHED) or not entry.is_file():
                    continue
                with suppress(FileNotFoundError):
                    state = _Taken(entry.stat().st_mtime_ns, entry.stat().st_size)
                    is_new = state[:2] != progress.taken.get(name, ())[:2]
                    if is_new and state.size_bytes and fnmatch.fnmatch(name, self.settings.pattern):
                        before = self._settling.get(name)
                        settling[name] = before if before and before[0] == state else (state, now_s)
        self._settling = settling
        progress.keep_only(names)
        quiet_s = self.settings.settle_s
        return [(state, name) for name, (state, since_s) in settling.items() if now_s - since_s >= quiet_s]

    def _take(self, files: list[tuple[_Taken, str]], progress: _Progress) -> Iterator[Frames]:
        for state, name in sorted(files, key=lambda file: (file[0].modified_ns, file[1])):
            if self._stops_after_file:
                return
            before = progress.taken.get(name, state)
            try:
                frames, start_s = self._alike(self.settings.path / name)
            except Exception as error:  # no one file may block those after it
                self.damaged, self.last_damage = self.damaged + 1, f"A file was left out. {error}"
                progress.add(name, state._replace(frames=before.frames, checksum=before.checksum))
                continue
            grew = _checksum(frames[: before.frames]) == before.checksum
            yield from self._pieces_of(frames, before.frames if grew else 0, start_s)
            progress.add(name, state._replace(frames=len(frames), checksum=_checksum(frames)))

    def _alike(self, path: Path) -> tuple[Array, float | None]:
        frames, signal, start_s = self.read_file(path)
        if not self.signal.width:
            completed(signal, signal.width)
            self.signal, self.dtype = signal, frames.dtype
        known = self.signal
        same_rate = math.isclose(signal.rate_hz or 0, known.rate_hz or 0, rel_tol=1e-3)
        is_alike = (signal.width, signal.units, frames.dtype) == (known.width, known.units, self.dtype)
        is_alike = is_alike and len(signal.axis) == len(known.axis) and same_rate
        if not is_alike or not np.allclose(signal.axis, known.axis, rtol=1e-5, atol=0):
            raise SigedgeError(f"{path} differs from the first file in its size, type, rate, units or axis.")
        self.knows_losses = known.kind == "time" and bool(start_s and known.rate_hz)
        return frames, start_s

    def _pieces_of(self, frames: Array, first: int, start_s: float | None) -> Iterator[Frames]:
        rate_hz = self.signal.rate_hz
        for start in range(first, len(frames), self.piece_frames):
            values, time_s, lost = frames[start : start + self.piece_frames], start_s, 0
            if self.knows_losses and start_s and rate_hz:
                time_s = start_s + start / rate_hz
                lost = max(0, round((time_s - (self._expected_s or time_s)) * rate_hz))
                self._expected_s = time_s + len(values) / rate_hz
            yield Frames(values, lost=lost, time_s=time_s)


def _checksum(frames: Array) -> int:
    return zlib.crc32(frames.tobytes())

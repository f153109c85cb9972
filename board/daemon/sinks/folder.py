"""The folder of a file sink, with its raw/: who writes into it, how it grows, and what is deleted from it."""

import errno
import fcntl
import math
import os
import threading
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from sigedge.board.daemon.disk import Growth, require_room
from sigedge.board.daemon.settings import QueueMegabytes
from sigedge.board.daemon.tally import Tally
from sigedge.board.journal.layout import RAW_FOLDER
from sigedge.board.journal.runs import numbered_files
from sigedge.core.records import Record

_WARNING_S = 7 * 86400
_SETTLING_S, _UNTIMED_SETTLING_S = 10.0, 3600.0  # files come in bursts, which say little of the days ahead


class Rotation(Record):
    rotate_s: PositiveFloat = 3600
    rotate_mb: Annotated[float, Field(gt=0, le=1000)] = 64
    # Retention is by size and count, never by age: a clock that jumps ahead would delete everything.
    keep_gb: PositiveFloat | None = None
    keep_files: Annotated[int, Field(ge=2)] | None = None
    reserve_gb: NonNegativeFloat | None = None
    queue_mb: QueueMegabytes = 16


class Folder:
    """Its writers' threads share it."""

    def __init__(self, path: Path, rotation: Rotation, writers: int, tally: Tally) -> None:
        self.path, self.rotation, self._writers, self._tally = path, rotation, writers, tally
        self.largest_bytes = min(1e6 * rotation.rotate_mb, 1e9 * (rotation.keep_gb or math.inf) / 4 / writers)
        self._descriptor, self._lock = -1, threading.Lock()
        self._used_bytes = 0

    def open(self, is_timed: bool) -> None:
        self.claim()
        self._growth = Growth(
            self.path, self.rotation.reserve_gb, _SETTLING_S if is_timed else _UNTIMED_SETTLING_S
        )

    def close(self) -> None:
        self._growth.end()
        self._release()

    def claim(self) -> None:
        """Locks it, again if it was deleted or moved. Raises BlockingIOError if another daemon has it."""
        with self._lock:
            is_held = self._descriptor >= 0 and self.path.is_dir()
            if is_held and os.path.samestat(self.path.stat(), os.fstat(self._descriptor)):
                return
            self._release()
            self.path.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._release()
                raise BlockingIOError(errno.EAGAIN, "Another daemon writes into it") from None

    def admit(self, size_bytes: int) -> None:
        """Raises unless that much may be written."""
        self.claim()
        require_room(self.path, size_bytes, self.rotation.reserve_gb)
        with self._lock:
            self._growth.written_bytes += size_bytes
            self._used_bytes += size_bytes

    def sync(self) -> None:
        """Makes the names of new files outlast a power cut."""
        for folder in filter(Path.is_dir, (self.path, self.path / RAW_FOLDER)):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def make_room(self, own: Path, size_bytes: float) -> None:
        """Deletes what may not be kept, before a file of that size begins in `own`: it or its raw/."""
        rotation = self.rotation
        if not (rotation.keep_gb or rotation.keep_files):
            return
        with self._lock:
            folders = [one for one in (self.path, self.path / RAW_FOLDER) if one.is_dir()]
            files = {one: [(path, path.stat()) for _, path in numbered_files(one)] for one in folders}
            while rotation.keep_files and len(files.get(own, ())) >= rotation.keep_files:
                files[own].pop(0)[0].unlink()
            self._used_bytes = sum(status.st_size for some in files.values() for _, status in some)
            # The other writer's file may still grow to its full size.
            size_bytes += (self._writers - 1) * self.largest_bytes
            while self._used_bytes + size_bytes > 1e9 * (rotation.keep_gb or math.inf):
                # The newest of each folder stays, as it tells a restart where to go on.
                if not (older := [some for some in files.values() if len(some) > 1]):
                    break
                path, status = min(older, key=lambda some: some[0][1].st_mtime_ns).pop(0)
                path.unlink()
                self._used_bytes -= status.st_size

    def full_in_s(self) -> float | None:
        """Warns if the disk fills soon."""
        rotation, growth = self.rotation, self._growth
        file_bytes = min(self._writers * self.largest_bytes, growth.bytes_per_s * rotation.rotate_s)
        most_bytes = min(
            1e9 * (rotation.keep_gb or math.inf), (rotation.keep_files or math.inf) * (file_bytes or 1)
        )
        growth.headroom_bytes = max(0.0, most_bytes - self._used_bytes)
        left_s, topic = growth.full_in_s(), f"{self.path} fills"
        if left_s is None or left_s > _WARNING_S:
            self._tally.clear(topic)
        else:
            self._tally.warn(
                topic, f"The disk of {self.path} fills {_within(left_s)}. Make room, or give keep_gb."
            )
        return left_s

    def _release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1


def _within(seconds: float) -> str:
    """In few different words, as each is logged."""
    if seconds > 86400:
        return f"within {math.ceil(seconds / 86400)} days"
    return "within a day" if seconds > 3600 else "within an hour"

"""The thread that writes one folder's files."""

import math
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import Field, PositiveFloat

from sigedge.board.daemon.queues import BlockQueue
from sigedge.board.daemon.settings import QueueMegabytes
from sigedge.board.daemon.sinks.base import Context
from sigedge.board.daemon.tally import RECENT_S
from sigedge.board.journal.layout import SUFFIX, block_bytes, header_bytes, numbered_files
from sigedge.board.pipeline.blocks import Block, Flag, joined
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record
from sigedge.core.signal import Signal
from sigedge.core.storage import whole_file

_WRITE_EVERY_S, _SYNC_EVERY_S, _RETRY_S = 0.15, 1.0, 0.5
_WRITE_BYTES = 1 << 19


class Rotation(Record):
    rotate_s: PositiveFloat = 3600
    rotate_mb: Annotated[float, Field(gt=0, le=1000)] = 64
    # Retention is by size and count, never by age: a clock that jumps ahead would delete everything.
    keep_gb: PositiveFloat | None = None
    keep_files: Annotated[int, Field(ge=2)] | None = None
    queue_mb: QueueMegabytes = 16


class RotatingWriter:
    """A file appears with its header and first blocks complete, and is then only appended to."""

    def __init__(self, folder: Path, rotation: Rotation, context: Context) -> None:
        self.folder = folder
        self.waits_for_room, self._retries_until = False, context.retries_until
        self._rotation, self._tally, self._waits = rotation, context.tally, not context.live
        self._largest_bytes = min(1e6 * rotation.rotate_mb, 1e9 * (rotation.keep_gb or math.inf) / 4)
        self._queue = BlockQueue(1e6 * rotation.queue_mb)
        self._thread = threading.Thread(target=self._run, name=f"{self._tally.name} files", daemon=True)
        self._file: BinaryIO | None = None
        self._signal: Signal | None = None
        self._number = self._offset = self._size_bytes = self._written_stop = 0
        self._next_flags = Flag.NONE
        self._opened_s = self._synced_s = 0.0

    def start(self) -> None:
        self._number = max((number for number, _ in numbered_files(self.folder)), default=0)
        self._thread.start()

    def continue_after(self, offset: int, flags: Flag) -> None:
        """Store frame 0 as `offset`, with `flags` added."""
        self._offset, self._next_flags = offset, flags

    def put(self, block: Block) -> None:
        while not self._queue.put(block, 1.0 if self._waits else 0):
            if not self._waits or not self._thread.is_alive():
                self._tally.count("undelivered_frames", block.frames)
                self._tally.report(f"{self.folder} slow", f"The disk of {self.folder} is too slow.", RECENT_S)
                return

    def close(self) -> None:
        self._queue.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._queue.ended:
            blocks = self._queue.take(_SYNC_EVERY_S, _WRITE_BYTES)
            for _, alike in groupby(joined(blocks), lambda block: id(block.signal)):
                self._store(list(alike))
            self._sync(_SYNC_EVERY_S)
            if blocks:
                self._queue.gather(_WRITE_EVERY_S, _WRITE_BYTES)  # fewer, larger blocks
        self._close_file()

    def _store(self, blocks: list[Block]) -> None:
        flags = self._next_flags | (Flag.GAP if blocks[0].first > self._written_stop else Flag.NONE)
        blocks[0] = replace(blocks[0], flags=blocks[0].flags | flags)
        data = b"".join(block_bytes(block, self._offset) for block in blocks)
        # What follows a loss stays unwritten too, since a restart brings all of it again.
        has_given_up = self.waits_for_room
        while has_given_up or not self._write(blocks[0], data):
            self.waits_for_room = self._retries_until is not None
            if not self._retries_until or self._retries_until.wait(_RETRY_S):
                self._tally.count("undelivered_frames", sum(block.frames for block in blocks))
                return
        self.waits_for_room, self._next_flags, self._written_stop = False, Flag.NONE, blocks[-1].stop

    def _write(self, first: Block, data: bytes) -> bool:
        try:
            if self._file and self._goes_on(self._file, first.signal):
                self._append(self._file, data)
            else:
                self._begin_file(first, data)
        except (OSError, SigedgeError) as error:
            self._close_file()
            self._report(error)
            return False
        self._tally.clear(str(self.folder), f"{self.folder} can be written again.")
        return True

    def _goes_on(self, file: BinaryIO, signal: Signal) -> bool:
        is_young = time.monotonic() - self._opened_s < self._rotation.rotate_s
        is_there = os.fstat(file.fileno()).st_nlink > 0
        return signal is self._signal and self._size_bytes < self._largest_bytes and is_young and is_there

    def _append(self, file: BinaryIO, data: bytes) -> None:
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(self._size_bytes)
            raise
        self._size_bytes += len(data)

    def _begin_file(self, block: Block, data: bytes) -> None:
        self._close_file()
        data = header_bytes(block.signal) + data
        self._apply_retention(max(self._largest_bytes, len(data)))
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(block.time_s))
        path = self.folder / f"{self._number + 1:08d}-{stamp}{SUFFIX}"
        with whole_file(path) as scratch:
            self._size_bytes = scratch.write_bytes(data)
        self._number += 1
        self._file, self._signal = path.open("ab", buffering=0), block.signal
        self._opened_s = self._synced_s = time.monotonic()

    def _apply_retention(self, size_bytes: float) -> None:
        """Makes room for a file of that size. The newest stays, as it tells a restart where to go on."""
        rotation = self._rotation
        if not (rotation.keep_gb or rotation.keep_files) or not self.folder.is_dir():
            return
        most_bytes, most_files = 1e9 * (rotation.keep_gb or math.inf), rotation.keep_files or math.inf
        for count, (_, path) in enumerate(reversed(numbered_files(self.folder)), 2):
            size_bytes += path.stat().st_size
            if count > 2 and (size_bytes > most_bytes or count > most_files):
                path.unlink()

    def _sync(self, every_s: float) -> None:
        if self._file and time.monotonic() - self._synced_s >= every_s:
            self._synced_s = time.monotonic()
            try:
                os.fsync(self._file.fileno())
            except OSError as error:
                self._report(error)

    def _close_file(self) -> None:
        self._sync(0)
        if self._file:
            with suppress(OSError):  # the sync has reported it
                self._file.close()
            self._file = None

    def _report(self, error: Exception) -> None:
        cause = getattr(error.__cause__ or error, "strerror", None) or error
        fate = "the source waits" if self._retries_until else "frames are lost"
        self._tally.report(str(self.folder), f"Cannot write into {self.folder}, so {fate}: {cause}.")

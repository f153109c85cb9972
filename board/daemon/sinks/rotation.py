"""The thread that writes one folder's files."""

import math
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from sigedge.board.daemon.disk import cause_of
from sigedge.board.daemon.queues import BlockQueue
from sigedge.board.daemon.sinks.base import Context, Store
from sigedge.board.daemon.sinks.folder import Folder
from sigedge.board.daemon.tally import RECENT_S
from sigedge.board.journal.layout import SUFFIX, Header, block_bytes, header_bytes
from sigedge.board.journal.runs import numbered_files
from sigedge.board.pipeline.blocks import Block, Flag, joined
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import whole_file

_WRITE_EVERY_S, _SYNC_EVERY_S, _RETRY_S = 0.15, 1.0, 0.5
_WRITE_BYTES = 1 << 19
_BACKWARDS_S = 30.0  # times within a file never go back by more, so that its ends tell what it holds


class RotatingWriter(Store):
    """A file appears with its header and first blocks complete, and is then only appended to."""

    def __init__(self, path: Path, folder: Folder, offsets: Mapping[str, int], context: Context) -> None:
        self.path, self._folder, self._offsets, self._context = path, folder, offsets, context
        self._tally, self._queue = context.tally, BlockQueue(1e6 * folder.rotation.queue_mb)
        self._thread = threading.Thread(target=self._run, name=f"{self._tally.name} files", daemon=True)
        self._file: BinaryIO | None = None
        self._header: Header | None = None
        self._last: Block | None = None  # that was written
        self._number = self._size_bytes = self._handled = 0
        self._opened_s = self._synced_s = 0.0
        self._latest_s, self._has_failed = -math.inf, False

    def start(self) -> None:
        self.path.mkdir(exist_ok=True)
        self._thread.start()

    def put(self, block: Block) -> None:
        while not self._queue.put(block, 0 if self._context.live else 1.0):
            if self._context.live or not self._thread.is_alive():
                self._tally.count("undelivered_frames", block.frames)
                self._tally.report(f"{self.path} slow", f"The disk of {self.path} is too slow.", RECENT_S)
                return
        self.accepted += 1

    def close(self) -> None:
        self._queue.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._queue.ended:
            blocks = self._queue.take(_WRITE_EVERY_S, _WRITE_BYTES)
            for begins_file, some in self._by_file(blocks):
                self._store(some, begins_file)
            self._handled += len(blocks)
            self._sync(_SYNC_EVERY_S)
            if blocks:
                self._queue.gather(_WRITE_EVERY_S, _WRITE_BYTES)  # fewer, larger blocks
            else:
                with suppress(OSError):  # the next write reports it
                    self._folder.claim()
        self._close_file()

    def _by_file(self, blocks: list[Block]) -> Iterator[tuple[bool, list[Block]]]:
        """Groups that can stand in one file, and whether each must begin one."""
        begins_file, group = False, list[Block]()
        for block in joined(blocks):
            header = Header.of(block, self._offsets[block.signal.numbering])
            is_out_of_order = block.flags & Flag.CLOCK_JUMP or block.time_s < self._latest_s - _BACKWARDS_S
            if is_out_of_order or header != self._header:
                yield from [(begins_file, group)] if group else ()
                begins_file, group, self._header, self._latest_s = True, [], header, block.time_s
            self._latest_s = max(self._latest_s, block.time_s)
            group.append(block)
        yield from [(begins_file, group)] if group else ()

    def _store(self, blocks: list[Block], begins_file: bool) -> None:
        last, head = self._last, blocks[0]
        if last and last.signal.numbering == head.signal.numbering and head.first > last.stop:
            blocks[0] = replace(head, flags=head.flags | Flag.GAP)
        if begins_file:
            self._close_file()
        data = b"".join(block_bytes(block, self._offsets[head.signal.numbering]) for block in blocks)
        # What follows a loss stays unwritten too, since a restart brings all of it again.
        has_given_up = self.waits_for_room
        while has_given_up or not self._write(head, data):
            self.waits_for_room = self._context.resumes
            if not self._context.resumes:
                return self._tally.count("undelivered_frames", sum(block.frames for block in blocks))
            if self._context.stopping.wait(_RETRY_S):
                return None
        self.waits_for_room, self._last = False, replace(blocks[-1], data=b"", carried=())
        return None

    def _write(self, first: Block, data: bytes) -> bool:
        try:
            if self._file and self._goes_on(self._file):
                self._folder.admit(len(data))
                self._append(self._file, data)
            else:
                self._begin_file(first, data)
        except (OSError, SigedgeError) as error:
            self._close_file()
            self._report(error)
            return False
        self._tally.clear(str(self.path), f"{self.path} can be written again.")
        return True

    def _goes_on(self, file: BinaryIO) -> bool:
        is_young = time.monotonic() - self._opened_s < self._folder.rotation.rotate_s
        return is_young and self._size_bytes < self._folder.largest_bytes and Path(file.name).exists()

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
        data = header_bytes(Header.of(block, self._offsets[block.signal.numbering])) + data
        self._folder.claim()
        self._folder.make_room(self.path, max(self._folder.largest_bytes, len(data)))
        self._folder.admit(len(data))
        self.path.mkdir(exist_ok=True)
        self._number = self._number or max((number for number, _ in numbered_files(self.path)), default=0)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(block.time_s))
        path = self.path / f"{self._number + 1:08d}-{stamp}{SUFFIX}"
        with whole_file(path) as scratch:
            self._size_bytes = scratch.write_bytes(data)
        self._number += 1
        self._file = path.open("ab", buffering=0)
        self._opened_s = self._synced_s = time.monotonic()

    def _sync(self, every_s: float) -> None:
        if (self.stored == self._handled and every_s) or time.monotonic() - self._synced_s < every_s:
            return
        self._synced_s = time.monotonic()
        try:
            if self._file:
                os.fsync(self._file.fileno())
                if self._context.resumes:
                    self._folder.sync()
        except OSError as error:
            self._has_failed = self._context.resumes
            self._report(error)
        if not (self.waits_for_room or self._has_failed):
            self.stored = self._handled

    def _close_file(self) -> None:
        self._sync(0)
        if self._file:
            with suppress(OSError):  # the sync has reported it
                self._file.close()
            self._file = None

    def _report(self, error: Exception) -> None:
        if isinstance(error, BlockingIOError):
            self._number = 0  # the other daemon's files take numbers too
        fate = "the source waits" if self._context.resumes else "frames are lost"
        self._tally.report(str(self.path), f"Cannot write into {self.path}, so {fate}: {cause_of(error)}.")

"""The frames of a live source that wait for the model: in memory, and on disk once it is behind."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from sigedge.board.daemon.disk import cause_of, require_room
from sigedge.board.daemon.queues import BlockQueue, cost_bytes
from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.journal.layout import SUFFIX, read_blocks, write_blocks
from sigedge.board.journal.runs import numbered_files, read_file
from sigedge.board.pipeline.blocks import Block, Flag, joined
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_TICK_S, _RETRY_S, _LONGEST_WAIT_S = 0.05, 1.0, 1.0
_FILE_BYTES = 1 << 22


class Shelf:
    """A folder of small files of input, whose names sort in the order of their frames."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers: dict[str, int] = {}  # of the files of each numbering

    def paths(self) -> list[Path]:
        return [path for _, path in numbered_files(self.folder)] if self.folder.is_dir() else []

    def adopt(self, path: Path, signal: Signal) -> None:
        self._numbers[signal.numbering] = int(path.name.partition("-")[0])

    def write(self, blocks: Sequence[Block]) -> Path:
        """The blocks are of one signal."""
        numbering = blocks[0].signal.numbering
        if numbering not in self._numbers:
            known = [*self._numbers.values(), *(int(path.name.partition("-")[0]) for path in self.paths())]
            self._numbers[numbering] = max(known, default=0) + 1
        require_room(self.folder, sum(map(cost_bytes, blocks)))
        name = f"{self._numbers[numbering]:08d}-{blocks[0].first:020d}-{blocks[-1].stop:020d}{SUFFIX}"
        write_blocks(self.folder / name, joined(blocks))
        return self.folder / name


@dataclass(eq=False)
class _Batch:
    blocks: list[Block]  # until they are on disk
    frames: int
    arrived_s: float
    signal: Signal | None = None  # None if an earlier start left it
    path: Path | None = None
    cost_bytes: int = 0


class Backlog(BlockQueue):
    """A queue whose older blocks move to disk, and stay there until their results are stored."""

    def __init__(self, capacity_bytes: float, folder: Path, max_lag_s: float, tally: Tally) -> None:
        super().__init__(capacity_bytes)
        self._shelf, self._max_lag_s, self._tally = Shelf(folder), max_lag_s, tally
        self._batches: deque[_Batch] = deque()  # they come before the blocks in memory
        self._batched_bytes = 0  # of those that are not on disk yet
        self._given: deque[tuple[int, _Batch]] = deque()  # each with the count of frames given up to its end
        self._given_frames, self._stops = 0, dict[str, int]()
        self._can_write, self._ending = True, threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"{tally.name} backlog", daemon=True)

    @property
    def ended(self) -> bool:
        return super().ended and not self._batches

    @property
    def waiting_frames(self) -> int:
        return sum(batch.frames for batch in self._batches.copy())

    @property
    def awaits_commit(self) -> bool:
        return bool(self._given)

    def start(self) -> None:
        for path in self._shelf.paths():
            try:
                if file := read_file(path):
                    self._shelf.adopt(path, file.header.signal)
                    frames = file.end.stop - int(path.name.split("-")[1])
                    self._batches.append(_Batch([], frames, time.monotonic(), path=path))
            except (OSError, SigedgeError, ValueError) as error:
                self._tally.report("backlog", f"Cannot read {path}: {cause_of(error)}", RECENT_S)
        if self._batches:
            self._tally.note(f"{self.waiting_frames:,} frames from before the restart are processed first.")
        self._thread.start()

    def put(self, block: Block, wait_s: float = 0) -> bool:
        """While the disk takes them, a burst waits for it."""
        return super().put(block, _LONGEST_WAIT_S if self._can_write else wait_s)

    def take(self, wait_s: float, most_bytes: float = float("inf")) -> list[Block]:
        with self._changed:
            self._changed.wait_for(lambda: self._batches or self._blocks or self._closed, wait_s)
            batch = self._batches.popleft() if self._batches else None
            blocks = batch.blocks if batch else super().take(0, most_bytes)
            if batch:
                self._release(batch)
        if batch and not blocks:
            blocks = self._read(batch)
        self._given_frames += sum(block.frames for block in blocks)
        if batch:
            self._given.append((self._given_frames, batch))
        return blocks

    def commit(self, frames: int) -> None:
        """The sinks have stored the results of that many of the frames that it gave."""
        while self._given and self._given[0][0] <= frames:
            with self._changed:
                batch = self._given.popleft()[1]
                batch.frames = 0  # which tells a write that is under way
            if batch.path:
                batch.path.unlink(missing_ok=True)

    def end(self, unfinished: Sequence[Block]) -> int:
        """Puts all that has no result on disk for the next start, and returns how many frames that is."""
        self._ending.set()
        self._thread.join()
        for _, alike in groupby(reversed(unfinished), lambda block: id(block.signal)):
            self._batches.appendleft(self._batch_of(list(alike)[::-1]))
        while self._blocks:
            self._gather()
        self._store()
        self._tally.count("dropped_frames", sum(batch.frames for batch in self._batches if not batch.path))
        return sum(batch.frames for batch in self._batches if batch.path)

    def _run(self) -> None:
        while not self._ending.is_set():
            self.gather(_TICK_S, _FILE_BYTES)
            with self._changed:
                is_late = self._blocks and time.monotonic() - self._blocks[0].arrived_s > self._max_lag_s
                is_behind = is_late or self.size_bytes - self._batched_bytes >= self._enough_bytes
                if is_behind:
                    self._gather()
            if is_behind:
                self._tally.report(
                    "overload", "The model is behind, so frames wait for it on disk.", RECENT_S
                )
            if (self._batched_bytes and not self._store()) or self._closed:
                self._ending.wait(_TICK_S if self._can_write else _RETRY_S)

    def _gather(self) -> None:
        """Makes a batch of the oldest blocks."""
        blocks, size_bytes = [self._blocks.popleft()], 0
        while self._blocks and self._blocks[0].signal is blocks[0].signal and size_bytes < _FILE_BYTES:
            blocks.append(self._blocks.popleft())
            size_bytes += cost_bytes(blocks[-1])
        self._batches.append(batch := self._batch_of(blocks))
        batch.cost_bytes = sum(map(cost_bytes, blocks))
        self._batched_bytes += batch.cost_bytes

    @staticmethod
    def _batch_of(blocks: list[Block]) -> _Batch:
        frames = sum(block.frames for block in blocks)
        return _Batch(
            [replace(one, carried=()) for one in blocks], frames, blocks[0].arrived_s, blocks[0].signal
        )

    def _store(self) -> bool:
        for batch in [one for one in self._batches.copy() if not one.path]:
            try:
                path = self._shelf.write(blocks) if (blocks := batch.blocks) else None
            except (OSError, SigedgeError) as error:
                text = f"Cannot write into {self._shelf.folder}: {cause_of(error)}. Check state_directory."
                self._tally.report("backlog", text, RECENT_S)
                self._can_write = False
                return False
            with self._changed:
                batch.path = path
                self._release(batch)
                is_committed = not batch.frames
            if path and is_committed:
                path.unlink(missing_ok=True)
        self._can_write = True
        return True

    def _release(self, batch: _Batch) -> None:
        self.size_bytes -= batch.cost_bytes
        self._batched_bytes -= batch.cost_bytes
        batch.blocks, batch.cost_bytes = [], 0
        self._changed.notify_all()

    def _read(self, batch: _Batch) -> list[Block]:
        assert batch.path
        try:
            blocks = read_blocks(batch.path)
        except (OSError, SigedgeError) as error:
            self._tally.count("dropped_frames", batch.frames)
            self._tally.report("backlog", f"Cannot read {batch.path}: {cause_of(error)}", RECENT_S)
            return []
        if batch.signal:
            self._tally.count("dropped_frames", batch.frames - sum(block.frames for block in blocks))
            return [replace(one, signal=batch.signal, arrived_s=batch.arrived_s) for one in blocks]
        return self._unseen(blocks)

    def _unseen(self, blocks: list[Block]) -> list[Block]:
        """Files of an earlier start may overlap, and the sinks may have had some of their results."""
        unseen = []
        for block in blocks:
            if block.stop > (stop := self._stops.get(block.signal.numbering, 0)):
                self._stops[block.signal.numbering], rest = block.stop, block.part(stop)
                unseen.append(replace(rest, flags=rest.flags | Flag.REPEATED, arrived_s=time.monotonic()))
        return unseen

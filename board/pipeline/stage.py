"""A stage turns blocks into blocks. Gaps, restarts, frame numbers and times are handled here for all."""

import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.pipeline.blocks import Block, Flag, knots_across
from sigedge.core.arrays import Array, without_infinities
from sigedge.core.knots import knots_of, times_at
from sigedge.core.recording import Recording
from sigedge.core.signal import Signal
from sigedge.core.streams import Stream

# A longer gap leaves a model no history, so that filling it would gain nothing over a restart.
_MOST_FILLED_FRAMES, _MOST_FILLED_VALUES = 1 << 14, 1 << 24


class Findings(NamedTuple):
    remarks: Sequence[str] = ()
    figures: Mapping[str, Any] = {}  # as JSON, under keys of the stage's own


class Stage(ABC):
    """One step of a pipeline, made for one input signal. A subclass computes on [frames, width] alone."""

    delay_frames = 0  # the most input frames by which its results lag
    result_frames = 0  # the input that its next result needs, where that is more than its delay
    step_frames = 1  # input frames for each frame of results
    period_frames = 1  # its computation starts on a multiple of this
    centre_frames = 0.0  # a result's time is that of the input this far after its first frame

    def __init__(self, signal: Signal) -> None:
        self.signal = signal  # of its results
        self.held_frames = 0  # taken in, and not yet finished
        self._held: deque[Block] = deque()
        # Input frame numbers: where it last started, the first that is not finished, and the next expected.
        self._first = self._finished = 0
        self._stop: int | None = None
        self._owed_flags = Flag.NONE  # for the next result

    @property
    def due_frame(self) -> int:
        """No result comes until all frames before this one have. Any thread may ask."""
        return 0 if self._stop is None else self._finished + (self.result_frames or self.delay_frames)

    def push(self, blocks: Sequence[Block]) -> list[Block]:
        """Take in blocks, and return the results that they finish."""
        return [result for block in blocks for result in self._take(block)]

    def flush(self) -> list[Block]:
        """Return the rest. The next block starts a new recording."""
        # The wait until now was the stage's delay, and so does not count as latency.
        results = [] if self._stop is None else self._results(self._finish(), time.monotonic())
        self._held.clear()
        self._stop, self.held_frames = None, 0
        return results

    def findings(self) -> Findings:
        """What the user should know of its work so far. Any thread may ask."""
        return Findings()

    @abstractmethod
    def _advance(self, frames: Array) -> Array:
        """The results that [frames, width] finish. Lost frames come as NaN."""

    def _finish(self) -> Array:
        """The results that are left, now that nothing follows."""
        return np.empty((0, self.signal.width))

    def _usable(self, frames: Array) -> Array:
        return without_infinities(frames)  # one garbled float must not stop a live model

    def _fills(self, block: Block, missing: int) -> bool:
        # Dropped frames carry no flag of a gap. Filling them in would cost the time that dropping saved.
        is_short = 0 < missing <= min(_MOST_FILLED_FRAMES, _MOST_FILLED_VALUES // block.signal.width)
        return bool(self.delay_frames and block.flags & Flag.GAP and is_short)

    def _restart(self) -> list[Block]:
        results = self.flush()
        self._owed_flags |= Flag.RESTART if self.delay_frames else Flag.NONE
        return results

    def _take(self, block: Block) -> list[Block]:
        missing = 0 if self._stop is None else block.first - self._stop
        results = self._restart() if missing and not self._fills(block, missing) else []
        if self._stop is None:
            missing = block.first % self.period_frames
            self._first, self._finished = block.first, block.first - missing
        frames = self._usable(block.array)
        if missing:
            frames = np.concatenate([np.full((missing, frames.shape[1]), np.nan), frames])
        self._held.append(block)
        self._stop, self.held_frames = block.stop, self.held_frames + block.frames
        return results + self._results(self._advance(frames), block.arrived_s)

    def _results(self, frames: Array, arrived_s: float) -> list[Block]:
        # Results that begin in the padding before an unaligned start may have been given before it.
        if (early := min(len(frames), -((self._finished - self._first) // self.step_frames))) > 0:
            self._owed_flags = self._settle(self._finished + early * self.step_frames)
            frames = frames[early:]
        return [self._block(len(frames), frames, arrived_s)] if len(frames) else []

    def _block(self, frames: int, data: Array | bytes, arrived_s: float) -> Block:
        first, stop = self._finished, self._finished + frames * self.step_frames
        time_s = self._held[0].time_of(first + self.centre_frames)
        knots = knots_across(
            [self._held[0], *takewhile(lambda one: one.first < stop, islice(self._held, 1, None))]
        )
        block = Block(
            self.signal, first // self.step_frames, frames, time_s, data, self._settle(stop), arrived_s
        )
        if knots is None:
            return block
        places = np.arange(first, stop, self.step_frames) + self.centre_frames
        if places[0] < knots[0, 0]:  # it begins in a gap
            knots = np.concatenate([[(places[0], time_s)], knots])
        return block.timed(knots_of(times_at(knots, places)))

    def _settle(self, stop: int) -> Flag:
        """Marks the input before `stop` as finished, and returns the flags of that stretch."""
        first, flags, received = self._finished, self._owed_flags, 0
        for block in self._held:
            if block.first >= stop:
                break
            flags |= block.flags if block.first >= first else block.flags_from(first)
            received += min(stop, block.stop) - max(first, block.first)
        if received < min(stop, self._held[-1].stop if self._held else first) - first:
            flags |= Flag.GAP
        while self._held and self._held[0].stop <= stop:
            self._held.popleft()
        self._finished, self._owed_flags, self.held_frames = stop, Flag.NONE, self.held_frames - received
        return flags


class FrameStage(Stage):
    """Maps each frame by itself, with no delay."""

    def __init__(self, signal: Signal, function: Callable[[Array], Array]) -> None:
        super().__init__(signal)
        self._function = function

    def _advance(self, frames: Array) -> Array:
        return self._function(frames)


class StreamStage(Stage):
    """Runs a stream of [channels, samples]."""

    def __init__(self, signal: Signal, stream: Stream) -> None:
        super().__init__(signal)
        self.stream, self.delay_frames = stream, stream.delay_samples

    def _advance(self, frames: Array) -> Array:
        return self.stream.push(frames.T).T

    def _finish(self) -> Array:
        return self.stream.flush().T


class GroupStage(Stage):
    """Collects frames until they fill whole groups. Only the last group of a recording may be shorter."""

    def __init__(self, signal: Signal, group_frames: int) -> None:
        super().__init__(signal)
        self.group_frames = self.result_frames = group_frames
        self.delay_frames = group_frames - 1
        self._waiting: list[Array] = []
        self._waiting_frames = 0

    def _advance(self, frames: Array) -> Array:
        self._waiting.append(frames)
        self._waiting_frames += len(frames)
        return self._taken(self._waiting_frames // self.group_frames * self.group_frames)

    def _finish(self) -> Array:
        return self._taken(self._waiting_frames)

    def _taken(self, count: int) -> Array:
        if not count:
            return np.empty((0, self.signal.width))
        frames = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
        self._waiting, self._waiting_frames = [frames[count:]] * (count < len(frames)), len(frames) - count
        return frames[:count]


class PacketStage(GroupStage):
    """Gives codec packets, so no stage can follow it. It takes any value, and needs no history."""

    def release(self) -> list[Block]:
        """The packet in hand, before it is full."""
        return self._results(self._finish(), time.monotonic())

    @abstractmethod
    def archive(self, recording: Recording) -> bytes:
        """A whole recording as one archive, with its names, units and other columns."""

    def _usable(self, frames: Array) -> Array:
        return frames

    def _fills(self, block: Block, missing: int) -> bool:
        return False

    def _restart(self) -> list[Block]:
        return self.flush()


class TableStage(Stage):
    """Gives rows of numbers, such as events. The table's first column is each row's time.

    In that column `_advance` and `_finish` give a position: frames since the last `_finish`.
    """

    def __init__(self, given: Signal, units_by_name: dict[str, str]) -> None:
        names, units = ("time", *units_by_name), ("s", *units_by_name.values())
        table = Signal("table", len(names), names=names, units=units)
        super().__init__(replace(table, task=given.task, made_by=given.made_by))
        self._rows = 0

    def _results(self, frames: Array, arrived_s: float) -> list[Block]:
        assert self._stop is not None
        rows, held = frames.astype(np.float64), list(self._held)
        starts = [block.first for block in held[1:]]
        rows[:, 0] = [held[bisect_right(starts, at)].time_of(at) for at in self._first + rows[:, 0]]
        flags = self._settle(max(self._finished, self._stop - self.delay_frames))
        if not len(rows):
            self._owed_flags = flags
            return []
        self._rows += len(rows)
        return [Block(self.signal, self._rows - len(rows), len(rows), rows[0, 0], rows, flags, arrived_s)]

"""From raw blocks to results, across gaps, overload and errors of the model."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sigedge.board.daemon.method import PACKET_WAIT_S, Method
from sigedge.board.daemon.stage import Piece, Stage
from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.journal.blocks import Block, Flag, Signal
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

_MOST_FILLED_FRAMES = 1 << 14  # a longer gap leaves a model no history, so it starts anew
_RETRY_S = 2.0


class Processor:
    """Every frame that it is given is counted once: as processed, passed raw or dropped."""

    def __init__(self, method: Method, tally: Tally, emit: Callable[[Block], None]) -> None:
        self.method = method
        self.stage: Stage | None = None
        self._tally, self._emit = tally, emit
        self._signal: Signal | None = None  # of the results
        self._latest: Block | None = None  # the last block that the stage was given
        self._first = 0  # the frame at which the stage last started
        self._emitted_stop = 0
        self._finished = 0  # the number of the next result's first frame
        self._held: deque[Block] = deque()  # given to the stage, and not yet wholly finished
        self._restart = Flag.NONE
        self._waiting_since_s = self._retry_at_s = 0.0

    @property
    def due_frame(self) -> int:
        """No result comes until all frames before this one have. Any thread may ask."""
        stage = self.stage
        return self._finished + stage.result_frames if stage and self._latest else 0

    def process(self, block: Block, passes: bool) -> None:
        """If the model fails, the block is passed raw, or unless `passes`, dropped."""
        if time.monotonic() >= self._retry_at_s and self._guarded(lambda: self._push(block)):
            return
        self.bypass(block, passes)

    def bypass(self, block: Block, passes: bool) -> None:
        """Leave a block unprocessed."""
        self.finish()
        if self._signal is None:  # even raw frames go into the files of the results
            self._guarded(lambda: self._start_stage(block))
        self._restart = Flag.RESTART
        self._tally.count("passed_raw_frames" if passes else "dropped_frames", block.frames)
        if passes:
            self._signal = self._signal or replace(block.signal, task=self.method.task)
            self._send(replace(block, signal=self._signal, flags=block.flags | Flag.RAW))

    def finish(self) -> None:
        """Emit all that the model holds."""
        if self._latest:
            self._guarded(self._flush)
            self._latest = None

    def tick(self) -> None:
        """Send a packet that has waited too long to fill."""
        stage, now_s = self.stage, time.monotonic()
        if stage and self._held and now_s - self._waiting_since_s > PACKET_WAIT_S:
            self._guarded(lambda: self._emit_pieces(stage.flush_packet(), now_s))

    def swap(self, method: Method) -> None:
        self.finish()
        self.method.close()
        self.method, self.stage, self._restart, self._retry_at_s = method, None, Flag.RESTART, 0.0

    def _start_stage(self, block: Block) -> Stage:
        self.stage = self.method.stage(block.signal)
        self._signal = self.stage.signal
        return self.stage

    def _push(self, block: Block) -> None:
        stage = self.stage or self._start_stage(block)
        missing = block.first - self._latest.stop if self._latest else 0
        # Dropped frames carry no flag of a gap. Filling them in would cost the time that dropping saved.
        fills = stage.delay_frames and not stage.compresses and block.flags & Flag.GAP
        if missing and not (fills and missing <= _MOST_FILLED_FRAMES):
            self._flush()
            self._latest, self._restart = None, Flag.RESTART if stage.delay_frames else Flag.NONE
        values = block.values
        if self._latest is None:
            missing = block.first % stage.period_frames
            self._first, self._finished = block.first, block.first - missing
        if missing:
            values = np.concatenate([np.full((missing, values.shape[1]), np.nan), values])
        if not self._held:
            self._waiting_since_s = time.monotonic()
        pieces = stage.push(values)
        self._latest = block
        self._held.append(block)
        self._emit_pieces(pieces, block.arrived_s)

    def _flush(self) -> None:
        assert self.stage
        due_s = time.monotonic()  # the wait until now is the model's delay, and no latency
        self._emit_pieces(self.stage.flush(), due_s)

    def _emit_pieces(self, pieces: list[Piece], arrived_s: float) -> None:
        for frames, data in pieces:
            first, self._finished = self._finished, self._finished + frames
            if first < self._first:  # the filling that aligned the stream
                first, data = self._first, data[self._first - first :]
            if first < self._finished:
                self._emit_result(first, data, arrived_s)
                self._waiting_since_s = time.monotonic()

    def _emit_result(self, first: int, data: Array | bytes, arrived_s: float) -> None:
        assert self._signal
        stop, flags, measured = self._finished, self._restart, 0
        time_s = self._held[0].time_of(first)
        for block in self._held:
            if block.first >= stop:
                break
            flags |= block.flags if block.first >= first else block.flags & Flag.UNCHECKED
            measured += min(stop, block.stop) - max(first, block.first)
        while self._held and self._held[0].stop <= stop:
            self._held.popleft()
        if measured < stop - first:
            flags |= Flag.GAP
        self._restart = Flag.NONE
        self._tally.count("processed_frames", measured)
        self._send(Block(self._signal, first, stop - first, time_s, data, flags, arrived_s))

    def _send(self, block: Block) -> None:
        follows_gap, self._emitted_stop = block.first > self._emitted_stop, block.stop
        self._emit(replace(block, flags=block.flags | Flag.GAP) if follows_gap else block)

    def _guarded(self, work: Callable[[], object]) -> bool:
        try:
            work()
        except Exception as error:  # whatever a backend raises, the input must go on flowing
            cause = error if isinstance(error, SigedgeError) else repr(error)
            self._tally.count("model_errors")
            self._tally.report("model", f"The model failed, and will be tried again: {cause}", RECENT_S)
            unfinished = sum(block.stop - max(block.first, self._finished) for block in self._held)
            self._tally.count("dropped_frames", unfinished)
            self._held.clear()
            self.stage, self._latest, self._retry_at_s = None, None, time.monotonic() + _RETRY_S
            return False
        return True

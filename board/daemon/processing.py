"""A pipeline's chain under live conditions: overload, errors of a model, and reloads."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.board.pipeline.chain import Chain
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_RETRY_S = 2.0


class Patience(NamedTuple):
    """With this, frames wait for a model that has failed, and are tried again."""

    works: Callable[[Pipeline], bool]  # whether it works on other frames, so that these are to blame
    set_aside: Callable[[list[Block]], None]  # keeps the frames that it fails on
    waits_for_repair: bool


class Processor:
    """Every frame that it is given is counted once: as processed, passed raw or dropped."""

    def __init__(
        self,
        pipeline: Pipeline,
        tally: Tally,
        emit: Callable[[Block], None],
        packet_wait_s: float,
        patience: Patience | None,
    ) -> None:
        self.pipeline = pipeline
        self.chain: Chain | None = None
        self.counted_frames = 0
        self.waiting: deque[Block] = deque()  # for a model that has failed
        self._tally, self._emit, self._packet_wait_s, self._patience = tally, emit, packet_wait_s, patience
        self._given: Signal | None = None
        self._signal: Signal | None = None  # of the results
        # What the chain holds. The first `_counted_ahead` frames of it have had their results.
        self._uncounted: deque[Block] = deque()
        self._uncounted_frames = self._counted_ahead = self._emitted_stop = self._failures = 0
        self._restart = Flag.NONE
        self._waiting_since_s = self._retry_at_s = 0.0

    @property
    def due_frame(self) -> int:
        """No result comes until all frames before this one have. Any thread may ask."""
        chain = self.chain
        return chain.stages[0].due_frame if chain and chain.stages else 0

    def process(self, block: Block, passes: bool) -> None:
        """If a stage fails and it has no patience, the block is passed raw, or unless `passes`, dropped."""
        if self._patience:
            self.waiting.append(block)
            self._work_off()
        elif time.monotonic() < self._retry_at_s or not self._guarded(lambda: self._push(block), block):
            self.bypass(block, passes)

    def bypass(self, block: Block, passes: bool) -> None:
        """Leave a block unprocessed."""
        self.finish()
        if self._signal is None or block.signal is not self._given:  # raw frames go into the files of results
            self._guarded(lambda: self._open(block))
        self._restart = Flag.RESTART
        self._count("passed_raw_frames" if passes else "dropped_frames", block.frames)
        if passes:
            self._signal = self._signal or replace(block.signal, task=self.pipeline.task)
            self._send(replace(block, signal=self._signal, carried=()), Flag.RAW)

    def finish(self) -> None:
        """Emit all that the stages hold."""
        if chain := self.chain:
            self._guarded(lambda: self._deliver(chain, chain.flush()))

    def tick(self) -> None:
        """Try a failed model again, and send a packet that has waited too long to fill."""
        self._work_off()
        chain, waited_s = self.chain, time.monotonic() - self._waiting_since_s
        if chain and (packer := chain.packer) and waited_s > self._packet_wait_s:
            self._guarded(lambda: self._deliver(chain, packer.release()))

    def swap(self, pipeline: Pipeline) -> None:
        self.finish()
        self.pipeline.close()
        self.pipeline, self.chain, self._restart, self._retry_at_s = pipeline, None, Flag.RESTART, 0.0

    def _work_off(self) -> None:
        while self.waiting and time.monotonic() >= self._retry_at_s:
            if self.chain and self.waiting[0].signal is not self._given:
                self.finish()
                self.chain = None
            else:
                self._guarded(lambda: self._push(self.waiting.popleft()))

    def _open(self, block: Block) -> Chain:
        if self._given and block.signal.numbering != self._given.numbering:
            self._emitted_stop = 0
        self._given, self._signal = block.signal, None
        self.chain = self.pipeline.open(block.signal)
        self._signal = self.chain.signal
        return self.chain

    def _push(self, block: Block) -> None:
        if self.chain and block.signal is not self._given:
            self.finish()
            self.chain = None
        self._uncounted.append(block)
        self._uncounted_frames += block.frames
        chain = self.chain or self._open(block)
        if not (chain.packer and chain.packer.held_frames):
            self._waiting_since_s = time.monotonic()
        self._deliver(chain, chain.push(block))

    def _deliver(self, chain: Chain, results: list[Block]) -> None:
        for block in results:
            restart, self._restart = self._restart, Flag.NONE
            self._send(block, restart)
            self._waiting_since_s = time.monotonic()
        if (finished := self._uncounted_frames - chain.held_frames) > 0:
            self._count("processed_frames", finished)
            self._uncounted_frames, self._counted_ahead = chain.held_frames, self._counted_ahead + finished
            self._failures = 0
            while self._uncounted and self._uncounted[0].frames <= self._counted_ahead:
                self._counted_ahead -= self._uncounted.popleft().frames

    def _send(self, block: Block, flags: Flag) -> None:
        if block.signal.kind == "table":  # a new chain counts its rows from 0 again
            block = replace(block, first=self._emitted_stop)
        if block.stop <= self._emitted_stop:  # it was emitted before the model failed
            return
        block = block.part(self._emitted_stop)
        if block.first > self._emitted_stop and (self._emitted_stop or not block.flags & Flag.REPEATED):
            flags |= Flag.GAP
        self._emitted_stop = block.stop
        self._emit(replace(block, flags=block.flags | flags) if flags else block)

    def _count(self, name: str, frames: int) -> None:
        self._tally.count(name, frames)
        self.counted_frames += frames

    def _guarded(self, work: Callable[[], object], bypassed: Block | None = None) -> bool:
        """If the work fails, the caller takes care of `bypassed`, and this of all else that has no result."""
        try:
            work()
        except Exception as error:  # whatever a backend raises, the input must go on flowing
            cause = error if isinstance(error, SigedgeError) else repr(error)
            self._tally.count("model_errors")
            self._tally.report("model", f"The model failed, and will be tried again: {cause}", RECENT_S)
            blocks = [block for block in self._uncounted if block is not bypassed]
            blocks[:1] = [block.part(block.first + self._counted_ahead) for block in blocks[:1]]
            self._uncounted.clear()
            self.chain, self._uncounted_frames, self._counted_ahead = None, 0, 0
            self._restart, self._failures = Flag.RESTART, self._failures + 1
            self._recover(blocks)
            return False
        return True

    def _recover(self, unfinished: list[Block]) -> None:
        patience = self._patience
        is_broken = not patience or not patience.works(self.pipeline)
        if patience and (patience.waits_for_repair if is_broken else self._failures < 2):
            self.waiting.extendleft(reversed(unfinished))
            self._failures = 0 if is_broken else self._failures
        else:
            self._count("dropped_frames", sum(block.frames for block in unfinished))
            self._failures = 0
            if patience:
                return patience.set_aside(unfinished)
        self._retry_at_s = time.monotonic() + _RETRY_S * is_broken
        return None

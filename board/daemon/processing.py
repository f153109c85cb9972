"""A pipeline's chain under live conditions: overload, errors of a model, and reloads."""

import time
from collections.abc import Callable
from dataclasses import replace

from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.board.pipeline.chain import Chain
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_RETRY_S = 2.0


class Processor:
    """Every frame that it is given is counted once: as processed, passed raw or dropped."""

    def __init__(
        self, pipeline: Pipeline, tally: Tally, emit: Callable[[Block], None], packet_wait_s: float
    ) -> None:
        self.pipeline = pipeline
        self.chain: Chain | None = None
        self._tally, self._emit, self._packet_wait_s = tally, emit, packet_wait_s
        self._signal: Signal | None = None  # of the results
        self._uncounted_frames = self._emitted_stop = 0
        self._restart = Flag.NONE
        self._waiting_since_s = self._retry_at_s = 0.0

    @property
    def due_frame(self) -> int:
        """No result comes until all frames before this one have. Any thread may ask."""
        chain = self.chain
        return chain.stages[0].due_frame if chain and chain.stages else 0

    def process(self, block: Block, passes: bool) -> None:
        """If a stage fails, the block is passed raw, or unless `passes`, dropped."""
        if time.monotonic() >= self._retry_at_s and self._guarded(lambda: self._push(block)):
            return
        self.bypass(block, passes)

    def bypass(self, block: Block, passes: bool) -> None:
        """Leave a block unprocessed."""
        self.finish()
        if self._signal is None:  # even raw frames go into the files of the results
            self._guarded(lambda: self._open(block))
        self._restart = Flag.RESTART
        self._tally.count("passed_raw_frames" if passes else "dropped_frames", block.frames)
        if passes:
            self._signal = self._signal or replace(block.signal, task=self.pipeline.task)
            self._send(replace(block, signal=self._signal), Flag.RAW)

    def finish(self) -> None:
        """Emit all that the stages hold."""
        if chain := self.chain:
            self._guarded(lambda: self._deliver(chain, chain.flush()))

    def tick(self) -> None:
        """Send a packet that has waited too long to fill."""
        chain, waited_s = self.chain, time.monotonic() - self._waiting_since_s
        if chain and (packer := chain.packer) and waited_s > self._packet_wait_s:
            self._guarded(lambda: self._deliver(chain, packer.release()))

    def swap(self, pipeline: Pipeline) -> None:
        self.finish()
        self.pipeline.close()
        self.pipeline, self.chain, self._restart, self._retry_at_s = pipeline, None, Flag.RESTART, 0.0

    def _open(self, block: Block) -> Chain:
        self.chain = self.pipeline.open(block.signal)
        self._signal = self.chain.signal
        return self.chain

    def _push(self, block: Block) -> None:
        chain = self.chain or self._open(block)
        if not (chain.packer and chain.packer.held_frames):
            self._waiting_since_s = time.monotonic()
        results = chain.push(block)
        self._uncounted_frames += block.frames
        self._deliver(chain, results)

    def _deliver(self, chain: Chain, results: list[Block]) -> None:
        finished = max(0, self._uncounted_frames - chain.held_frames)
        self._tally.count("processed_frames", finished)
        self._uncounted_frames -= finished
        for block in results:
            restart, self._restart = self._restart, Flag.NONE
            self._send(block, restart)
            self._waiting_since_s = time.monotonic()

    def _send(self, block: Block, flags: Flag) -> None:
        if block.signal.kind == "table":  # a new chain counts its rows from 0 again
            block = replace(block, first=self._emitted_stop)
        if block.first > self._emitted_stop:
            flags |= Flag.GAP
        self._emitted_stop = block.stop
        self._emit(replace(block, flags=block.flags | flags) if flags else block)

    def _guarded(self, work: Callable[[], object]) -> bool:
        try:
            work()
        except Exception as error:  # whatever a backend raises, the input must go on flowing
            cause = error if isinstance(error, SigedgeError) else repr(error)
            self._tally.count("model_errors")
            self._tally.report("model", f"The model failed, and will be tried again: {cause}", RECENT_S)
            self._tally.count("dropped_frames", self._uncounted_frames)
            self.chain, self._uncounted_frames, self._retry_at_s = None, 0, time.monotonic() + _RETRY_S
            return False
        return True

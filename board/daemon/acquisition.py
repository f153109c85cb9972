"""The thread that keeps a source open, and counts and passes on its blocks."""

import math
import threading
import time
from collections.abc import Callable

from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.devices.acquiring import BlockMaker
from sigedge.board.devices.base import Arrived, Source
from sigedge.board.devices.continuity import BUFFERED_S
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.errors import SigedgeError

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.05, 1.0
_DRAIN_S = 0.25
_RATE_TOLERANCE = 0.01
_SILENT_S, _SILENT_FRAMES = 5.0, 10


class Acquisition:
    def __init__(self, source: Source, tally: Tally, deliver: Callable[[Block], None]) -> None:
        self.tried_opening = threading.Event()
        self.stopping = threading.Event()
        self.beat_s = time.monotonic()
        self._maker = BlockMaker(source)
        self.continuity = self._maker.continuity
        self.wrong_rate = ""  # says so while frames come at another rate than the configured one
        self._rate_from: Block | None = None
        self._source, self._tally, self._deliver = source, tally, deliver
        self.is_unchecked = False  # whether losses may go undetected
        self.last_frame_s: float | None = None  # when it came, on the monotonic clock
        self._numbering, self._stop = "", 0  # of the next frame
        self._heard_s = time.monotonic()
        self._patience_s = _SILENT_S
        self._damaged = self._gap_frames = self._vanished_frames = 0

    def run(self) -> None:
        """Until the data ends or `stopping` is set."""
        retry_s = _FIRST_RETRY_S
        while not self.stopping.is_set():
            self.beat_s, received = time.monotonic(), self._tally.counts["received_frames"]
            try:
                self._connection()
            except EOFError:
                return
            except Exception as error:  # a vendor's driver may raise anything
                cause = error if isinstance(error, OSError | SigedgeError) else repr(error)
                self._tally.report("source", f"The source is away, and will be tried again: {cause}")
                self.continuity.interrupt()
                self.tried_opening.set()
                worked = self._tally.counts["received_frames"] > received
                retry_s = _FIRST_RETRY_S if worked else min(2 * retry_s, _LONGEST_RETRY_S)
                self.stopping.wait(retry_s)

    def _connection(self) -> None:
        try:
            self._source.open()
            self._heard_s, self._rate_from = time.monotonic(), None
            self._watch_presence()
            self.tried_opening.set()
            try:
                self._read_until_stopped()
            except Exception as error:
                self._tally.count("disconnections", not isinstance(error, EOFError))
                raise
            finally:
                self._take(self._source.rest(), is_last=True)
        finally:
            self._source.close()

    def _read_until_stopped(self) -> None:
        while not self.stopping.is_set():
            self._take(self._source.read())
            self._watch_presence()
        # What the device sent before the stop may still be in the system's buffers.
        deadline_s = time.monotonic() + _DRAIN_S
        while self._source.live and time.monotonic() < deadline_s:
            self._take(self._source.read())

    def _take(self, arrived: Arrived, is_last: bool = False) -> None:
        self.beat_s = time.monotonic()
        blocks = self._maker.take(arrived, is_last)
        for block in blocks:
            self._count(block)
            self._deliver(block)
        if blocks:
            rate_hz, frames = blocks[0].signal.rate_hz, sum(block.frames for block in blocks)
            self._heard_s = self.last_frame_s = time.monotonic()
            self._patience_s = _SILENT_S + (2 * frames / rate_hz if rate_hz else 0)
            self._watch_rate(blocks[-1])
        if (damaged := self._source.damaged + self.continuity.discarded) > self._damaged:
            self._tally.count("damaged_inputs", damaged - self._damaged)
            self._damaged = damaged
            text = self._source.last_damage or "Some packets were late, repeated or wrongly numbered."
            self._tally.report("damage", text, RECENT_S)
        if gapped := self._maker.gap_frames - self._gap_frames:
            self._gap_frames += gapped
            self._tally.count("gap_value_frames", gapped)
            self._tally.report("gap values", "The sensor sends gap_values in place of readings.", RECENT_S)
        if vanished := self._source.vanished_frames - self._vanished_frames:
            self._vanished_frames += vanished
            self._tally.count("dropped_frames", vanished)

    def _count(self, block: Block) -> None:
        lost = block.first - self._stop if block.signal.numbering == self._numbering else 0
        self._numbering, self._stop = block.signal.numbering, block.stop
        self.is_unchecked = bool(block.flags & Flag.UNCHECKED)
        self._tally.count("received_frames", block.frames)
        if lost:
            self._tally.count("lost_frames", lost)
            self._tally.report("loss", "Frames were lost before they reached the daemon.", RECENT_S)
        if block.flags & Flag.CLOCK_JUMP:
            self._tally.count("clock_jumps")
            self._tally.note(f"The host's clock jumped by {self._maker.dater.last_jump_s:+.1f} s.")

    def _watch_rate(self, latest: Block) -> None:
        """A wrong rate_hz would put a wrong time axis on all that is recorded."""
        signal = self._source.signal
        if not (self._source.live and signal.rate_hz and signal.kind == "time"):
            return
        begun = self._rate_from = self._rate_from or latest
        frames, elapsed_s = latest.stop - begun.stop, latest.arrived_s - begun.arrived_s
        slack_s = BUFFERED_S + _RATE_TOLERANCE * elapsed_s
        if elapsed_s < BUFFERED_S or abs(frames / signal.rate_hz - elapsed_s) < slack_s:
            self.wrong_rate = ""
            return
        text = (
            f"Frames come at {frames / elapsed_s:.4g} Hz, but rate_hz is {signal.rate_hz:g}. "
            "Unless the device has paused, correct it."
        )
        if not self.wrong_rate:
            self._tally.note(text)
        self.wrong_rate = text

    def _watch_presence(self) -> None:
        source, rate_hz = self._source, self._source.signal.rate_hz
        usual_s = self._patience_s + _SILENT_FRAMES / rate_hz if source.live and rate_hz else math.inf
        if source.absence:
            self._heard_s = time.monotonic()
            self._tally.report("source", f"The source is away: {source.absence}.")
        elif time.monotonic() - self._heard_s > (source.settings.silence_s or usual_s):
            self._tally.report("source", "The source is open, but sends no frames.")
        else:
            self._tally.clear("source", "The source is back.")

"""The thread that keeps a source open, and turns what it delivers into numbered, timed blocks."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sigedge.board.daemon.continuity import BUFFERED_S, Continuity, Run
from sigedge.board.daemon.sources import Frames, Source
from sigedge.board.daemon.sources.base import completed
from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.journal.blocks import Block, Flag, Signal
from sigedge.core.arrays import real_array
from sigedge.core.errors import SigedgeError

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.05, 1.0
_DRAIN_S = 0.25
_CLOCK_JUMP_S = 0.5
_RATE_TOLERANCE = 0.01
_SILENT_S, _SILENT_FRAMES = 5.0, 10


def clock_offset_s() -> float:
    """The time since 1970 less the monotonic clock. It changes only when the clock is set."""
    return time.time() - time.monotonic()


class Acquisition:
    def __init__(
        self, source: Source, tally: Tally, deliver: Callable[[Block], None], after_read: Callable[[], None]
    ) -> None:
        self.tried_opening = threading.Event()
        self.stopping = threading.Event()
        self.beat_s = time.monotonic()
        self.continuity = Continuity(source)
        self.wrong_rate = ""  # says so while frames come at another rate than the configured one
        self._rate_from: Run | None = None
        self._source, self._tally, self._deliver = source, tally, deliver
        self._signal: Signal | None = None
        self._offset_s = clock_offset_s()
        self._heard_s = time.monotonic()
        self._patience_s = _SILENT_S
        self._damaged, self._after_read = 0, after_read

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
            self._tally.clear("source", "The source is back.")
            self.tried_opening.set()
            self._heard_s, self._rate_from = time.monotonic(), None
            try:
                self._read_until_stopped()
            except Exception as error:
                self._tally.count("disconnections", not isinstance(error, EOFError))
                raise
            finally:
                self._take(self._source.rest())
                self._send([*self.continuity.release()])
        finally:
            self._source.close()

    def _read_until_stopped(self) -> None:
        while not self.stopping.is_set():
            self._take(self._source.read())
            self._watch_silence()
            self._after_read()
        # What the device sent before the stop may still be in the system's buffers.
        deadline_s = time.monotonic() + _DRAIN_S
        while self._source.live and time.monotonic() < deadline_s:
            self._take(self._source.read())

    def _take(self, arrived: Frames | Sequence[Frames] | None) -> None:
        self.beat_s = now_s = time.monotonic()
        pieces = [arrived] if isinstance(arrived, Frames) else arrived or ()
        runs = [
            run
            for frames in [self._checked(frames) for frames in pieces if len(frames.values)]
            for run in self.continuity.add(frames, frames.arrived_s or now_s)
        ]
        self._send([*runs, *self.continuity.release(now_s)])
        if runs:
            self._watch_rate(runs[-1])
        if (damaged := self._source.damaged + self.continuity.discarded) > self._damaged:
            self._tally.count("damaged_inputs", damaged - self._damaged)
            self._damaged = damaged
            text = self._source.last_damage or "Some packets were late, repeated or wrongly numbered."
            self._tally.report("damage", text, RECENT_S)

    def _checked(self, frames: Frames) -> Frames:
        values = real_array(frames.values)
        if self._signal is None and values.ndim == 2:
            self._signal = completed(self._source.signal, self._source.signal.width or values.shape[1])
        if self._signal is None or values.shape[1:] != (self._signal.width,):
            raise SigedgeError(f"It gave the shape {values.shape}, which is not [frames, channels].")
        return replace(frames, values=values.copy())  # a driver may fill the same buffer again

    def _send(self, runs: Sequence[Run]) -> None:
        # Of the frames that came in one read, the last has the time of its arrival.
        last_frames = {run.arrived_s: run.stop - 1 for run in runs}
        for first, values, lost, flags, arrived_s, time_s in runs:
            assert self._signal
            rate_hz = self._signal.rate_hz
            span_s = (last_frames[arrived_s] - first) / rate_hz if rate_hz else 0
            if time_s is None and self._clock_jumped():
                flags |= Flag.CLOCK_JUMP
            start_s = arrived_s - span_s + self._offset_s if time_s is None else time_s
            self._tally.count("received_frames", len(values))
            if lost:
                self._tally.count("lost_frames", lost)
                self._tally.report("loss", "Frames were lost before they reached the daemon.", RECENT_S)
            self._heard_s, self._patience_s = time.monotonic(), _SILENT_S + 2 * span_s
            self._deliver(Block(self._signal, first, len(values), start_s, values, flags, arrived_s))

    def _clock_jumped(self) -> bool:
        before_s = self._offset_s
        if abs(clock_offset_s() - before_s) < _CLOCK_JUMP_S:
            return False
        # Measured again: a thread that is paused between its two readings of the clocks sees a false jump.
        self._offset_s = clock_offset_s()
        if abs(self._offset_s - before_s) < _CLOCK_JUMP_S:
            return False
        self._tally.count("clock_jumps")
        self._tally.note(f"The host's clock jumped by {self._offset_s - before_s:+.1f} s.")
        return True

    def _watch_rate(self, latest: Run) -> None:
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

    def _watch_silence(self) -> None:
        rate_hz = self._source.signal.rate_hz
        if self._source.live and rate_hz:
            if self.beat_s - self._heard_s > self._patience_s + _SILENT_FRAMES / rate_hz:
                self._tally.report("silence", "The source is open, but sends no frames.")
            else:
                self._tally.clear("silence", "The source sends again.")

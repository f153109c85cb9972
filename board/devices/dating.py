"""Giving frames their times: by the device's clock where that can be trusted, and else by the host's."""

import time
from dataclasses import replace

import numpy as np

from sigedge.board.devices.base import Source
from sigedge.board.devices.continuity import Run
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import Array
from sigedge.core.signal import Signal

_CLOCK_JUMP_S = 0.5
_UNIX_RANGE_S = (6e8, 4e9)  # 1989 to 2096
_AGREEMENT_S = 60.0  # a device that is further from the host's clock was never set, or keeps local time


def clock_offset_s() -> float:
    """The time since 1970 less the monotonic clock. It changes only when the clock is set."""
    return time.time() - time.monotonic()


class Dater:
    def __init__(self, source: Source) -> None:
        self.last_jump_s = 0.0  # by how much the host's clock was last set
        self._source, self._offset_s = source, clock_offset_s()
        self._started_s, self._signal = time.time(), Signal()
        self._trusts_stamps: bool | None = None
        self._stamps, self._repeated_stamps, self._last_stamp_s = 0, 0, np.nan

    def block(self, signal: Signal, run: Run, last_frame: int) -> Block:
        """Of the frames that came in one read, the one numbered `last_frame` has the time of its arrival."""
        stamps_s = run.stamps_s if run.stamps_s is not None and self._trusts(run.stamps_s) else None
        if (self._signal.numbering, self._signal.is_dated) != (signal.numbering, stamps_s is not None):
            self._signal = replace(signal, is_dated=stamps_s is not None)
        period_s, frames = 1 / signal.rate_hz if signal.rate_hz else 0, len(run.values)
        block = Block(
            self._signal, run.first, frames, 0, run.values, run.flags, run.arrived_s, None, run.carried
        )
        if stamps_s is not None:
            firsts = np.arange(0, frames, frames // len(stamps_s))  # a stamp dates its packet's first frame
            knots = np.column_stack([firsts, stamps_s])
            end = [(frames - 1, stamps_s[-1] + (frames - 1 - firsts[-1]) * period_s)]
            return block.timed(np.concatenate([knots, end]) if firsts[-1] < frames - 1 else knots)
        if period_s and not self._source.live:  # a pipe's frames come as fast as they are read
            return replace(block, time_s=self._started_s + run.first * period_s)
        flags = run.flags | Flag.CLOCK_JUMP if self._clock_jumped() else run.flags
        time_s = run.arrived_s + self._offset_s - (last_frame - run.first) * period_s
        return replace(block, time_s=time_s, flags=flags)

    def _trusts(self, stamps_s: Array) -> bool:
        if not self._source.has_raw_stamps:
            return True
        clock, now_s, stamp_s = self._source.settings.clock, time.time(), stamps_s[-1]
        if not ((_UNIX_RANGE_S[0] < stamps_s) & (stamps_s < _UNIX_RANGE_S[1])).all():
            return False
        if self._trusts_stamps is None:
            is_host_unset = now_s < _UNIX_RANGE_S[0]
            agrees = is_host_unset or not self._source.live or abs(stamp_s - now_s) < _AGREEMENT_S
            self._trusts_stamps = clock == "device" if clock else agrees
        # A clock that ticks more slowly than the frames come dates them worse than their arrival does.
        self._stamps += len(stamps_s)
        self._repeated_stamps += int((np.diff(stamps_s, prepend=self._last_stamp_s) == 0).sum())
        self._last_stamp_s = stamp_s
        if not clock and 4 * self._repeated_stamps > self._stamps:
            self._trusts_stamps = False
        return self._trusts_stamps

    def _clock_jumped(self) -> bool:
        before_s = self._offset_s
        if abs(clock_offset_s() - before_s) < _CLOCK_JUMP_S:
            return False
        # Measured again: a thread that is paused between its two readings of the clocks sees a false jump.
        self._offset_s = clock_offset_s()
        self.last_jump_s = self._offset_s - before_s
        return abs(self.last_jump_s) >= _CLOCK_JUMP_S

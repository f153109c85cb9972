"""Numbers the frames of a source, so that those that were lost leave a gap."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.devices.base import Frames, Source
from sigedge.board.pipeline.blocks import Flag
from sigedge.core.arrays import Array
from sigedge.core.recording import Column

BUFFERED_S = 10.0  # how far buffers on the way can set a device's count apart from the host's clock
_LARGEST_UNTIMED_JUMP = 1 << 16
_LATE_PACKETS, _LATE_S = 1024, 0.5
_HOLD_S = 0.5


class Run(NamedTuple):
    """Consecutive frames."""

    first: int
    values: Array
    flags: Flag
    arrived_s: float
    stamps_s: Array | None = None  # as in `Frames`
    carried: tuple[Column, ...] = ()

    @property
    def stop(self) -> int:
        return self.first + len(self.values)


class _Packets(NamedTuple):
    values: Array  # [packets, frames in each, width]
    marks: Array
    arrived_s: float
    stamps_s: Array | None
    carried: tuple[Column, ...]

    def part(self, start: int, stop: int | None = None) -> "_Packets":
        kept = slice(start, stop)
        stamps_s = None if self.stamps_s is None else self.stamps_s[kept]
        carried = tuple(replace(column, values=column.values[kept]) for column in self.carried)
        return _Packets(self.values[kept], self.marks[kept], self.arrived_s, stamps_s, carried)


class Continuity:
    """A jump in the marks is believed only if the next packet goes on from it.

    So one garbled counter, or one repeated packet, costs that packet and does not invent a long gap.
    """

    def __init__(self, source: Source) -> None:
        self.discarded = 0
        self.sees_losses = source.knows_losses
        self._source = source
        self._next = 0
        self._last_mark: float | None = None
        self._last_arrival_s = 0.0
        self._held: _Packets | None = None
        self._was_away = False
        self._stamps = self._repeated_stamps = 0
        self._last_stamp = np.nan

    def release(self, now_s: float = np.inf) -> Iterator[Run]:
        """The packet held after a jump, if it has waited too long for the next."""
        rate_hz = self._source.signal.rate_hz
        if self._held:
            patience_s = _HOLD_S + (2 * self._held.values.shape[1] / rate_hz if rate_hz else 0)
            if now_s - self._held.arrived_s > patience_s:
                held, self._held = self._held, None
                yield self._after_jump(held)

    def frames_before(self, frame: int) -> int:
        """How many must still come before that one. After an interruption, some may never."""
        return 0 if self._was_away else frame - self._next

    def interrupt(self) -> None:
        """The connection has ended."""
        self._was_away = self._source.live and self._next > 0

    def add(self, frames: Frames, arrived_s: float) -> Iterator[Run]:
        marks = self._usable_marks(frames)
        self.sees_losses = marks is not None or self._source.knows_losses
        if marks is None:
            yield from self.release()
            yield self._unmarked(frames, arrived_s)
            return
        values = frames.values.reshape(len(marks), -1, frames.values.shape[1])
        packets = _Packets(values, marks, arrived_s, frames.stamps_s, frames.carried)
        jumps = ~self._follows(self._distance(marks[:-1], marks[1:], packets)) if len(marks) > 1 else []
        for start, stop in pairwise([0, *(np.flatnonzero(jumps) + 1).tolist(), len(marks)]):
            yield from self._add_consecutive(packets.part(start, stop))

    def _usable_marks(self, frames: Frames) -> Array | None:
        if frames.marks is None:
            return None
        marks = np.asarray(frames.marks, dtype=np.float64)
        if self._source.mark_tick_s:
            # A clock that ticks more slowly than the frames come would show a gap at every tick.
            self._stamps += len(marks)
            self._repeated_stamps += int((np.diff(marks, prepend=self._last_stamp) == 0).sum())
            self._last_stamp = marks[-1]
            if 4 * self._repeated_stamps > self._stamps:
                self._last_mark = None
                return None
        return marks

    def _unmarked(self, frames: Frames, arrived_s: float) -> Run:
        lost = frames.lost if self._next else 0  # what a device says before its first frame is no loss
        if self._was_away:
            lost = max(lost, self._lost_by_clock(arrived_s, len(frames.values)))
        flags = Flag.NONE if self.sees_losses else Flag.UNCHECKED
        is_estimate = self._was_away or not self.sees_losses
        run = Run(0, frames.values, flags, arrived_s, frames.stamps_s, frames.carried)
        return self._accept(run, lost, is_estimate)

    def _add_consecutive(self, packets: _Packets) -> Iterator[Run]:
        while len(packets.marks):
            if held := self._held:
                self._held = None
                if self._distance_to(packets) < self._distance_to(held):
                    self.discarded += 1
                else:
                    yield self._after_jump(held)
            if self._last_mark is None or (self._follows(self._distance_to(packets)) and not self._was_away):
                yield self._accept_packets(packets)
                return
            if self._is_late(packets):
                self.discarded += 1
            else:
                self._held = packets.part(0, 1)
            packets = packets.part(1)

    def _mark_step(self, packets: _Packets) -> float:
        """By how much the mark rises from one packet to the next."""
        source = self._source
        if source.mark_tick_s and source.signal.rate_hz:
            return packets.values.shape[1] / (source.signal.rate_hz * source.mark_tick_s)
        return source.mark_step

    def _distance(self, before: Any, after: Any, packets: _Packets) -> Any:
        """In packets, always forwards: a counter that stands still has gone all the way round."""
        wrap = 2.0**self._source.mark_bits
        rise = (after - before) % wrap
        return (rise if self._source.mark_tick_s else rise + wrap * (rise == 0)) / self._mark_step(packets)

    def _distance_to(self, packets: _Packets) -> float:
        return self._distance(self._last_mark, float(packets.marks[0]), packets)

    @staticmethod
    def _follows(distance: Any) -> Any:
        return distance < 1.5

    def _is_late(self, packets: _Packets) -> bool:
        if self._source.ordered or packets.arrived_s - self._last_arrival_s > _LATE_S:
            return False
        wrap, step = 2.0**self._source.mark_bits, self._mark_step(packets)
        return (self._last_mark - packets.marks[0]) % wrap <= min(_LATE_PACKETS * step, wrap / 8)

    def _after_jump(self, packet: _Packets) -> Run:
        source, each = self._source, packet.values.shape[1]
        lost = max(0, round(self._distance_to(packet)) - 1) * each
        turn = round(2.0**source.mark_bits / self._mark_step(packet)) * each
        by_clock = self._lost_by_clock(packet.arrived_s, each)
        if not source.live:
            possible = min(turn / 2, 2**32)
        elif source.signal.rate_hz:
            possible = by_clock + BUFFERED_S * source.signal.rate_hz + each
        else:
            possible = _LARGEST_UNTIMED_JUMP
        if lost > possible:  # the device has started to count anew
            return self._accept_packets(packet, by_clock, is_estimate=True)
        turns = max(0, round((by_clock - lost) / max(turn, 1))) if self._was_away else 0
        return self._accept_packets(packet, lost + turns * turn, is_estimate=turns > 0)

    def _lost_by_clock(self, arrived_s: float, frames: int) -> int:
        rate_hz = self._source.signal.rate_hz if self._source.live else None
        return max(1, round((arrived_s - self._last_arrival_s) * (rate_hz or 0)) - frames)

    def _accept_packets(self, packets: _Packets, lost: int = 0, is_estimate: bool = False) -> Run:
        self._last_mark = float(packets.marks[-1])
        values = packets.values.reshape(-1, packets.values.shape[2])
        run = Run(0, values, Flag.NONE, packets.arrived_s, packets.stamps_s, packets.carried)
        return self._accept(run, lost, is_estimate)

    def _accept(self, run: Run, lost: int, is_estimate: bool) -> Run:
        gap = Flag.GAP | Flag.ESTIMATED if is_estimate else Flag.GAP
        run = run._replace(first=self._next + lost, flags=run.flags | gap if lost else run.flags)
        self._next, self._last_arrival_s, self._was_away = run.stop, run.arrived_s, False
        return run

"""Frames from packets of a fixed size: sync bytes, counter, timestamp, padding, values, padding, checksum."""

from itertools import groupby, pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from sigedge.board.devices.base import Frames
from sigedge.board.devices.checksums import CHECKSUMS, ChecksumName
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record

MAX_PACKET_BYTES = 1 << 24
_PACKETS_AT_ONCE = 256  # bounds the work that one damaged packet wastes
_NEAR_STEPS = 256  # a counter that has risen by more may be something else
_RISES_AS_PROOF = 6  # equal ones, of a counter that does not go on from the last

Unsigned = Literal["uint8", "uint16", "uint32", "uint64"]
ValueType = Literal["int8", "int16", "int24", "int32", "uint8", "uint16", "uint32", "float32", "float64"]
Padding = Annotated[int, Field(ge=0, le=65536)]


class BinaryFormat(Record):
    dtype: ValueType
    byte_order: Literal["little", "big"] = "little"
    sync: Annotated[str, Field(pattern=r"^([0-9A-Fa-f]{2} ?){0,16}$")] = ""
    counter: Unsigned | None = None
    counter_step: PositiveInt = 1
    timestamp: Unsigned | None = None
    time_unit_s: PositiveFloat = 1e-6
    skip_before: Padding = 0
    frames: PositiveInt = 1  # in a packet
    skip_after: Padding = 0
    checksum: ChecksumName | None = None
    checksum_covers_sync: bool = False


class BinaryParser:
    """Finds packets again after garbage and lost bytes.

    A packet that has lost a byte borrows one from the next. Where no checksum would show that, a packet
    counts only once the next one's sync bytes follow it, or the device falls silent right after it.
    Values can look like sync bytes for hours, so a counter must then go on counting too.
    """

    def __init__(self, layout: BinaryFormat, channels: int) -> None:
        self.damaged = 0
        self.dtype = np.dtype(layout.dtype.replace("24", "32"))
        self._layout, self._channels = layout, channels
        self._order = "<" if layout.byte_order == "little" else ">"
        self._sync = bytes.fromhex(layout.sync)
        self._checksum = CHECKSUMS[layout.checksum] if layout.checksum else None
        mark_bytes = [np.dtype(name).itemsize for name in (layout.counter, layout.timestamp) if name]
        self._mark = slice(len(self._sync), len(self._sync) + mark_bytes[0]) if mark_bytes else None
        self.mark_bits, self.mark_step = 8 * (mark_bytes or [8])[0], layout.counter_step
        self.mark_tick_s = layout.time_unit_s if layout.timestamp and not layout.counter else None
        marks_stop = len(self._sync) + sum(mark_bytes)
        self._stamp = slice(marks_stop - mark_bytes[-1], marks_stop) if layout.timestamp else None
        self._relies_on_counter = bool(layout.counter) and not self._checksum
        self._near = min(_NEAR_STEPS * layout.counter_step, max(1 << self.mark_bits - 3, layout.counter_step))
        self.packet_frames, start = layout.frames, marks_stop + layout.skip_before
        value_bytes = 3 if layout.dtype == "int24" else self.dtype.itemsize
        self._values = slice(start, start + layout.frames * channels * value_bytes)
        self._checked_stop = self._values.stop + layout.skip_after
        self.packet_bytes = self._checked_stop + (self._checksum.size_bytes if self._checksum else 0)
        if self.packet_bytes > MAX_PACKET_BYTES:
            raise SigedgeError(
                f"A packet has {self.packet_bytes:,} bytes, and the limit is {MAX_PACKET_BYTES:,}."
            )
        self._buffer = bytearray()
        self.reset()

    def reset(self, mid_stream: bool = False) -> None:
        """Forget a connection, and the cut packet that it ended with."""
        self.damaged += bool(self._buffer)
        self._buffer, self._skipped_bytes, self._locked = bytearray(), 0, not mid_stream
        self._last_count: int | None = None

    def feed(self, data: bytes) -> list[Frames]:
        self._buffer += data
        return self._parse(at_border=False)

    def feed_whole(self, messages: list[bytes]) -> list[Frames]:
        """Each message holds whole packets. One of another length is lost."""
        frames = []
        for fits, group in groupby(messages, lambda message: len(message) % self.packet_bytes == 0):
            data = b"".join(group)
            if fits:
                self._buffer, self._locked = bytearray(data), True
                frames += self._parse(at_border=True, is_whole=True)
            self._skip(len(self._buffer) if fits else len(data))
            self._buffer.clear()
        return frames

    def most_frames(self, data: bytes) -> int:
        """How many frames `data` can complete."""
        return -(-len(data) // self.packet_bytes) * self._layout.frames

    def pause(self) -> list[Frames]:
        """The device is silent, so what has come ends with a whole packet or none."""
        return self._parse(at_border=True)

    def _parse(self, at_border: bool, is_whole: bool = False) -> list[Frames]:
        if len(self._buffer) < self.packet_bytes:
            return []
        data, position, frames = bytes(self._buffer), 0, []
        while len(data) - position >= self.packet_bytes:
            by_counter = self._relies_on_counter and not is_whole
            count = (self._counted_packets if by_counter else self._sound_packets)(data, position, at_border)
            if count is None:
                break
            if count:
                frames.append(self._frames(self._rows(data, position, count)))
                position, self._locked = position + count * self.packet_bytes, True
                continue
            found = data.find(self._sync, position + 1)
            resume = found if found >= 0 else max(position + 1, len(data) - len(self._sync) + 1)
            self._skip(resume - position)
            position, self._locked = resume, False
        del self._buffer[:position]
        return frames

    def _skip(self, size_bytes: int) -> None:
        self.damaged += size_bytes > 0 and not self._skipped_bytes
        self._skipped_bytes += size_bytes

    def _sound_packets(self, data: bytes, position: int, at_border: bool) -> int | None:
        """How many good packets follow each other from `position`. None if only more bytes can tell."""
        if not data.startswith(self._sync, position):
            return 0
        # Sync bytes also occur among the values, so finding the packets again takes more proof.
        checksum_bytes = self.packet_bytes - self._checked_stop
        followers = max(0, (1 if self._locked else 2) - checksum_bytes) if self._sync else 0
        for follower in range(1, followers + 1):
            start = position + follower * self.packet_bytes
            if start == len(data) and at_border:
                break
            if start + len(self._sync) > len(data):
                return None
            if not data.startswith(self._sync, start):
                return 0
        count = min((len(data) - position) // self.packet_bytes, _PACKETS_AT_ONCE) if self._locked else 1
        sound = self._are_sound(self._rows(data, position, count))
        good = count if sound.all() else int(sound.argmin())
        unconfirmed = (
            followers and good > 1 and not data.startswith(self._sync, position + good * self.packet_bytes)
        )
        return good - bool(unconfirmed)

    def _counted_packets(self, data: bytes, position: int, at_border: bool) -> int | None:
        """As `_sound_packets`, where both a packet's start and its end must show in the counter."""
        whole = min((len(data) - position) // self.packet_bytes, _PACKETS_AT_ONCE)
        ends_here = at_border and position + whole * self.packet_bytes == len(data)
        if not (starts := self._starts_packet(data, position, ends_here)):
            return None if starts is None else 0
        assert self._mark
        rows = self._rows(data, position, whole)
        counts = self._unsigned(rows[:, self._mark])
        rises = np.diff(counts)  # unsigned, so that they wrap round as the counter does
        follows = self._are_sound(rows)[1:] & (rises > 0) & (rises <= self._near)
        good = whole - 1 if follows.all() else int(follows.argmin())  # those whose end has shown
        end = self._ends_packet(data, position + good * self.packet_bytes, ends_here)
        good += bool(end)
        if good:
            self._last_count = int(counts[good - 1])
        return None if end is None and not good else good

    def _starts_packet(self, data: bytes, position: int, ends_here: bool) -> bool | None:
        if not data.startswith(self._sync, position):
            return False
        if self._locked:  # the packet before has shown it, or the connection starts here
            return True
        counts = self._counts_from(data, position, _RISES_AS_PROOF + 1)
        if counts[0] is not None and self._is_near(self._last_count, counts[0]):
            return self._counts_evenly(counts[:3], 3, ends_here)
        if self._last_count is not None:
            # A value that rises can pass for a counter. The true one would go on from the last.
            for start in range(position + 1, position + min(self.packet_bytes, 1 << 12)):
                other = self._counts_from(data, start, 3) or [None]
                goes_on = other[0] is not None and self._is_near(self._last_count, other[0])
                if goes_on and (is_true := self._counts_evenly(other, 3, ends_here)) is not False:
                    return None if is_true is None else False
        return self._counts_evenly(counts, _RISES_AS_PROOF + 1, ends_here)

    def _ends_packet(self, data: bytes, position: int, ends_here: bool) -> bool | None:
        """Whether the next packet starts where this one should end. Its counter may be garbled, or jump."""
        own, *counts = self._counts_from(data, position, _RISES_AS_PROOF + 2)
        if not counts:
            return True if ends_here else None
        if counts[0] is None or own is None:
            return False
        if any(count is not None and self._is_near(own, count) for count in counts[: 1 + bool(self._sync)]):
            return True
        return self._counts_evenly(counts, _RISES_AS_PROOF + 1, ends_here)

    def _counts_from(self, data: bytes, position: int, packets: int) -> list[int | None]:
        """The counters of up to that many packets, as far as they have come; None without sync bytes."""
        assert self._mark
        starts = range(position, len(data) - self._mark.stop + 1, self.packet_bytes)[:packets]
        return [
            int.from_bytes(data[at + self._mark.start : at + self._mark.stop], self._layout.byte_order)
            if data.startswith(self._sync, at)
            else None
            for at in starts
        ]

    def _is_near(self, before: int | None, count: int) -> bool:
        return before is not None and 0 < (count - before) % (1 << self.mark_bits) <= self._near

    def _counts_evenly(self, counts: list[int | None], needed: int, ends_here: bool) -> bool | None:
        known = [count for count in counts if count is not None]
        rises = {(count - before) % (1 << self.mark_bits) for before, count in pairwise(known)}
        if len(known) < len(counts) or len(rises) > 1 or not all(0 < rise <= self._near for rise in rises):
            return False
        return True if len(known) >= needed or ends_here else None

    def _rows(self, data: bytes, position: int, count: int) -> Array:
        return np.frombuffer(data, np.uint8, count * self.packet_bytes, position).reshape(
            count, self.packet_bytes
        )

    def _are_sound(self, rows: Array) -> Array:
        sound = (rows[:, : len(self._sync)] == np.frombuffer(self._sync, np.uint8)).all(axis=1)
        if self._checksum:
            start = 0 if self._layout.checksum_covers_sync else len(self._sync)
            stated = self._unsigned(rows[:, self._checked_stop :])
            sound &= self._checksum.of_rows(rows[:, start : self._checked_stop]) == stated
        return sound

    def _unsigned(self, columns: Array) -> Array:
        return columns.copy().view(f"{self._order}u{columns.shape[1]}")[:, 0]

    def _frames(self, rows: Array) -> Frames:
        stored, stored_type = rows[:, self._values].copy(), self.dtype.newbyteorder(self._layout.byte_order)
        if self._layout.dtype == "int24":
            low_byte = (1, 0) if self._order == "<" else (0, 1)
            values = np.pad(stored.reshape(-1, 3), ((0, 0), low_byte)).view(stored_type) >> 8
        else:
            values = stored.view(stored_type)
        lost = max(1, round(self._skipped_bytes / self.packet_bytes)) if self._skipped_bytes else 0
        self._skipped_bytes = 0
        return Frames(
            values.astype(self.dtype, copy=False).reshape(-1, self._channels),
            self._unsigned(rows[:, self._mark]) if self._mark else None,
            lost * self._layout.frames,
            stamps_s=self._unsigned(rows[:, self._stamp]) * self._layout.time_unit_s if self._stamp else None,
        )

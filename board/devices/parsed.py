"""What the sources that receive bytes share."""

import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from sigedge.board.devices.base import WAIT_S, Frames, Source, Width
from sigedge.board.devices.binary import BinaryFormat, BinaryParser
from sigedge.board.devices.text import TextFormat, TextParser
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind

READ_BYTES = 1 << 18
_HOLD_S = 0.05
_LATE_S, _LONGEST_CATCH_UP_S, _MOST_CAUGHT_UP_BYTES = 0.1, 0.25, 1 << 24


class ParsedSource(Source):
    """Parsing and passing on cost about the same for one frame as for hundreds.

    So while bytes trickle in, they are collected with naps between, and held until they complete a result.
    """

    class Settings(Source.Settings):
        channels: Width
        text: TextFormat | None = None
        binary: BinaryFormat | None = None
        clock: Literal["device", "host"] | None = None  # which dates frames that have stamps in Unix time

    has_raw_stamps = True
    trickle_bytes = 1 << 15  # after more than this at once, a nap could overflow the system's buffer

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        if settings.text and settings.binary:
            raise SigedgeError("The keys text and binary exclude each other. Keep one.")
        self.parser: BinaryParser | TextParser
        if settings.binary:
            self.parser = BinaryParser(settings.binary, settings.channels)
        else:
            self.parser = TextParser(settings.text or TextFormat(), settings.channels)
        self.dtype, self.mark_bits = self.parser.dtype, self.parser.mark_bits
        self.mark_step, self.mark_tick_s = self.parser.mark_step, self.parser.mark_tick_s
        self._unparsed: list[bytes] = []
        self._arrived_s = self._nap_s = 0.0
        self.pace(0, lambda: 0)

    def pace(self, longest_nap_s: float, missing_frames: Callable[[], int]) -> None:
        self._longest_nap_s, self._missing_frames = longest_nap_s, missing_frames

    def read(self) -> list[Frames]:
        before_s = self._arrived_s
        self._collect()
        if self._unparsed and self.live and self.signal.rate_hz:
            self._catch_up(before_s, self.signal.rate_hz)
        return self._parse_collected() if self._unparsed else self.counted(self.parser.pause())

    def rest(self) -> list[Frames]:
        return self._parse_collected() + self.counted(self.parser.pause())

    def counted(self, frames: list[Frames]) -> list[Frames]:
        """`frames`, after noting what the parser left out."""
        if self.parser.damaged != self.damaged:
            self.damaged, table = self.parser.damaged, "binary" if self.settings.binary else "text"
            self.last_damage = (
                f"Some input does not have the configured format. Check channels and the keys of {table}."
            )
        return frames

    @abstractmethod
    def _wait(self, wait_s: float) -> bool:
        """Whether something has come within `wait_s`."""

    @abstractmethod
    def _receive(self) -> list[bytes]:
        """What has come, up to about READ_BYTES."""

    @abstractmethod
    def _parse(self, received: list[bytes]) -> list[Frames]: ...

    def _collect(self) -> None:
        frames, began_s = 0, time.monotonic()
        while True:
            nap_began_s, nap_s, self._nap_s = time.monotonic(), self._nap_s, 0.0
            if nap_s:
                time.sleep(nap_s)
            # What is waiting after a nap counts as having come when the nap began.
            was_waiting, woken_s = self._wait(0), time.monotonic()
            if not was_waiting and not self._wait(self._longest_nap_s if self._unparsed else WAIT_S):
                return
            now_s = time.monotonic()
            self._unparsed += (received := self._receive())
            self._arrived_s = nap_began_s if was_waiting else now_s
            if now_s - woken_s >= self._longest_nap_s or sum(map(len, received)) >= self.trickle_bytes:
                return
            frames += sum(map(self.parser.most_frames, received))
            missing, rate_hz = self._missing_frames() - frames, self.signal.rate_hz
            due_in_s = (missing - 1) / rate_hz if rate_hz and missing > 0 else self._longest_nap_s
            self._nap_s = min(due_in_s, self._longest_nap_s)
            # A long hold ends two naps early, so that the result need not wait for its parsing.
            is_nearly_due = rate_hz and due_in_s < 2 * self._longest_nap_s < (now_s - began_s) / 2
            if missing <= 0 or is_nearly_due or now_s - began_s > _HOLD_S:
                return

    def _catch_up(self, before_s: float, rate_hz: float) -> None:
        """After a hold-up, reads on while frames come far too fast, since only the last is on time."""
        began_s = time.monotonic()
        if began_s - before_s < _LATE_S:
            return
        packet = self.parser.packet_frames
        frames = self.parser.most_frames(b"".join(self._unparsed)) - packet
        while (now_s := time.monotonic()) - before_s > (frames + packet) / rate_hz + _LATE_S:
            wait_s = min(frames / rate_hz / 2, _LONGEST_CATCH_UP_S) - (now_s - began_s)
            if wait_s <= 0 or sum(map(len, self._unparsed)) > _MOST_CAUGHT_UP_BYTES:
                return
            if not self._wait(min(wait_s, _HOLD_S)):
                return
            self._unparsed += (received := self._receive())
            frames, self._arrived_s = frames + sum(map(self.parser.most_frames, received)), time.monotonic()

    def _parse_collected(self) -> list[Frames]:
        received, self._unparsed = self._unparsed, []
        found = self._parse(received) if received else []
        return self.counted([replace(frames, arrived_s=self._arrived_s) for frames in found])

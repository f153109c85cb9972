"""What every sink is."""

import threading
import time
import uuid
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

from sigedge.board.daemon.messages import encode
from sigedge.board.daemon.tally import Tally
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.records import Record
from sigedge.core.signal import Signal

_PREAMBLE_EVERY_S = 2.0


class Context(NamedTuple):
    tally: Tally
    live: bool  # if so, `send` must never wait
    task: str
    keeps_numbers: bool  # whether each frame of results has the number of its input frame
    retries_until: threading.Event | None  # with it, what cannot be stored is tried again until it is set


class Sink(ABC):
    """Making one checks its settings. Once open it raises nothing, but reports and counts losses."""

    class Settings(Record):
        type: str

        def claims(self) -> list[str]:
            """What no other source or sink may use."""
            return []

    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context = settings, context

    @property
    def waits_for_room(self) -> bool:
        """Whether it is trying to store something again, or has been stopped while it was."""
        return False

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def send_input(self, block: Block) -> None:
        """Called by the source's thread with each raw block, before any result of it."""

    @abstractmethod
    def send(self, block: Block) -> None:
        """Called by the model's thread with each result."""

    @abstractmethod
    def close(self) -> None:
        """Deliver what is queued."""


class Publisher(Sink):
    """A sink that sends messages."""

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        self._run, self._sequence = uuid.uuid4().hex[:12], 0
        self._input = Signal()
        self._preamble, self._preamble_sent_s = b"", 0.0

    def send_input(self, block: Block) -> None:
        self._input = block.signal

    def repeat_preamble(self) -> None:
        self._preamble = b""

    def message(self, block: Block) -> bytes:
        if block.flags & Flag.RAW:
            block = replace(block, signal=self._input)
        preamble, now_s = block.signal.preamble, time.monotonic()
        # The GAN's decoder is repeated now and then, for subscribers that join late.
        if preamble and (preamble != self._preamble or now_s - self._preamble_sent_s > _PREAMBLE_EVERY_S):
            self._preamble, self._preamble_sent_s = preamble, now_s
        else:
            preamble = b""
        self._sequence += 1
        return encode(block, self.context.tally.name, self._run, self._sequence - 1, preamble)

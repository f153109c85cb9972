"""What every sink is."""

import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sigedge.board.daemon.messages import encode
from sigedge.board.daemon.tally import Tally
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.records import Record
from sigedge.core.signal import Signal

_DESCRIBE_EVERY_S = 2.0


class Context(NamedTuple):
    tally: Tally
    live: bool  # if so, `send` must never wait
    timed: bool  # whether frames come at the pace of a sensor
    resumes: bool  # if so, what cannot be stored is tried again until `stopping`, and then left to a restart
    stopping: threading.Event
    task: str
    keeps_numbers: bool  # whether each frame of results has the number of its input frame
    state_folder: Path
    place: int = 1  # among the pipeline's sinks of its type


class Store:
    """What keeps blocks past a kill. Once `stored` reaches an earlier `accepted`, all up to then are safe."""

    accepted = stored = 0
    waits_for_room = False  # whether it is trying to store something again, or was stopped while it did


class Sink(ABC):
    """Making one checks its settings. Once open it raises nothing, but reports and counts losses."""

    class Settings(Record):
        type: str

        def claims(self) -> list[str]:
            """What no other source or sink may use."""
            return []

        def written_folders(self) -> list[Path]:
            """Those that the daemon must be able to write into."""
            return []

    def __init__(self, settings: Any, context: Context) -> None:
        self.settings, self.context = settings, context
        self.stores: Sequence[Store] = ()

    def figures(self) -> dict[str, Any]:
        """For the status. Any thread may ask, and it warns of what it foresees."""
        return {}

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
        self._described: Signal | None = None
        self._described_s = 0.0

    def send_input(self, block: Block) -> None:
        self._input = block.signal

    def describe_again(self) -> None:
        self._described = None

    def message(self, block: Block) -> bytes:
        if block.flags & Flag.RAW:
            block = replace(block, signal=self._input)
        # The axis and the GAN's decoder are repeated now and then, for subscribers that join late.
        now_s = time.monotonic()
        if (
            is_described := block.signal is not self._described
            or now_s - self._described_s > _DESCRIBE_EVERY_S
        ):
            self._described, self._described_s = block.signal, now_s
        self._sequence += 1
        return encode(block, self.context.tally.name, self._run, self._sequence - 1, is_described)

"""Recording into a folder of rotating files, with the raw input beside the results."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sigedge.board.daemon.sinks.base import Context, Sink
from sigedge.board.daemon.sinks.folder import Folder, Rotation
from sigedge.board.daemon.sinks.rotation import RotatingWriter
from sigedge.board.devices.addresses import ConfiguredPath
from sigedge.board.journal.layout import RAW_FOLDER
from sigedge.board.journal.runs import last_file
from sigedge.board.pipeline.blocks import Block, End, Flag, unrepeated
from sigedge.core.errors import SigedgeError

_LONGEST_PAUSE_FRAMES = 1 << 48


class FileSink(Sink):
    """In its files frame numbers rise from one start to the next, by an offset for each numbering."""

    class Settings(Sink.Settings, Rotation):
        directory: ConfiguredPath
        keep_raw: bool | None = None  # by default, unless the pipeline compresses

        def claims(self) -> list[str]:
            return [f"the folder {(self.directory / name).resolve()}" for name in ("", RAW_FOLDER)]

        def written_folders(self) -> list[Path]:
            return [self.directory]

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        path = settings.directory
        keeps_raw = context.task != "compress" if settings.keep_raw is None else settings.keep_raw
        paths = [path, path / RAW_FOLDER] if keeps_raw and context.task else [path]
        self._folder, self._offsets = Folder(path, settings, len(paths), context.tally), dict[str, int]()
        self._writers = [RotatingWriter(one, self._folder, self._offsets, context) for one in paths]
        self.stores = self._writers
        self._ends: dict[RotatingWriter, End] = {}  # by the numbers in the files
        self._numberings: dict[RotatingWriter, str] = {}
        self._known: dict[RotatingWriter, End | None] = {}  # of that numbering, what an earlier start stored
        self._pauses: dict[str, Flag] = {}  # the flags of each numbering's first block
        self._lock = threading.Lock()

    def open(self) -> None:
        path = self.settings.directory
        try:
            self._folder.open(self.context.timed)
            for writer in self._writers:
                if file := last_file(writer.path):
                    self._ends[writer] = file.end
                writer.start()
        except BlockingIOError:
            raise SigedgeError(f"Another daemon writes into {path}. Stop it, or pick another.") from None
        except OSError as error:
            raise SigedgeError(f"Cannot write into {path}: {error.strerror}. Check it.") from error

    def send_input(self, block: Block) -> None:
        for raw in self._writers[1:]:
            self._put(raw, block)

    def send(self, block: Block) -> None:
        self._put(self._writers[0], block)

    def figures(self) -> dict[str, Any]:
        with suppress(OSError):  # a write reports what is wrong with the disk
            return {"disk_full_in_s": self._folder.full_in_s()}
        return {}

    def close(self) -> None:
        for writer in self._writers:
            writer.close()
        self._folder.close()

    def _put(self, writer: RotatingWriter, block: Block) -> None:
        numbering = block.signal.numbering
        if self._numberings.get(writer) != numbering:
            with self._lock:
                block = self._begin(writer, block)
        new = unrepeated(block, self._known[writer]) if block.flags & Flag.REPEATED else block
        if new:
            self._ends[writer] = max(
                End(new.stop + self._offsets[numbering], new.time_of(new.stop - 1)),
                self._ends.get(writer, End(0, 0)),
            )
            writer.put(new)

    def _begin(self, writer: RotatingWriter, block: Block) -> Block:
        """A writer's first block of a numbering, with the flags of the pause before it."""
        numbering, is_table = block.signal.numbering, block.signal.kind == "table"
        self._numberings[writer], self._known[writer] = numbering, None
        # A result has the number of its input in the other folder, where the chain keeps numbers.
        alike = self._writers if self.context.keeps_numbers else [writer]
        for one in alike if block.flags & Flag.REPEATED else ():
            with suppress(OSError):
                if file := last_file(one.path, numbering):
                    if one is writer:
                        self._known[one] = file.end._replace(stop=file.end.stop - file.header.offset)
                    if not is_table:  # whose rows count from 0 at each start
                        self._offsets[numbering] = file.header.offset
        if numbering not in self._offsets:
            end = max((self._ends[one] for one in alike if one in self._ends), default=None)
            frames, self._pauses[numbering] = self._pause(end, block) if end else (0, Flag.NONE)
            self._offsets[numbering] = end.stop + frames - block.first if end else 0
        return replace(block, flags=block.flags | self._pauses.get(numbering, Flag.NONE))

    def _pause(self, end: End, block: Block) -> tuple[int, Flag]:
        """The frames that are missing between the end of what is stored and `block`."""
        signal = block.signal
        is_series, by_time = (
            signal.kind == "time",
            round((block.time_s - end.time_s) * (signal.rate_hz or 0)) - 1,
        )
        if signal.rate_hz and signal.is_dated and is_series:
            return (
                min(by_time, _LONGEST_PAUSE_FRAMES) if by_time >= 0 else 1
            ), Flag.GAP if by_time else Flag.NONE
        frames = int(is_series)  # two starts never make one unbroken series
        if signal.rate_hz and self.context.live:
            frames = min(max(1, by_time), _LONGEST_PAUSE_FRAMES)
        return frames, Flag.GAP | Flag.ESTIMATED if frames else Flag.NONE

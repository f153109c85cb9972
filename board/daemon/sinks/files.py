"""Recording into a folder of rotating files, with the raw input beside the results."""

import fcntl
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sigedge.board.daemon.sinks.base import Context, Sink
from sigedge.board.daemon.sinks.rotation import RotatingWriter, Rotation
from sigedge.board.devices.addresses import ConfiguredPath
from sigedge.board.journal.layout import (
    RAW_FOLDER,
    DamagedHeaderError,
    numbered_files,
    read_contents,
)
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.errors import SigedgeError

_LONGEST_PAUSE_FRAMES = 1 << 48


class FileSink(Sink):
    class Settings(Sink.Settings, Rotation):
        directory: ConfiguredPath
        keep_raw: bool | None = None  # by default, unless the pipeline compresses

        def claims(self) -> list[str]:
            return [f"the folder {(self.directory / name).resolve()}" for name in ("", RAW_FOLDER)]

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        folder = settings.directory
        existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise SigedgeError(f"Cannot write into the directory {folder}. Check its name and rights.")
        keeps_raw = context.task != "compress" if settings.keep_raw is None else settings.keep_raw
        self._results = RotatingWriter(folder, settings, context)
        self._raw = (
            RotatingWriter(folder / RAW_FOLDER, settings, context) if keeps_raw and context.task else None
        )
        self._writers = [writer for writer in (self._results, self._raw) if writer]
        self._ends: dict[RotatingWriter, Block | None] = {}  # the last block of the run before

    @property
    def waits_for_room(self) -> bool:
        return any(writer.waits_for_room for writer in self._writers)

    def open(self) -> None:
        folder = self.settings.directory
        try:
            for writer in self._writers:
                writer.folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._ends = {writer: _last_block(writer.folder) for writer in self._writers}
            for writer in self._writers:
                writer.start()
        except BlockingIOError:
            raise SigedgeError(f"Another daemon writes into {folder}. Stop it, or pick another.") from None
        except OSError as error:
            raise SigedgeError(f"Cannot write into {folder}: {error.strerror}. Check it.") from error

    def send_input(self, block: Block) -> None:
        self._continue(self._writers if self.context.keeps_numbers else self._writers[1:], block)
        if self._raw:
            self._raw.put(block)

    def send(self, block: Block) -> None:
        self._continue([self._results], block)
        self._results.put(block)

    def close(self) -> None:
        for writer in self._writers:
            writer.close()
        os.close(self._lock)

    def _continue(self, writers: list[RotatingWriter], block: Block) -> None:
        """At a run's first block, number it on from the files of the run before, alike in all `writers`."""
        ends = [self._ends.pop(writer, None) for writer in writers]
        if not (earlier := max(filter(None, ends), key=lambda end: end.stop, default=None)):
            return
        signal = block.signal
        frames = int(signal.kind == "time")  # two runs are never one unbroken series
        if signal.rate_hz and self.context.live:
            pause_s = block.time_of(0) - earlier.time_of(earlier.stop)
            frames = min(max(1, round(pause_s * signal.rate_hz)), _LONGEST_PAUSE_FRAMES)
        for writer in writers:
            writer.continue_after(earlier.stop + frames, Flag.GAP | Flag.ESTIMATED if frames else Flag.NONE)


def _last_block(folder: Path) -> Block | None:
    for _, path in reversed(numbered_files(folder)):
        with suppress(DamagedHeaderError):
            if blocks := read_contents(path).blocks:
                return replace(blocks[-1], data=b"")
    return None

"""Recording into a folder of rotating files, with the raw input beside the results."""

import fcntl
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sigedge.board.daemon.settings import ConfiguredPath
from sigedge.board.daemon.sinks.base import Context, Sink
from sigedge.board.daemon.sinks.rotation import RotatingWriter, Rotation
from sigedge.board.journal.blocks import Block, Flag
from sigedge.board.journal.layout import (
    RAW_FOLDER,
    DamagedHeaderError,
    numbered_files,
    read_contents,
)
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
        self._earlier: Block | None = None  # the last block of the run before
        self._has_input = False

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
            ends = filter(None, (_last_block(writer.folder) for writer in self._writers))
            self._earlier = max(ends, key=lambda block: block.stop, default=None)
            for writer in self._writers:
                writer.start()
        except BlockingIOError:
            raise SigedgeError(f"Another daemon writes into {folder}. Stop it, or pick another.") from None
        except OSError as error:
            raise SigedgeError(f"Cannot write into {folder}: {error.strerror}. Check it.") from error

    def send_input(self, block: Block) -> None:
        if not self._has_input:
            self._has_input = True
            for writer in self._writers if self._earlier else ():
                writer.continue_after(*self._pause_before(block))
        if self._raw:
            self._raw.put(block)

    def send(self, block: Block) -> None:
        self._results.put(block)

    def close(self) -> None:
        for writer in self._writers:
            writer.close()
        os.close(self._lock)

    def _pause_before(self, block: Block) -> tuple[int, Flag]:
        """The stored number of this run's first frame, and the flags of the pause before it."""
        assert self._earlier
        signal, earlier = block.signal, self._earlier
        frames = int(signal.kind == "time")  # two runs are never one unbroken series
        if signal.rate_hz and self.context.live:
            pause_s = block.time_s - earlier.time_of(earlier.stop)
            frames = min(max(1, round(pause_s * signal.rate_hz)), _LONGEST_PAUSE_FRAMES)
        return earlier.stop + frames, Flag.GAP | Flag.ESTIMATED if frames else Flag.NONE


def _last_block(folder: Path) -> Block | None:
    for _, path in reversed(numbered_files(folder)):
        with suppress(DamagedHeaderError):
            if blocks := read_contents(path).blocks:
                return replace(blocks[-1], data=b"")
    return None

"""Files that an instrument's own program writes into a folder."""

import fnmatch
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat

from sigedge.board.devices.addresses import ConfiguredPath, service_state_folder
from sigedge.board.devices.base import WAIT_S, new_numbering
from sigedge.board.devices.continuity import BUFFERED_S
from sigedge.board.devices.replay import ReadingSource, block_of, in_order, piece_frames
from sigedge.board.devices.taken import Sent, Taken, TakenList
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind, Signal

_UNFINISHED = (".tmp", ".part", ".partial", "~")
_TAIL_BYTES = 64
_EARLY_S = 0.1  # a log may seem to start that much before the last one ended, as its times jitter
_SCAN_SHARE = 0.05  # of the time, however many files there are


class FolderSource(ReadingSource):
    """Takes each file once it has stopped changing, oldest first. It changes nothing in the folder."""

    class Settings(ReadingSource.Settings):
        path: ConfiguredPath
        pattern: str = "*"
        settle_s: NonNegativeFloat = 1.0
        progress_directory: Annotated[ConfiguredPath, Field(validate_default=True)] = Path()

        def claims(self) -> list[str]:
            return [f"the folder {self.path.resolve()}"]

        def written_folders(self) -> list[Path]:
            return [self.progress_folder]

        @property
        def progress_folder(self) -> Path:
            """A service cannot write beside its configuration, so by default it uses its state folder."""
            state = service_state_folder()
            is_settled = "progress_directory" in self.model_fields_set or any(
                self.progress_directory.glob(".sigedge-taken-*")
            )
            return state if state and not is_settled else self.progress_directory

    resumes = True

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._progress: TakenList | None = None
        self._settling: dict[str, tuple[Taken, float]] = {}
        self._pieces: Iterator[Block] = iter(())
        self._next_scan_s = 0.0
        self._stops_after_file = False
        self._last: Sent | None = None  # what the next file may go on from
        self._expected_s = 0.0  # the time of the frame after that

    def open(self) -> None:
        self._progress = self._progress or TakenList(self.settings.progress_folder, self.settings.path)
        self._stops_after_file = False

    def read(self) -> Block | None:
        assert self._progress
        if piece := next(self._pieces, None):
            return piece
        time.sleep(WAIT_S)
        if self._progress.unconfirmed:
            if any(self.settings.path.iterdir()):  # a share that is not mounted looks like an empty folder
                self._pieces = self._take_again(self._progress)
        elif (started_s := time.monotonic()) >= self._next_scan_s:
            self._pieces = self._take(self._settled(self._progress), self._progress)
            self._next_scan_s = started_s + (time.monotonic() - started_s) / _SCAN_SHARE
        return None

    def rest(self) -> list[Block]:
        """The remainder of the file in hand, so that a restart need not repeat its beginning."""
        self._stops_after_file = True
        return list(self._pieces)

    def commit(self, frames: int) -> None:
        if self._progress:
            self._progress.confirm(frames)

    def _settled(self, progress: TakenList) -> list[tuple[Taken, str]]:
        """The files to take now, oldest first."""
        now_s, settling, names = time.monotonic(), {}, set()
        with os.scandir(self.settings.path) as entries:
            for entry in entries:
                names.add(name := entry.name)
                if name.startswith((".", "~")) or name.endswith(_UNFINISHED) or not entry.is_file():
                    continue
                with suppress(FileNotFoundError):
                    state = _state(entry.stat())
                    is_new = state[:2] != progress.taken.get(name, ())[:2]
                    if is_new and state.size_bytes and fnmatch.fnmatch(name, self.settings.pattern):
                        before = self._settling.get(name)
                        settling[name] = before if before and before[0] == state else (state, now_s)
        self._settling = settling
        progress.keep_only(names)
        quiet_s = self.settings.settle_s
        files = [(state, name) for name, (state, since_s) in settling.items() if now_s - since_s >= quiet_s]
        if files:  # the writer has moved on, so an open last line is as finished as it will be
            unchanged = ((taken, name) for name, taken in progress.taken.items() if name not in settling)
            files += [(taken, name) for taken, name in unchanged if taken.has_open_line]
        return sorted(files, key=lambda file: (file[0].modified_ns, file[1]))

    def _take(self, files: list[tuple[Taken, str]], progress: TakenList) -> Iterator[Block]:
        for state, name in files:
            if self._stops_after_file:
                return
            path, before = self.settings.path / name, progress.taken.get(name, state)
            try:
                frames, recording, signal = self._read(path, progress)
                has_open_line = name == files[-1][1] and signal.kind == "time" and _ends_mid_line(path)
                if _state(path.stat())[:2] != state[:2]:
                    continue  # it changed meanwhile, and will settle again
            except Exception as error:  # no one file may block those after it
                self._note_damage(f"A file was left out. {error} A restart tries it again.")
                progress.taken[name] = Taken(*state[:2], before.frames, before.checksum)
                continue
            frames = frames[: len(frames) - has_open_line]
            taken = Taken(*state[:2], len(frames), _checksum(frames), has_open_line)
            skipped = before.frames if _checksum(frames[: before.frames]) == before.checksum else 0
            if skipped >= taken.frames:
                progress.taken[name] = taken
                continue
            progress.send(sent := self._placed(name, taken, skipped, recording, signal))
            yield from self._pieces_of(sent, recording, signal)

    def _take_again(self, progress: TakenList) -> Iterator[Block]:
        """What an earlier start sent and no sink confirmed, under the same numbers, so that sinks know it."""
        while progress.unconfirmed and not self._stops_after_file:
            sent = progress.unconfirmed.popleft()
            try:
                frames, recording, signal = self._read(self.settings.path / sent.name, progress)
                if _checksum(frames[: sent.taken.frames]) != sent.taken.checksum:
                    raise SigedgeError("It now reads differently.")
            except Exception as error:  # as above
                self._note_damage(f"{sent.name} may not have been stored whole before the restart. {error}")
                self.vanished_frames, self._last = self.vanished_frames + sent.frames, None
                progress.give_up(sent)
                continue
            progress.send_again(sent)
            yield from self._pieces_of(sent._replace(flags=sent.flags | Flag.REPEATED), recording, signal)

    def _read(self, path: Path, progress: TakenList) -> tuple[Array, Recording, Signal]:
        """Its frames as they stand in it; and it with its channels in the usual order, and its signal."""
        own = self.read_file(path)
        usual = in_order(own, progress.usual_order(own.names)) if own.has_channels else own
        with blaming(str(path)):
            recording, signal = self.described(usual)
            if self._kind not in (None, signal.kind):
                raise SigedgeError(f'It holds {signal}. If it does not, set kind = "{self._kind}".')
            if not self._is_current(recording, signal):
                self.check(signal)
        return signal.oriented(own.values), recording, signal

    def _is_current(self, recording: Recording, signal: Signal) -> bool:
        known = self.signal
        is_alike = (signal.names, signal.is_dated, recording.values.dtype) == (
            known.names,
            known.is_dated,
            self.dtype,
        )
        return is_alike and bool(known.numbering and known.places_in(signal))

    def _placed(self, name: str, taken: Taken, skipped: int, recording: Recording, signal: Signal) -> Sent:
        """Where the new frames of a file stand: after the last file's, unless they are unlike or earlier."""
        whole, start_s = block_of(recording, signal, 0), recording.start_s
        if start_s is None:  # its last frame was measured when it was saved
            start_s = taken.modified_ns / 1e9 - whole.time_of(whole.stop - 1)
        sent = Sent(name, taken, skipped, new_numbering(), 0, start_s + whole.time_of(skipped), Flag.NONE)
        if not (self._last and self._is_current(recording, signal)):
            return sent
        following = sent._replace(numbering=self._last.numbering, first=self._last.first + self._last.frames)
        if signal.kind != "time" or not signal.rate_hz:
            return following
        late_s, grew = sent.time_s - self._expected_s, skipped and name == self._last.name
        if not signal.is_dated:  # when a file was saved says little of where one log ends and the next begins
            return following if late_s > BUFFERED_S else following._replace(time_s=self._expected_s)
        if (lost := round(late_s * signal.rate_hz)) < 0:
            return following._replace(time_s=self._expected_s) if late_s > -_EARLY_S else sent
        lost = 0 if grew and late_s < _EARLY_S else lost
        return following._replace(first=following.first + lost, flags=Flag.GAP if lost else Flag.NONE)

    def _pieces_of(self, sent: Sent, recording: Recording, signal: Signal) -> Iterator[Block]:
        if self.signal.numbering != sent.numbering:
            self.signal, self.dtype = replace(signal, numbering=sent.numbering), recording.values.dtype
        self.knows_losses = signal.kind == "time" and signal.is_dated and bool(signal.rate_hz)
        start_s = sent.time_s - block_of(recording, self.signal, 0).time_of(sent.skipped)
        new = block_of(recording, self.signal, start_s).part(sent.skipped, sent.taken.frames)
        flags = Flag(sent.flags) | (Flag.NONE if self.knows_losses else Flag.UNCHECKED)
        new, size = replace(new, first=sent.first, flags=flags), piece_frames(signal)
        self._last, self._expected_s = sent, new.time_of(new.stop)
        return (new.part(first, first + size) for first in range(new.first, new.stop, size))

    def _note_damage(self, text: str) -> None:
        self.damaged, self.last_damage = self.damaged + 1, text


def _state(status: os.stat_result) -> Taken:
    return Taken(status.st_mtime_ns, status.st_size)


def _ends_mid_line(path: Path) -> bool:
    """A program that buffers its log stops anywhere, so that 1529.375 may stand there as 15."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return bool(re.fullmatch(rb"[\s -~]*[^\r\n]", file.read(_TAIL_BYTES)))


def _checksum(frames: Array) -> int:
    return zlib.crc32(frames.tobytes())

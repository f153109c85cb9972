"""Which files of a watched folder have been taken, so that a restart neither repeats nor skips any."""

import json
import os
import time
import zlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sigedge.core.storage import whole_file


class Taken(NamedTuple):
    modified_ns: int
    size_bytes: int
    frames: int = 0
    checksum: int = 0  # of those frames, to tell a file that grew from one that was replaced
    has_open_line: bool = False  # one more frame stands on a line that may not be finished


class TakenList:
    """Kept as lines of JSON, of which the last for a name counts."""

    def __init__(self, directory: Path, folder: Path) -> None:
        self.taken: dict[str, Taken] = {}
        self._path = path = directory / f".sigedge-taken-{zlib.crc32(bytes(folder.resolve())):08x}.jsonl"
        self._unstored: deque[tuple[float, str]] = deque()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError):  # the last line may be cut
                name, *numbers = json.loads(line)
                self.taken[name] = Taken(*numbers)
        self.keep_only(set(os.listdir(folder)))  # noqa: PTH208 - the names alone
        with whole_file(path) as scratch:
            scratch.write_text("".join(map(self._line, self.taken)))

    def keep_only(self, names: set[str]) -> None:
        if names:  # a share that is not mounted looks like an empty folder
            self.taken = {name: taken for name, taken in self.taken.items() if name in names}

    def add(self, name: str, taken: Taken, outlives_run: bool = True) -> None:
        self.taken[name] = taken
        if outlives_run:
            self._unstored.append((time.monotonic(), self._line(name)))

    def store(self, older_than_s: float) -> None:
        while self._unstored and time.monotonic() - self._unstored[0][0] >= older_than_s:
            with self._path.open("a") as file:
                file.write(self._unstored[0][1])
            self._unstored.popleft()

    def _line(self, name: str) -> str:
        return json.dumps([name, *self.taken[name]]) + "\n"

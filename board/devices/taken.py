"""Which files of a watched folder have been taken, so that a restart neither repeats nor skips any."""

import json
import os
import threading
import zlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sigedge.core.storage import whole_file


class Taken(NamedTuple):
    modified_ns: int
    size_bytes: int
    frames: int = 0
    checksum: int = 0  # of those frames, to tell a file that grew from one that was replaced
    has_open_line: bool = False  # one more frame stands on a line that may not be finished


class Sent(NamedTuple):
    """How the new frames of a file went out, so that they can go out just so again."""

    name: str
    taken: Taken
    skipped: int  # the file's frames that had been taken before
    numbering: str
    first: int
    time_s: float
    flags: int

    @property
    def frames(self) -> int:
        return self.taken.frames - self.skipped


class TakenList:
    """Kept as lines of JSON. A list says that a file is stored, and an object that it was sent.

    A file is noted as sent before its frames go out, and as stored only when the sinks have confirmed them.
    """

    def __init__(self, directory: Path, folder: Path) -> None:
        self.taken: dict[str, Taken] = {}  # stored or not
        self.unconfirmed: deque[Sent] = deque()  # of earlier starts, and to be sent again
        self._orders: list[tuple[str, ...]] = []  # of channel names, as each set was first seen
        self._path = path = directory / f".sigedge-taken-{zlib.crc32(bytes(folder.resolve())):08x}.jsonl"
        self._awaited: deque[tuple[int, Sent]] = deque()  # with the count of frames sent, up to its end
        self._sent_frames, self._lock = 0, threading.Lock()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError, LookupError):  # the last line may be cut
                self._replay(json.loads(line))
        self.keep_only(set(os.listdir(folder)))  # noqa: PTH208 - the names alone
        self.taken = {name: taken for name, taken in self.taken.items() if taken.frames}
        lines = [{"order": order} for order in self._orders]
        stored = [[name, *taken] for name, taken in self.taken.items()]
        with whole_file(path) as scratch:
            scratch.write_text(_text(*lines, *stored, *({"sent": sent} for sent in self.unconfirmed)))
        self.taken |= {sent.name: sent.taken for sent in self.unconfirmed}

    def keep_only(self, names: set[str]) -> None:
        if names:  # a share that is not mounted looks like an empty folder
            self.taken = {name: taken for name, taken in self.taken.items() if name in names}

    def usual_order(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """These channel names in the order in which they first came."""
        if known := next((order for order in self._orders if sorted(order) == sorted(names)), None):
            return known
        if names:
            self._append({"order": names})
            self._orders.append(names)
        return names

    def send(self, sent: Sent) -> None:
        self._append({"sent": sent})
        self.taken[sent.name] = sent.taken
        self.send_again(sent)

    def send_again(self, sent: Sent) -> None:
        self._sent_frames += sent.frames
        self._awaited.append((self._sent_frames, sent))

    def give_up(self, sent: Sent) -> None:
        """It cannot be sent again. If the file is still there, it is taken as a new one."""
        self._append({"void": sent})
        self.taken.pop(sent.name, None)

    def confirm(self, frames: int) -> None:
        """The sinks have stored that many of the frames sent since this start. Any thread may call it."""
        if not self._awaited or self._awaited[0][0] > frames:
            return
        confirmed = [sent for stop, sent in self._awaited.copy() if stop <= frames]
        self._append(*([sent.name, *sent.taken] for sent in confirmed))
        for _ in confirmed:
            self._awaited.popleft()

    def _replay(self, line: list[Any] | dict[str, Any]) -> None:
        if isinstance(line, list):
            self.taken[line[0]] = taken = Taken(*line[1:])
            if self.unconfirmed and self.unconfirmed[0][:2] == (line[0], taken):
                self.unconfirmed.popleft()
        elif "order" in line:
            self._orders.append(tuple(line["order"]))
        else:
            name, numbers, *rest = line.get("sent") or line["void"]
            sent = Sent(name, Taken(*numbers), *rest)
            (self.unconfirmed.append if "sent" in line else self.unconfirmed.remove)(sent)

    def _append(self, *lines: object) -> None:
        with self._lock, self._path.open("a") as file:
            file.write("\n" + _text(*lines))  # a full disk may have cut the line before
            file.flush()
            os.fsync(file.fileno())


def _text(*lines: object) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)

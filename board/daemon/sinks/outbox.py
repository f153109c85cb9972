"""The messages that a broker has not acknowledged, in an SQLite file. One thread at a time uses it."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sigedge.board.daemon.disk import cause_of, require_room
from sigedge.board.pipeline.blocks import End
from sigedge.core.errors import SigedgeError

FORMAT_VERSION = 1
_ENDS_KEPT = 1000
_SET_UP = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 4000000;
PRAGMA synchronous = FULL;
PRAGMA cache_size = -500;
CREATE TABLE IF NOT EXISTS messages (number INTEGER PRIMARY KEY, frames INTEGER, payload BLOB);
CREATE TABLE IF NOT EXISTS ends (numbering TEXT UNIQUE, stop INTEGER, time_s REAL);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Entry(NamedTuple):
    number: int
    frames: int
    payload: bytes


class Outbox:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise SigedgeError(f"{path} has the newer format {version}. Upgrade sigedge.")
            self._database.executescript(_SET_UP)
            totals = (
                "SELECT total(frames), total(length(payload)), min(number) - 1, max(number) FROM messages"
            )
            found = [int(one or 0) for one in self._database.execute(totals).fetchone()]
            rows = self._database.execute("SELECT * FROM ends").fetchall()
        except (OSError, sqlite3.Error) as error:
            raise SigedgeError(
                f"Cannot use the outbox {path}: {cause_of(error)}. Stop any other daemon that uses it, "
                "or give the pipeline a state_directory that it can write."
            ) from error
        # These describe the file as it was found, and are not kept up to date.
        self.frames, self.size_bytes, self.before_first, self.last = found
        self.ends = {numbering: End(*end) for numbering, *end in rows}

    def update(self, added: Sequence[Entry], ends: dict[str, End], acknowledged: int) -> None:
        """All or nothing. Messages up to the number `acknowledged` are deleted."""
        if added:
            require_room(self._folder, sum(len(entry.payload) for entry in added))
        with self._database as database:
            database.execute("DELETE FROM messages WHERE number <= ?", [acknowledged])
            database.executemany("INSERT INTO messages VALUES (?, ?, ?)", added)
            database.executemany(
                "REPLACE INTO ends VALUES (?, ?, ?)", [(key, *end) for key, end in ends.items()]
            )
            database.execute("DELETE FROM ends WHERE rowid < (SELECT max(rowid) FROM ends) - ?", [_ENDS_KEPT])

    def after(self, number: int) -> Entry | None:
        found = "SELECT * FROM messages WHERE number > ? ORDER BY number LIMIT 1"
        row = self._database.execute(found, [number]).fetchone()
        return Entry(*row) if row else None

    def close(self) -> None:
        self._database.close()

"""Publishing to an MQTT broker."""

import math
import socket
import sqlite3
import threading
import time
from collections import deque
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.disk import cause_of, require_writable
from sigedge.board.daemon.sinks.base import Context, Publisher, Store
from sigedge.board.daemon.sinks.link import Link
from sigedge.board.daemon.sinks.outbox import Entry, Outbox
from sigedge.board.daemon.tally import RECENT_S
from sigedge.board.pipeline.blocks import Block, End, Flag, unrepeated
from sigedge.core.errors import SigedgeError

_MEMORY_BYTES = 1 << 24
_TICK_S, _STORE_EVERY_S, _RECONNECT_S = 0.1, 0.2, 0.5
_SUBSCRIBERS_FIRST_S = 1.5  # a broker that has restarted knows no subscriber until that is back too
_CATCH_UP_MESSAGES_PER_S = 2000  # a broker drops what a subscriber cannot take fast enough
_IDLE_CLOSE_S, _LONGEST_CLOSE_S = 3.0, 6.0


class _Fresh(NamedTuple):
    """A message that is in memory only."""

    entry: Entry
    numbering: str
    end: End
    made_s: float


class MqttSink(Publisher, Store):
    """Messages leave in order. Those that the broker does not acknowledge at once wait on disk."""

    class Settings(Publisher.Settings, Broker):
        topic: Annotated[str, Field(pattern=r"^[^#+\x00]+$", max_length=1024)] | None = None
        queue_mb: Annotated[float, Field(gt=0, le=1e6)] = 1000

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        require_writable(context.state_folder)
        self.stores, self._tally = [self], context.tally
        self._topic = settings.topic or f"sigedge/{socket.gethostname()}/{context.tally.name}"
        self._name = "The MQTT broker at {}:{}".format(*settings.address)
        self._problem = f"mqtt {id(self)}"
        self._fresh: deque[_Fresh] = deque()
        self._lock, self._news, self._room = threading.Lock(), threading.Event(), threading.Event()
        self._link = Link(settings, self._news.set)
        self._fresh_bytes = self._waiting_bytes = self._waiting_frames = 0
        self._stored_at_s = self._linked_s = self._next_send_s = self._progress_s = 0.0
        self._closed_s, self._was_away = math.inf, False
        self._thread = threading.Thread(target=self._send_all, name=f"{context.tally.name} mqtt", daemon=True)

    def open(self) -> None:
        self._outbox = outbox = Outbox(self.context.state_folder / f"outbox-{self.context.place}.sqlite")
        self._waiting_bytes, self._waiting_frames = outbox.size_bytes, outbox.frames
        # The numbers of the last message that was sent, acknowledged, deleted from disk and put on disk.
        self._sent = self._acknowledged = self._deleted = outbox.before_first
        self._on_disk = self.accepted = self.stored = outbox.last
        if outbox.frames:
            self._was_away = True
            self._tally.note(f"{outbox.frames:,} frames from before the restart wait for the broker.")
        self._link.start()
        self._thread.start()

    def send(self, block: Block) -> None:
        numbering, context = block.signal.numbering, self.context
        if context.resumes and block.flags & Flag.REPEATED:  # all that left before had been in the outbox
            if not (new := unrepeated(block, self._outbox.ends.get(numbering))):
                return
            block = new
        payload = self.message(block)
        if not self._awaits_room():
            if not context.resumes:
                self._tally.count("undelivered_frames", block.frames)
                self._tally.report(
                    f"{self._problem} full", f"{self._name} is behind, so messages are lost.", RECENT_S
                )
            return
        with self._lock:
            entry = Entry(self.accepted + 1, block.frames, payload)
            self._fresh.append(_Fresh(entry, numbering, End.of(block), time.monotonic()))
            self._fresh_bytes += len(payload)
            self._count_waiting(entry, 1)
            self.accepted += 1
        self._news.set()

    def figures(self) -> dict[str, Any]:
        return {"outbox_frames": self._waiting_frames}

    def close(self) -> None:
        self._closed_s = time.monotonic()
        self._news.set()
        self._thread.join()
        self._link.close()
        self._outbox.close()
        unstored = sum(one.entry.frames for one in self._fresh)
        if unstored and not self.context.resumes:
            self._tally.count("undelivered_frames", unstored)
        if waiting := self._waiting_frames - unstored:
            self._tally.count("postponed_frames", waiting)
            self._tally.report(
                self._problem, f"{self._name} has not taken {waiting:,} frames. The next start sends them."
            )

    def _awaits_room(self) -> bool:
        """Whether there is room for a message, after waiting for it where the source can wait."""
        context, has_given_up = self.context, self.waits_for_room  # what follows a loss comes again too
        while (
            has_given_up
            or self._waiting_bytes >= 1e6 * self.settings.queue_mb
            or self._fresh_bytes >= _MEMORY_BYTES
        ):
            self.waits_for_room = context.resumes
            is_hopeless = self._link.trouble and self._waiting_bytes >= 1e6 * self.settings.queue_mb
            if context.live or context.stopping.is_set() or (is_hopeless and not context.resumes):
                return False
            self._room.clear()
            self._room.wait(_TICK_S)
        self.waits_for_room = False
        return True

    def _send_all(self) -> None:
        while not self._is_done():
            self._news.wait(0.005 if self._is_sending and self._sent < self._on_disk else _TICK_S)
            self._news.clear()
            self._tend_link()
            # Where a restart repeats the source, nothing leaves that the outbox does not know of.
            last = self.accepted
            self._store(everything=self.context.resumes or self._fresh_bytes >= _MEMORY_BYTES / 4)
            self._publish(last)
        self._tend_link()
        self._store(everything=True)

    def _is_done(self) -> bool:
        now_s = time.monotonic()
        if now_s < self._closed_s:
            return False
        is_hurried = self.context.stopping.is_set() and now_s - self._closed_s > _LONGEST_CLOSE_S
        is_idle = now_s - max(self._closed_s, self._progress_s) > _IDLE_CLOSE_S
        return not self._waiting_frames or is_hurried or is_idle

    @property
    def _is_sending(self) -> bool:
        link = self._link
        held_s = _SUBSCRIBERS_FIRST_S if self._was_away else 0
        return (
            link.connected_s is not None
            and not link.is_over
            and time.monotonic() - link.connected_s >= held_s
        )

    def _tend_link(self) -> None:
        link, now_s = self._link, time.monotonic()
        is_over = link.is_over
        for entry in link.acknowledged():
            self._acknowledged, self._progress_s = entry.number, now_s
            with self._lock:
                self._count_waiting(entry, -1)
        self._forget_fresh(self._acknowledged)
        if link.trouble:
            self._was_away = True
            self._tally.report(self._problem, f"{self._name} {link.trouble}.")
        elif link.connected_s is not None:
            self._tally.clear(self._problem, f"{self._name} is back.")
            self._progress_s = max(self._progress_s, link.connected_s)
        if is_over and now_s - self._linked_s > _RECONNECT_S:
            self._linked_s, self._sent = now_s, self._acknowledged
            try:
                self._link = Link(self.settings, self._news.set)
                self._link.start()
            except SigedgeError as error:  # its credentials or certificates are read anew
                link.trouble = f"cannot be called: {error}".rstrip(".")

    def _store(self, everything: bool) -> None:
        """A broker that keeps up with a live source costs the disk nothing."""
        now_s, fresh = time.monotonic(), list(self._fresh.copy())
        is_due = now_s - self._stored_at_s >= _STORE_EVERY_S
        if not (everything or (is_due and fresh and now_s - fresh[0].made_s >= _STORE_EVERY_S)):
            fresh = []
        if not fresh and not (
            (is_due or now_s > self._closed_s) and self._deleted < min(self._acknowledged, self._on_disk)
        ):
            return
        self._stored_at_s = now_s
        try:
            ends = {one.numbering: one.end for one in fresh if self.context.resumes}
            self._outbox.update([one.entry for one in fresh], ends, self._acknowledged)
        except (OSError, sqlite3.Error) as error:
            self._tally.report(
                f"{self._problem} disk", f"Cannot write the outbox: {cause_of(error)}.", RECENT_S
            )
            return
        self._deleted, self._on_disk = self._acknowledged, fresh[-1].entry.number if fresh else self._on_disk
        self._forget_fresh(self._on_disk)

    def _publish(self, last: int) -> None:
        now_s = time.monotonic()
        self._next_send_s = max(self._next_send_s, now_s - 0.02)
        fresh = (one.entry for one in self._fresh.copy() if self._sent < one.entry.number <= last)
        while self._is_sending and self._link.has_room:
            if self._sent >= self._on_disk:
                entry = next(fresh, None)
            else:
                entry = self._read_next() if self._next_send_s < now_s else None
            if not entry:
                return
            self._link.publish(self._topic, entry)
            self._sent = entry.number

    def _read_next(self) -> Entry | None:
        self._next_send_s += 1 / _CATCH_UP_MESSAGES_PER_S
        try:
            return self._outbox.after(self._sent)
        except sqlite3.Error as error:
            self._tally.report(f"{self._problem} disk", f"Cannot read the outbox: {error}.", RECENT_S)
            return None

    def _forget_fresh(self, number: int) -> None:
        with self._lock:
            while self._fresh and self._fresh[0].entry.number <= number:
                self._fresh_bytes -= len(self._fresh.popleft().entry.payload)
        self.stored = max(self.stored, number)
        self._room.set()

    def _count_waiting(self, entry: Entry, sign: int) -> None:
        self._waiting_bytes += sign * len(entry.payload)
        self._waiting_frames += sign * entry.frames

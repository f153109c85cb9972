"""When the frames in a daemon's files were measured, from the times at which they arrived."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigedge.board.journal.layout import opened, scan
from sigedge.board.journal.runs import File
from sigedge.board.pipeline.blocks import EXACT_S, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.knots import thinned
from sigedge.core.signal import Signal

LONG_GAP_FRAMES = {"time": 1000, "spectrum": 100, "scans": 100, "table": 0}

_BLOCKS_AT_ONCE = 100_000
_CATCH_UP_S = 2.0  # frames that were held up on their way all arrive within this time of each other
_JITTER_S, _JITTER_PERIODS = 0.005, 0.05  # of times of arrival, even when nothing is held up
_LEAST_JUMP_S, _RESTART_S = 0.4, 10.0


class Span(NamedTuple):
    """Some blocks of one file."""

    file: File
    begin: int
    end: int


@dataclass
class Stretch:
    """Frames with no long gap between them, whose times rise."""

    first: int
    stop: int
    knots: Array
    spans: list[Span]
    flags: Flag  # of all its blocks
    before: "Stretch | None" = None  # the one that was written just before it, if that is of the same run
    follows_restart: bool = False


def time_tolerance_s(signal: Signal) -> float:
    """How exact the times of such a signal's frames are."""
    if signal.is_dated or not signal.rate_hz:
        return EXACT_S
    return max(_JITTER_S, _JITTER_PERIODS / signal.rate_hz)


def find_stretches(files: Sequence[File], notes: list[str]) -> list[Stretch]:
    """The stretches in the order of writing. Only the heads of blocks are read, a batch at a time."""
    stretches: list[Stretch] = []
    for batch in _batches(files, notes):
        last = stretches[-1] if stretches else None
        is_next = last and batch.files[0].place - last.spans[-1].file.place == 1
        batch.follow_clock(stretches, notes)
        for stretch in batch.stretches():
            stretch.before, is_next = stretches[-1] if is_next else None, True
            if stretch.before and stretch.first < stretch.before.stop and batch.files[0].header.version == 1:
                raise SigedgeError("Its files overlap, so they come from different folders. Read them apart.")
            stretches.append(stretch)
    return stretches


def _batches(files: Sequence[File], notes: list[str]) -> Iterator["_Batch"]:
    """Files that follow each other, and whose times are of one kind and from one start of the daemon."""

    def origin(file: File) -> tuple[object, ...]:
        return file.header.signal.numbering, file.header.signal.is_dated, file.header.signal.rate_hz

    held: list[File] = []
    indices: list[Array] = []
    knots: dict[int, Array] = {}
    rows = 0
    for file in files:
        if held and (
            origin(file) != origin(held[0]) or file.place - held[-1].place != 1 or rows > _BLOCKS_AT_ONCE
        ):
            yield _Batch(held, indices, knots)
            held, indices, knots, rows = [], [], {}, 0
        with opened(file.path) as data:
            found = scan(data, file.header.size_bytes, len(data))
        if found.unread_bytes:
            notes.append(f"{file.path.name}: {found.unread_bytes:,} cut or damaged bytes were left out.")
        knots |= {rows + row: own for row, own in found.knots.items()}
        held, indices, rows = [*held, file], [*indices, found.rows], rows + len(found.rows)
    if held:
        yield _Batch(held, indices, knots)


class _Batch:
    """The heads of many blocks, with knots at the first and last frame of each."""

    def __init__(self, files: list[File], indices: list[Array], own_knots: dict[int, Array]) -> None:
        self.files, self._signal = files, files[0].header.signal
        self._index = index = np.concatenate(indices)
        self._file_of = np.repeat(np.arange(len(files)), [len(one) for one in indices])
        self._period_s = 1 / self._signal.rate_hz if self._signal.rate_hz else 0.0
        counts = np.minimum(index["frames"], 2)
        counts[list(own_knots)] = [len(one) for one in own_knots.values()]
        self._bounds = np.concatenate([[0], np.cumsum(counts)])  # of each block's knots
        self._knots = np.repeat(np.column_stack([index["first"], index["time_s"]]), counts, axis=0)
        self._knots[self._bounds[1:] - 1] += (index["frames"] - 1)[:, None] * np.array([1, self._period_s])
        for row, own in own_knots.items():
            self._knots[self._bounds[row] : self._bounds[row + 1]] = own + np.array([index["first"][row], 0])

    def follow_clock(self, earlier: list[Stretch], notes: list[str]) -> None:
        """Where the host's clock was set, dates the frames before that by the new clock too."""
        flags, numbering = self._index["flags"], self._signal.numbering
        for row in np.flatnonzero(flags & Flag.CLOCK_JUMP):
            # Version 1 does not name the starts of the daemon. An estimated gap may be one.
            starts = flags[:0] if numbering else np.flatnonzero(flags[: row + 1] & Flag.ESTIMATED)
            own = [] if len(starts) else [one for one in earlier if _numbering_of(one) == numbering]
            low, high = max(0, self._bounds[row] - 1), self._bounds[row + 1] + 1
            lead = own[-1].knots[-1:] if own and not row else np.empty((0, 2))
            rises = np.diff(np.concatenate([lead, self._knots[low:high]]), axis=0)
            steps_s = rises[:, 1] - rises[:, 0] * self._period_s
            if not steps_s.size or abs(jump_s := steps_s[at := np.abs(steps_s).argmax()]) < _LEAST_JUMP_S:
                continue
            first = int(self._bounds[starts[-1]]) if len(starts) else 0
            self._knots[first : int(low + at) + 1 - len(lead), 1] += jump_s
            for stretch in own:
                stretch.knots[:, 1] += jump_s
            notes.append(
                f"The host's clock was set by {jump_s:+,.1f} s while recording. "
                "The frames before that are dated by the new clock too."
            )

    def stretches(self) -> Iterator[Stretch]:
        index, starts = self._index, np.flatnonzero(self._begins_stretch()).tolist()
        for start, stop in zip(starts, [*starts[1:], len(index)], strict=True):
            rows, file_of = index[start:stop], self._file_of[start:stop]
            firsts = np.flatnonzero(np.diff(file_of, prepend=-1))
            spans = [
                Span(self.files[file_of[first]], int(rows["begin"][first]), _end_of(rows[last]))
                for first, last in zip(firsts, [*(firsts[1:] - 1), -1], strict=True)
            ]
            yield Stretch(
                int(rows["first"][0]),
                int(rows["first"][-1] + rows["frames"][-1]),
                self._measured_knots(start, stop),
                spans,
                Flag(int(np.bitwise_or.reduce(rows["flags"]))),
                follows_restart=bool(rows["flags"][0] & Flag.ESTIMATED),
            )

    def _begins_stretch(self) -> Array:
        index, signal = self._index, self._signal
        first_s, last_s = self._knots[self._bounds[:-1], 1], self._knots[self._bounds[1:] - 1, 1]
        gaps = index["first"][1:] - index["first"][:-1] - index["frames"][:-1]
        begins = (
            (gaps < 0) | (gaps > LONG_GAP_FRAMES[signal.kind]) | ((gaps > 1) & (gaps * self._period_s >= 1))
        )
        surplus_s = first_s[1:] - last_s[:-1] - (gaps + 1) * self._period_s
        begins |= (index["flags"][1:] & Flag.ESTIMATED > 0) & (np.abs(surplus_s) > _RESTART_S)
        if signal.kind == "time" and (signal.is_dated or self.files[0].header.version == 1):
            # A live block cannot end before an earlier one began. So these are logs that came out of order.
            begins |= last_s[1:] < first_s[:-1]
        return np.concatenate([[True], begins])

    def _measured_knots(self, start: int, stop: int) -> Array:
        bounds = self._bounds[start : stop + 1]
        knots = self._knots[bounds[0] : bounds[-1]]
        if self._period_s and not self._signal.is_dated and len(knots) > 1:
            arrivals_s = np.repeat(np.maximum.accumulate(self._knots[bounds[1:] - 1, 1]), np.diff(bounds))
            knots = _without_delays(knots, arrivals_s, self._period_s)
        return thinned(knots, time_tolerance_s(self._signal))


def _without_delays(knots: Array, arrivals_s: Array, period_s: float) -> Array:
    """Frames arrive late and never early, so each was measured no later than those just after it imply.

    Only those that arrived soon after it count, so that a device's clock may drift from its nominal rate.
    """
    nominal_s = (knots[:, 0] - knots[0, 0]) * period_s
    ends = np.searchsorted(arrivals_s, arrivals_s + _CATCH_UP_S, "right")
    windows = np.column_stack([np.arange(len(knots)), ends]).ravel()
    times_s = nominal_s + np.minimum.reduceat(np.append(knots[:, 1] - nominal_s, np.inf), windows)[::2]
    # Where the device is fast, a block's last frame now falls after the next one's first.
    times_s[0] = min(times_s[0], times_s[1:].min() - period_s)
    rises = np.append(times_s[:-1] < np.minimum.accumulate(times_s[::-1])[::-1][1:], True)
    rises[0] = True
    return np.column_stack([knots[:, 0], times_s])[rises]


def _numbering_of(stretch: Stretch) -> str:
    return stretch.spans[0].file.header.signal.numbering


def _end_of(row: np.void) -> int:
    return int(row["body"] + row["bytes"]) + 4  # and its checksum

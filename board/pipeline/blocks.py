"""Pieces of a running signal. Its frames are numbered, and those that were lost keep their numbers."""

import enum
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.knots import is_even, knots_between, knots_of, thinned, times_at
from sigedge.core.recording import Column, Recording
from sigedge.core.signal import Signal

EXACT_S = 1e-6  # float64 holds a time since 1970 to a quarter of this
_JITTER_S = 0.01  # times of arrival that differ by less than this from the rate's say nothing new


class Flag(enum.IntFlag):
    """What is special about a block. The values are stored in files."""

    NONE = 0
    GAP = 1  # frames are missing in it or just before it
    ESTIMATED = 2  # the length of that gap is an estimate
    RAW = 4  # the input, passed through in place of a result
    RESTART = 8  # the model starts here without history
    CLOCK_JUMP = 16  # the host's clock was set just before it
    UNCHECKED = 32  # the source has no counter or timestamps, so losses may go undetected
    REPEATED = 64  # read again after a restart, so that it may have been delivered before

    @property
    def words(self) -> list[str]:
        return [name.lower() for name, flag in Flag.__members__.items() if flag & self]


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive frames: samples, spectra, scans or rows of a table, as values or as codec packets."""

    signal: Signal
    first: int
    frames: int
    time_s: float  # of the first frame, since 1970 in UTC
    data: Array | bytes  # [frames, width], or codec packets, of whose frames the last `frames` count
    flags: Flag = Flag.NONE
    arrived_s: float = 0.0  # on the monotonic clock; not stored
    knots: Array | None = None  # of its frames' times, counting frames from 0, if the rate does not give them
    carried: tuple[Column, ...] = ()  # what else its source said of each frame. No stage passes it on

    @classmethod
    def of(cls, recording: Recording, signal: Signal, first: int, start_s: float) -> "Block":
        """A whole recording, without the columns that it carries."""
        frames = signal.oriented(recording.values)
        block = cls(signal, first, len(frames), start_s, frames)
        if recording.elapsed_s is not None:
            return block.timed(knots_of(start_s + recording.elapsed_s))
        if signal.kind != "time" or recording.rate_hz in (None, signal.rate_hz):
            return block
        own_rate = replace(block, signal=replace(signal, rate_hz=recording.rate_hz), first=0)
        return block.timed(own_rate.numbered_knots)

    @property
    def stop(self) -> int:
        return self.first + self.frames

    @property
    def size_bytes(self) -> int:
        return len(self.data) if isinstance(self.data, bytes) else self.data.nbytes

    @property
    def array(self) -> Array:
        """[frames, width], decoded if need be."""
        if isinstance(self.data, bytes):
            return unpack(self.signal.preamble + self.data)[-self.frames :]
        return self.data

    @property
    def values(self) -> Array:
        """As a `Recording` holds them: [channels or columns, frames], or [spectra or scans, points]."""
        return self.signal.oriented(self.array)

    @property
    def times_s(self) -> Array:
        """The time of each frame."""
        if self.signal.kind == "table":
            return self.array[:, 0]
        return times_at(self.numbered_knots, np.arange(self.first, self.stop))

    @property
    def numbered_knots(self) -> Array:
        """Knots from its first frame to its last, by their own numbers."""
        if self.knots is None:
            return np.array([(frame, self.time_of(frame)) for frame in sorted({self.first, self.stop - 1})])
        return self.knots + np.array([self.first, 0])

    def time_of(self, frame: float) -> float:
        """Before and after its own frames, time goes on at the rate."""
        place, time_s = frame - self.first, self.time_s
        if self.knots is not None:
            inside = min(max(place, 0), self.frames - 1)
            place, time_s = place - inside, float(times_at(self.knots, inside))
        return time_s + (place / self.signal.rate_hz if self.signal.rate_hz else 0)

    def timed(self, knots: Array) -> "Block":
        """This block with the times of `knots`, which count frames from 0, in as few numbers as keep them."""
        tolerance_s = _tolerance_s(self.signal)
        kept = None if is_even(knots, self.signal.rate_hz, tolerance_s) else thinned(knots, tolerance_s)
        return replace(self, time_s=float(knots[0, 1]), knots=kept)

    def flags_from(self, frame: int) -> Flag:
        """The flags that also hold for its part from that frame on."""
        has_gap = self.flags & Flag.GAP and np.isnan(self.array[frame - self.first :]).any()
        return self.flags & (Flag.UNCHECKED | Flag.REPEATED | Flag.RAW) | (Flag.GAP if has_gap else Flag.NONE)

    def part(self, first: int, stop: int | None = None) -> "Block":
        """Those of its frames that have these numbers; at least one. Packets can lose only their first."""
        kept = range(max(first, self.first) - self.first, min(stop or self.stop, self.stop) - self.first)
        if len(kept) == self.frames:
            return self
        rows, first = slice(kept.start, kept.stop), self.first + kept.start
        part = replace(
            self,
            first=first,
            frames=len(kept),
            time_s=self.time_of(first),
            data=self.data if isinstance(self.data, bytes) else self.data[rows],
            flags=self.flags_from(first) if kept.start else self.flags,
            carried=tuple(replace(column, values=column.values[rows]) for column in self.carried),
        )
        if self.knots is None:
            return part
        return part.timed(knots_between(self.knots, kept[0], kept[-1]) - np.array([kept.start, 0]))


class End(NamedTuple):
    """How far the frames of one numbering have come."""

    stop: int  # the number of the next frame
    time_s: float  # of the last one

    @classmethod
    def of(cls, block: Block) -> "End":
        is_table = block.signal.kind == "table"
        return cls(block.stop, float(block.array[-1, 0]) if is_table else block.time_of(block.stop - 1))

    def known_frames(self, block: Block) -> int:
        """How many of the first frames of `block` came before. Rows of a table are told by their times."""
        if block.signal.kind == "table":
            return int(np.count_nonzero(block.array[:, 0] <= self.time_s))
        return min(max(self.stop - block.first, 0), block.frames)


def unrepeated(block: Block, end: End | None) -> Block | None:
    """What is new in a block that may be a repeat, to one who has had its numbering up to `end`."""
    known = end.known_frames(block) if end else 0
    if known == block.frames:
        return None
    rest = block.part(block.first + known)
    if known and isinstance(block.data, bytes):
        return rest  # its packets still hold the repeated frames
    return replace(rest, flags=Flag(rest.flags & ~int(Flag.REPEATED)))


def unpack(packets: bytes) -> Array:
    from sigedge.board.codec.decoding import decompress  # loads numba, which only packets should wait for

    return decompress(packets)


def knots_across(blocks: Sequence[Block]) -> Array | None:
    """The numbered knots of blocks that follow each other; None if the first time and the rate give all."""
    head, tolerance_s = blocks[0], _tolerance_s(blocks[0].signal)
    if all(one.knots is None and abs(one.time_s - head.time_of(one.first)) <= tolerance_s for one in blocks):
        return None
    return np.concatenate([block.numbered_knots for block in blocks])


def joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same frames in as few blocks as lose no flag, gap or time. Each arrived when its first part did."""
    run: list[Block] = []
    for block in blocks:
        if run and not _continues(run[-1], block):
            yield _join(run)
            run = []
        run.append(block)
    if run:
        yield _join(run)


def _tolerance_s(signal: Signal) -> float:
    return _JITTER_S if signal.rate_hz and not signal.is_dated else EXACT_S


def _continues(before: Block, block: Block) -> bool:
    return (
        block.first == before.stop
        and block.signal is before.signal
        and block.flags == before.flags
        and isinstance(block.data, bytes) == isinstance(before.data, bytes)
        # Each compressed block of a time series is an archive of its own.
        and not (isinstance(block.data, bytes) and block.signal.kind == "time")
        and [one.name for one in block.carried] == [one.name for one in before.carried]
    )


def _join(run: list[Block]) -> Block:
    head = run[0]
    if len(run) == 1:
        return head
    packets = [block.data for block in run if isinstance(block.data, bytes)]
    data = b"".join(packets) if packets else np.concatenate([block.data for block in run])
    carried = tuple(
        replace(column, values=np.concatenate([block.carried[at].values for block in run]))
        for at, column in enumerate(head.carried)
    )
    whole = replace(head, frames=run[-1].stop - head.first, data=data, carried=carried)
    knots = None if head.signal.kind == "table" else knots_across(run)
    return whole if knots is None else whole.timed(knots - np.array([head.first, 0]))

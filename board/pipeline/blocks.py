"""Pieces of a running signal. Its frames are numbered, and those that were lost keep their numbers."""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.signal import Signal


class Flag(enum.IntFlag):
    """What is special about a block. The values are stored in files."""

    NONE = 0
    GAP = 1  # frames are missing in it or just before it
    ESTIMATED = 2  # the length of that gap is an estimate
    RAW = 4  # the input, passed through in place of a result
    RESTART = 8  # the model starts here without history
    CLOCK_JUMP = 16  # the host's clock was set just before it
    UNCHECKED = 32  # the source has no counter or timestamps, so losses may go undetected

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
    data: Array | bytes  # [frames, width], or codec packets
    flags: Flag = Flag.NONE
    arrived_s: float = 0.0  # on the monotonic clock; not stored

    @property
    def stop(self) -> int:
        return self.first + self.frames

    @property
    def size_bytes(self) -> int:
        return len(self.data) if isinstance(self.data, bytes) else self.data.nbytes

    @property
    def array(self) -> Array:
        """[frames, width], decoded if need be."""
        return unpack(self.signal.preamble + self.data) if isinstance(self.data, bytes) else self.data

    @property
    def values(self) -> Array:
        """As a `Recording` holds them: [channels or columns, frames], or [spectra or scans, points]."""
        return self.signal.oriented(self.array)

    def flags_from(self, frame: int) -> Flag:
        """The flags that also hold for its part from that frame on."""
        has_gap = self.flags & Flag.GAP and np.isnan(self.array[frame - self.first :]).any()
        return self.flags & Flag.UNCHECKED | (Flag.GAP if has_gap else Flag.NONE)

    def time_of(self, frame: float) -> float:
        return self.time_s + ((frame - self.first) / self.signal.rate_hz if self.signal.rate_hz else 0)


def unpack(packets: bytes) -> Array:
    from sigedge.board.codec.decoding import decompress  # loads numba, which only packets should wait for

    return decompress(packets)


def joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same frames in as few blocks as lose no flag or gap. Each has the times of its first part."""
    run: list[Block] = []
    for block in blocks:
        if run and not _continues(run[-1], block):
            yield _join(run)
            run = []
        run.append(block)
    if run:
        yield _join(run)


def _continues(before: Block, block: Block) -> bool:
    return (
        block.first == before.stop
        and block.signal is before.signal
        and block.flags == before.flags
        and isinstance(block.data, bytes) == isinstance(before.data, bytes)
        # Each compressed block of a time series is an archive of its own.
        and not (isinstance(block.data, bytes) and block.signal.kind == "time")
    )


def _join(run: list[Block]) -> Block:
    if len(run) == 1:
        return run[0]
    packets = [block.data for block in run if isinstance(block.data, bytes)]
    data = b"".join(packets) if packets else np.concatenate([block.data for block in run])
    return replace(run[0], frames=run[-1].stop - run[0].first, data=data)

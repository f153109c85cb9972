"""Pieces of a running signal.

A frame is one sample of every channel of a time series, or one whole spectrum or scan. Frames are numbered,
and those that were lost keep their numbers.
"""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sigedge.core.arrays import Array

SignalKind = Literal["time", "spectrum", "scans"]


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


@dataclass(frozen=True)
class Signal:
    """What the frames of a block mean."""

    kind: SignalKind = "time"
    width: int = 0  # values in a frame; 0 until it is known
    rate_hz: float | None = None  # frames a second
    names: tuple[str, ...] = ()  # one per channel of a time series, or none
    units: tuple[str, ...] = ()  # likewise; of spectra and scans, one for all
    axis: tuple[float, ...] = ()
    axis_unit: str = ""
    task: str = ""  # what was done to the input: nothing, calibrate, denoise, separate or compress
    made_by: str = ""
    raw_fits: bool = True  # whether passed-through input is the same quantity as the results around it
    preamble: bytes = b""  # the codec records that its packets need


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive frames."""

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
    def values(self) -> Array:
        """[frames, width], decoded if need be."""
        return unpack(self.signal.preamble + self.data) if isinstance(self.data, bytes) else self.data

    def time_of(self, frame: int) -> float:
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
    )


def _join(run: list[Block]) -> Block:
    if len(run) == 1:
        return run[0]
    packets = [block.data for block in run if isinstance(block.data, bytes)]
    data = b"".join(packets) if packets else np.concatenate([block.data for block in run])
    return replace(run[0], frames=run[-1].stop - run[0].first, data=data)

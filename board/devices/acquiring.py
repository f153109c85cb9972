"""From what a source delivers to numbered, timed blocks, with or without the daemon."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sigedge.board.devices import make_source, source_settings
from sigedge.board.devices.base import Frames, Source
from sigedge.board.devices.continuity import Continuity, Run
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_CLOCK_JUMP_S = 0.5

_log = logging.getLogger(__name__)


def clock_offset_s() -> float:
    """The time since 1970 less the monotonic clock. It changes only when the clock is set."""
    return time.time() - time.monotonic()


class BlockMaker:
    """Checks, numbers and dates the frames of one source."""

    def __init__(self, source: Source) -> None:
        self.continuity = Continuity(source)
        self.last_jump_s = 0.0  # by how much the host's clock was last set
        self._source, self._offset_s = source, clock_offset_s()
        self._signal: Signal | None = None

    def take(self, arrived: Frames | Sequence[Frames] | None, is_last: bool = False) -> list[Block]:
        """The blocks that one read completes. The last of a connection also gives what was held back."""
        now_s = time.monotonic()
        pieces = [arrived] if isinstance(arrived, Frames) else arrived or ()
        runs = [
            run
            for frames in [self._checked(frames) for frames in pieces if len(frames.values)]
            for run in self.continuity.add(frames, frames.arrived_s or now_s)
        ]
        runs += self.continuity.release() if is_last else self.continuity.release(now_s)
        # Of the frames that came in one read, the last has the time of its arrival.
        last_frames = {run.arrived_s: run.stop - 1 for run in runs}
        return [self._block(run, last_frames[run.arrived_s]) for run in runs]

    def _checked(self, frames: Frames) -> Frames:
        values, described = real_array(frames.values), self._source.signal
        if self._signal is None and values.ndim == 2:
            self._signal = described.with_width(described.width or values.shape[1])
        if self._signal is None or values.shape[1:] != (self._signal.width,):
            raise SigedgeError(f"It gave the shape {values.shape}, which is not [frames, channels].")
        return replace(frames, values=values.copy())  # a driver may fill the same buffer again

    def _block(self, run: Run, last_frame: int) -> Block:
        assert self._signal
        time_s, flags, rate_hz = run.time_s, run.flags, self._signal.rate_hz
        if time_s is None:
            flags |= Flag.CLOCK_JUMP if self._clock_jumped() else Flag.NONE
            time_s = run.arrived_s + self._offset_s - ((last_frame - run.first) / rate_hz if rate_hz else 0)
        return Block(self._signal, run.first, len(run.values), time_s, run.values, flags, run.arrived_s)

    def _clock_jumped(self) -> bool:
        before_s = self._offset_s
        if abs(clock_offset_s() - before_s) < _CLOCK_JUMP_S:
            return False
        # Measured again: a thread that is paused between its two readings of the clocks sees a false jump.
        self._offset_s = clock_offset_s()
        self.last_jump_s = self._offset_s - before_s
        return abs(self.last_jump_s) >= _CLOCK_JUMP_S


def acquire(**keys: Any) -> Iterator[Block]:
    """The blocks of the source that `keys` describe, which are those of a daemon's `source` table."""
    return _blocks(make_source(source_settings(keys, "", Path())))


def _blocks(source: Source) -> Iterator[Block]:
    maker, told = BlockMaker(source), ""
    try:
        source.open()
        try:
            while True:
                yield from maker.take(source.read())
                source.commit(0)
                if source.last_damage != told:
                    _log.warning("%s", told := source.last_damage)
        except (EOFError, OSError):
            yield from maker.take(source.rest(), is_last=True)
            with suppress(EOFError):
                raise
    except OSError as error:
        raise SigedgeError(f"The source is away: {error}. Check it, and acquire again.") from error
    finally:
        source.close()
        source.release()

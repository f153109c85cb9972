"""From what a source delivers to numbered, timed blocks, with or without the daemon."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.devices import make_source, source_settings
from sigedge.board.devices.base import Arrived, Frames, Source, new_numbering, with_gaps
from sigedge.board.devices.continuity import Continuity
from sigedge.board.devices.dating import Dater
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_log = logging.getLogger(__name__)


class BlockMaker:
    """Checks, numbers and dates the frames of one source."""

    def __init__(self, source: Source) -> None:
        self.continuity, self.dater = Continuity(source), Dater(source)
        self.gap_frames = 0  # in which the sensor sent one of its gap values
        self._source = source
        self._signal: Signal | None = None

    def take(self, arrived: Arrived, is_last: bool = False) -> list[Block]:
        """The blocks that one read completes. The last of a connection also gives what was held back."""
        now_s = time.monotonic()
        pieces = [arrived] if isinstance(arrived, Frames | Block) else arrived or ()
        runs = [
            run
            for frames in [
                self._checked(one) for one in pieces if isinstance(one, Frames) and len(one.values)
            ]
            for run in self.continuity.add(frames, frames.arrived_s or now_s)
        ]
        runs += self.continuity.release() if is_last else self.continuity.release(now_s)
        last_frames = {run.arrived_s: run.stop - 1 for run in runs}
        blocks = [replace(one, arrived_s=one.arrived_s or now_s) for one in pieces if isinstance(one, Block)]
        if signal := self._signal:
            blocks += [self.dater.block(signal, run, last_frames[run.arrived_s]) for run in runs]
        return list(map(self._with_gaps, blocks)) if self._source.settings.gap_values else blocks

    def _checked(self, frames: Frames) -> Frames:
        values, described = real_array(frames.values), self._source.signal
        if self._signal is None and values.ndim == 2:
            signal = self._source.settings.with_axis(described.with_width(described.width or values.shape[1]))
            self._signal = replace(signal, numbering=new_numbering())
        if self._signal is None or values.shape[1:] != (self._signal.width,):
            raise SigedgeError(f"It gave the shape {values.shape}, which is not [frames, channels].")
        stamps_s, rate_hz = frames.stamps_s, self._signal.rate_hz
        if frames.time_s is not None:
            packets = 1 if frames.marks is None else len(frames.marks)
            firsts = np.arange(packets) * (len(values) // packets)
            stamps_s = frames.time_s + (firsts / rate_hz if rate_hz else 0.0 * firsts)
        return replace(frames, values=values.copy(), stamps_s=stamps_s)  # a driver may reuse its buffer

    def _with_gaps(self, block: Block) -> Block:
        values = with_gaps(block.array, self._source.settings.gap_values)
        gapped = np.count_nonzero((np.isnan(values) & ~np.isnan(block.array)).any(axis=1))
        self.gap_frames += int(gapped)
        return replace(block, data=values, flags=block.flags | Flag.GAP if gapped else block.flags)


def acquire(**keys: Any) -> Iterator[Block]:
    """The blocks of the source that `keys` describe, which are those of a daemon's `source` table."""
    return _blocks(make_source(source_settings(keys, "", Path())))


def _blocks(source: Source) -> Iterator[Block]:
    maker, told, frames = BlockMaker(source), "", 0
    try:
        source.open()
        try:
            while True:
                yield from (blocks := maker.take(source.read()))
                source.commit(frames := frames + sum(block.frames for block in blocks))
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

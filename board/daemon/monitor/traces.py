"""The latest frames of a pipeline, for the page."""

import threading
from collections import deque
from typing import Any

import numpy as np

from sigedge.board.journal.blocks import Block, Flag, joined
from sigedge.core.arrays import Array

_SHOWN_FRAMES, _SHOWN_CHANNELS, _COLUMNS = 4096, 4, 512
_KEPT_BYTES, _KEPT_ROWS = 1 << 21, 256


class _Recent:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()
        self._size_bytes = 0
        self._lock = threading.Lock()

    def add(self, block: Block) -> None:
        oldest = block.stop - (_SHOWN_FRAMES if block.signal.kind == "time" else _KEPT_ROWS)
        with self._lock:
            self._blocks.append(block)
            self._size_bytes += block.size_bytes
            while len(self._blocks) > 1 and (
                self._blocks[0].stop <= oldest or self._size_bytes > _KEPT_BYTES
            ):
                self._size_bytes -= self._blocks.popleft().size_bytes

    def blocks(self) -> list[Block]:
        with self._lock:
            return list(self._blocks)


class Traces:
    """Keeping blocks costs next to nothing. All the work is done when the page asks."""

    def __init__(self) -> None:
        self.raw, self.result = _Recent(), _Recent()

    def drawn(self) -> dict[str, Any] | None:
        """A panel for each channel, or one for the latest spectrum or scan."""
        results, raws = self.result.blocks(), self.raw.blocks()
        if not raws:
            return None
        signal = raws[-1].signal
        results = [block for block in results if block.signal.task and not block.flags & Flag.RAW]
        if signal.kind == "time":
            frames = range(max(raws[0].first, raws[-1].stop - _SHOWN_FRAMES), raws[-1].stop)
            raw, result = _rows(raws, frames), _rows(results, frames)
            span = [-len(frames) / (signal.rate_hz or 1), 0, "s" if signal.rate_hz else "samples"]
        else:
            stop = results[-1].stop if results and results[-1].stop > raws[0].first else raws[-1].stop
            raw, result = (_rows(blocks, range(stop - 1, stop)).T for blocks in (raws, results))
            span = (
                [signal.axis[0], signal.axis[-1], signal.axis_unit] if signal.axis else [0, signal.width, ""]
            )
        each, made = len(result) // len(raw), results[-1].signal if results else signal
        panels = [
            {
                "name": signal.names[row] if signal.names else f"channel {row + 1}" * (signal.kind == "time"),
                "unit": signal.units[row] if signal.units else "",
                "result_unit": made.units[row * each] if made.units else "",
                "same_scale": made.raw_fits or made.task == "separate",
                "raw": _envelope(raw[row]),
                "results": [_envelope(line) for line in result[row * each : (row + 1) * each]],
            }
            for row in range(min(len(raw), _SHOWN_CHANNELS))
        ]
        return {"span": span, "panels": panels}


def _rows(blocks: list[Block], frames: range) -> Array:
    """[width, frames], with NaN for those that the blocks lack."""
    inside = [block for block in blocks if block.stop > frames.start and block.first < frames.stop]
    inside = [block for block in inside if block.signal is inside[-1].signal]
    if not inside:
        return np.empty((0, 0))
    rows = np.full((inside[-1].signal.width, len(frames)), np.nan)
    for block in joined(inside):
        start, stop = max(block.first, frames.start), min(block.stop, frames.stop)
        rows[:, start - frames.start : stop - frames.start] = block.values[
            start - block.first : stop - block.first
        ].T
    return rows


def _envelope(line: Array) -> list[list[float | None]]:
    """The lowest and highest value of each column, so that no spike falls between two."""
    starts = np.unique(np.linspace(0, len(line), _COLUMNS, endpoint=False).astype(int))
    bounds = np.array([np.fmin.reduceat(line, starts), np.fmax.reduceat(line, starts)])
    return np.ma.masked_invalid(bounds).tolist()

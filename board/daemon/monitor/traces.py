"""The latest frames of a pipeline, for the page."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from sigedge.board.pipeline.blocks import Block, Flag, joined
from sigedge.core.arrays import Array
from sigedge.core.signal import Signal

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

    def __init__(self, step_frames: int) -> None:
        self.raw, self.result = _Recent(), _Recent()
        self._step = step_frames  # input frames for each frame of results

    def drawn(self) -> dict[str, Any] | None:
        """A panel for each channel, or one for the latest spectrum or scan."""
        results, raws = self.result.blocks(), self.raw.blocks()
        if not raws:
            return None
        signal, step = raws[-1].signal, self._step
        results = [one for one in results if one.signal.task and one.signal.kind == signal.kind]
        results = [one for one in results if not one.flags & Flag.RAW]
        made = results[-1].signal if results else signal
        if signal.kind == "time":
            frames = range(max(raws[0].first, raws[-1].stop - _SHOWN_FRAMES), raws[-1].stop)
            raw = _rows(raws, frames)
            result = _rows(results, range(frames.start // step, -(-frames.stop // step)))
            span = [-len(frames) / (signal.rate_hz or 1), 0, "s" if signal.rate_hz else "samples"]
            return {"span": span, "panels": _channel_panels(signal, raw, made, result)[:_SHOWN_CHANNELS]}
        is_recent = results and results[-1].stop * step > raws[0].first
        stop = min(results[-1].stop * step, raws[-1].stop) if is_recent else raws[-1].stop
        raw = _rows(raws, range(stop - 1, stop)).T
        result = _rows(results, range((stop - 1) // step, (stop - 1) // step + 1)).T
        if made.width != signal.width:  # cropped; without an axis, nothing tells which points were kept
            raw = raw[:, np.isin(signal.axis, made.axis)] if made.axis else np.full((1, 1), np.nan)
        span = [made.axis[0], made.axis[-1], made.axis_unit] if made.axis else [0, made.width, ""]
        return {"span": span, "panels": [_panel("", signal, 0, raw[0], made, range(len(result)), result)]}


def _channel_panels(signal: Signal, raw: Array, made: Signal, result: Array) -> list[dict[str, Any]]:
    """Each channel with the results that bear its name. Other results, such as a magnitude, come first."""
    raw_rows, names = {name: row for row, name in enumerate(signal.labels)}, made.labels[: len(result)]
    owners = [name if name in raw_rows else name.rpartition(" ")[0] for name in names]
    panels = [
        _panel(names[row], made, row, np.full(1, np.nan), made, [row], result)
        for row, owner in enumerate(owners[:_SHOWN_CHANNELS])
        if owner not in raw_rows
    ]
    shown = [name for name in dict.fromkeys([*owners, *raw_rows]) if name in raw_rows]
    for name in shown[:_SHOWN_CHANNELS]:
        own = [row for row, owner in enumerate(owners) if owner == name]
        panels.append(_panel(name, signal, raw_rows[name], raw[raw_rows[name]], made, own, result))
    return panels


def _panel(
    name: str, signal: Signal, row: int, raw: Array, made: Signal, rows: Sequence[int], result: Array
) -> dict[str, Any]:
    unit = signal.units[row] if signal.units else ""
    result_unit = made.units[rows[0]] if made.units and rows else ""
    # Where the layout is the input's and the quantity is not, a calibration has moved the level.
    is_corrected = not made.raw_fits and (made.layout, made.names) == (signal.layout, signal.names)
    return {
        "name": name,
        "unit": unit,
        "result_unit": result_unit,
        "same_scale": not rows or made is signal or (unit == result_unit and not is_corrected),
        "raw": _envelope(raw),
        "results": [_envelope(result[one]) for one in rows],
    }


def _rows(blocks: list[Block], frames: range) -> Array:
    """[width, frames], with NaN for those that the blocks lack."""
    inside = [block for block in blocks if block.stop > frames.start and block.first < frames.stop]
    inside = [block for block in inside if block.signal is inside[-1].signal]
    if not inside:
        return np.empty((0, 0))
    rows = np.full((inside[-1].signal.width, len(frames)), np.nan)
    for block in joined(inside):
        start, stop = max(block.first, frames.start), min(block.stop, frames.stop)
        rows[:, start - frames.start : stop - frames.start] = block.array[
            start - block.first : stop - block.first
        ].T
    return rows


def _envelope(line: Array) -> list[list[float | None]]:
    """The lowest and highest value of each column, so that no spike falls between two."""
    starts = np.unique(np.linspace(0, len(line), _COLUMNS, endpoint=False).astype(int))
    bounds = np.array([np.fmin.reduceat(line, starts), np.fmax.reduceat(line, starts)])
    return np.ma.masked_invalid(bounds).tolist()

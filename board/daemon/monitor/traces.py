"""The latest frames of a pipeline, as the page draws them."""

import threading
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.daemon.monitor.panels import Line, Panel, View
from sigedge.board.daemon.queues import cost_bytes
from sigedge.board.pipeline.blocks import Block, Flag, joined
from sigedge.core.arrays import Array
from sigedge.core.signal import Signal

_SHOWN_FRAMES, _MOST_SHOWN_FRAMES, _KEPT_ROWS, _SHOWN_ROWS = 4096, 1 << 16, 256, 12
_KEPT_BYTES = 1 << 21


class _Recent:
    def __init__(self, series_frames: int) -> None:
        self._blocks: deque[Block] = deque()
        self._series_frames, self._size_bytes = series_frames, 0
        self._lock = threading.Lock()

    def add(self, block: Block) -> None:
        oldest = block.stop - (self._series_frames if block.signal.kind == "time" else _KEPT_ROWS)
        with self._lock:
            self._blocks.append(block)
            self._size_bytes += cost_bytes(block)
            while len(self._blocks) > 1 and (
                self._blocks[0].stop <= oldest
                or self._size_bytes > _KEPT_BYTES
                or self._blocks[0].signal is not block.signal
            ):
                self._size_bytes -= cost_bytes(self._blocks.popleft())

    def blocks(self) -> list[Block]:
        with self._lock:
            return list(self._blocks)


class _Rows(NamedTuple):
    signal: Signal
    values: Array  # [rows, samples]

    def line(self, row: int, role: str, name: str) -> Line:
        return Line(name, self.signal.units[row] if self.signal.units else "", role, self.values[row])


class Traces:
    """Keeping blocks costs next to nothing. All the work is done when the page asks."""

    def __init__(self, step_frames: int, delay_frames: int) -> None:
        self._step = step_frames  # input frames for each frame of results
        self._frames = min(max(_SHOWN_FRAMES, 2 * delay_frames), _MOST_SHOWN_FRAMES)
        self.raw, self.result = _Recent(self._frames), _Recent(self._frames // step_frames + 1)

    def drawn(self, view: View) -> dict[str, Any]:
        """The titles of all panels, the lines of those in `view`, and the last rows of a table."""
        raws = self.raw.blocks()
        results = [one for one in self.result.blocks() if one.signal.task and not one.flags & Flag.RAW]
        table = _table(results) if results and results[-1].signal.kind == "table" else None
        panels: list[Panel] = []
        if raws:
            origin = (raws[-1].signal.numbering, raws[-1].signal.kind)
            results = [
                one for one in results if (one.signal.numbering.partition("/")[0], one.signal.kind) == origin
            ]
            panels = (
                self._channels(raws, results)
                if raws[-1].signal.kind == "time"
                else [self._row(raws, results)]
            )
        drawn = {place: panels[place].drawn(view) for place in view.panels if place < len(panels)}
        return {"titles": [panel.title for panel in panels], "panels": drawn, "table": table}

    def _channels(self, raws: list[Block], results: list[Block]) -> list[Panel]:
        """Each channel with the results of its name. Other results, such as a magnitude, come first."""
        frames, step = range(max(raws[0].first, raws[-1].stop - self._frames), raws[-1].stop), self._step
        raw = _Rows(raws[-1].signal, _values(raws, frames))
        made = _Rows(raw.signal, raw.values[:0])
        if results:
            values = _values(results, range(frames.start // step, -(-frames.stop // step)))
            made = _Rows(
                results[-1].signal, values.repeat(step, axis=1)[:, frames.start % step :][:, : len(frames)]
            )
        rate_hz, raw_rows = raw.signal.rate_hz, {name: row for row, name in enumerate(raw.signal.labels)}
        places = np.arange(1 - len(frames), 1) / (rate_hz or 1)
        lines: dict[str, list[Line]] = {}
        for row, name in enumerate(made.signal.labels[: len(made.values)]):
            owner = (
                name
                if name in raw_rows or name.rpartition(" ")[0] not in raw_rows
                else name.rpartition(" ")[0]
            )
            own_name = "result" if owner == name else f"source {name.rpartition(' ')[2]}"
            lines.setdefault(owner, []).append(made.line(row, "result", own_name)._replace(step=step))
        for name, row in raw_rows.items():
            lines.setdefault(name, []).insert(0, raw.line(row, "raw", "raw"))
        unit = "s" if rate_hz else "samples"
        return [
            Panel(name, "before the last frame", unit, places, own, _is_corrected(raw, made), rate_hz)
            for name, own in lines.items()
        ]

    def _row(self, raws: list[Block], results: list[Block]) -> Panel:
        """The latest spectrum or scan that has a result, beside that."""
        step, signal = self._step, raws[-1].signal
        is_recent = results and results[-1].stop * step > raws[0].first
        last = (min(results[-1].stop * step, raws[-1].stop) if is_recent else raws[-1].stop) - 1
        raw = made = _Rows(signal, _values(raws, range(last, last + 1)).T)
        lines = [raw.line(0, "raw", "raw")]
        if is_recent:
            made = _Rows(results[-1].signal, _values(results, range(last // step, last // step + 1)).T)
            if (
                made.signal.width != signal.width
            ):  # cropped; without an axis, nothing tells which points were kept
                kept = np.isin(signal.axis, made.signal.axis)
                lines = [lines[0]._replace(values=raw.values[0, kept])] if kept.any() else []
            lines.append(made.line(0, "result", "result"))
        axis, is_spectrum = made.signal.axis, signal.kind == "spectrum"
        places = np.array(axis) if axis else np.arange(made.signal.width)
        unit = made.signal.axis_unit if axis else "points" if is_spectrum else "samples"
        return Panel(
            "spectrum" if is_spectrum else "scan", "", unit, places, lines, _is_corrected(raw, made), None
        )


def _is_corrected(raw: _Rows, made: _Rows) -> bool:
    """Where the input's names stay and its quantity does not, a calibration has moved the level."""
    alike = [(one.signal.kind, one.signal.width, one.signal.rate_hz, one.signal.names) for one in (raw, made)]
    return not made.signal.raw_fits and alike[0] == alike[1]


def _values(blocks: list[Block], frames: range) -> Array:
    """[width, frames], with NaN for those that the blocks lack."""
    values = np.full((blocks[-1].signal.width, len(frames)), np.nan)
    for block in joined(one for one in blocks if one.stop > frames.start and one.first < frames.stop):
        start, stop = max(block.first, frames.start), min(block.stop, frames.stop)
        values[:, start - frames.start : stop - frames.start] = block.array[
            start - block.first : stop - block.first
        ].T
    return values


def _table(blocks: list[Block]) -> dict[str, Any]:
    signal, rows = blocks[-1].signal, np.concatenate([block.array for block in blocks[-_SHOWN_ROWS:]])
    return {
        "names": signal.names,
        "units": signal.units,
        "rows": np.ma.masked_invalid(rows[-_SHOWN_ROWS:]).tolist(),
    }

"""From a run in a daemon's folder to one recording, or to its pieces."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sigedge.board.journal.runs import date_of
from sigedge.board.journal.timeline import Timeline
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.knots import times_at
from sigedge.core.recording import Column, Origin, Recording
from sigedge.io.limits import MAX_VALUES

_PASSED_RAW = "passed_raw"


def read_pieces(timeline: Timeline, frames: int) -> Iterator[Recording]:
    """Its recording, that many frames at a time. A piece has the notes that are known by then."""
    if min(frames, timeline.frames) * timeline.signal.width > MAX_VALUES:
        raise SigedgeError(
            f"It has more than the limit of {MAX_VALUES:,} values. Read a part with --since and --until, "
            "or all in pieces with `sigedge run` or sigedge.read_pieces."
        )
    blocks = timeline.blocks()
    block = next(blocks, None)
    for first in range(0, timeline.frames, frames):
        piece = _Piece(timeline, range(first, min(first + frames, timeline.frames)))
        while block and block.first < piece.places.stop:
            piece.add(block.part(first, piece.places.stop))
            if block.stop > piece.places.stop:
                break
            block = next(blocks, None)
        yield piece.recording()


class _Piece:
    def __init__(self, timeline: Timeline, places: range) -> None:
        self.places, self._timeline = places, timeline
        signal, frames = timeline.signal, len(places)
        self._values = np.full(
            (signal.width, frames) if signal.has_channels else (frames, signal.width), np.nan
        )
        self._units = {name: unit for header in timeline.headers for name, unit in header.carried}
        self._carried: dict[str, Array] = {name: np.full(frames, np.nan) for name in self._units}
        if timeline.flags & Flag.RAW:
            self._carried[_PASSED_RAW] = np.zeros(frames, np.uint8)

    def add(self, block: Block) -> None:
        rows = slice(block.first - self.places.start, block.stop - self.places.start)
        self._timeline.signal.oriented(self._values)[rows] = block.array
        if block.flags & Flag.RAW:
            self._carried[_PASSED_RAW][rows] = 1
        for column in block.carried:
            held = self._carried[column.name]
            if column.values.dtype.kind not in "iuf" and held.dtype != object:
                held = self._carried[column.name] = np.where(np.isnan(held), "", held.astype(str)).astype(
                    object
                )
            held[rows] = column.values.astype(str) if held.dtype == object else column.values

    def recording(self) -> Recording:
        timeline, places, signal = self._timeline, self.places, self._timeline.signal
        notes, columns = timeline.notes.copy(), self._carried.items()
        if _PASSED_RAW in self._carried and (passed := self._carried[_PASSED_RAW].sum()):
            fate = "hold the raw input" if signal.raw_fits else "are gaps here"
            notes.append(f"{passed:,} frames were not processed, and {fate}. {_PASSED_RAW} marks them.")
        recording = replace(
            Recording.of(signal, self._values),
            made_by=", ".join(dict.fromkeys(header.signal.made_by for header in timeline.headers)),
            source=Origin("daemon recording", notes=tuple(notes)),
            **self._times(),
        )
        if not signal.has_channels:
            return replace(recording, source=replace(recording.source, variables=self._carried))
        pauses = [range(max(one.start, places.start), min(one.stop, places.stop)) for one in timeline.pauses]
        inserted = [np.arange(one.start, one.stop) - places.start for one in pauses if one]
        return replace(
            recording,
            extras=tuple(Column(name, values, self._units.get(name, "")) for name, values in columns),
            source=replace(recording.source, inserted=np.concatenate(inserted) if inserted else None),
        )

    def _times(self) -> dict[str, Any]:
        knots, signal, places = self._timeline.knots, self._timeline.signal, self.places
        if signal.kind == "table" or (self._timeline.is_even and signal.kind == "time"):
            return {"start": date_of(knots[0, 1] + (places.start / signal.rate_hz if signal.rate_hz else 0))}
        start = date_of(float(times_at(knots, places.start)))
        since_start = knots - np.array([0, start.timestamp()])
        return {"start": start, "elapsed_s": times_at(since_start, np.arange(places.start, places.stop))}

"""Where the frames of a run stand in its recording, with gaps between them."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from sigedge.board.journal.layout import opened, read_values, scan
from sigedge.board.journal.runs import Run, find_runs, listed_runs
from sigedge.board.journal.timing import LONG_GAP_FRAMES, Span, Stretch, find_stretches, time_tolerance_s
from sigedge.board.pipeline.blocks import EXACT_S, Block, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.knots import is_even, knots_between, times_at
from sigedge.io.options import Options

_MAX_GAP_VALUES = 50_000_000
_NOTES = {
    Flag.UNCHECKED: "The source had no counter or timestamps, so losses may have gone undetected.",
    Flag.ESTIMATED: "The length of some gaps is an estimate, as after a restart or an unplugging.",
}


class Timeline:
    """Making one reads only the heads of blocks. A frame's place is its index in the recording."""

    def __init__(self, run: Run, stretches: list[Stretch]) -> None:
        self.signal, self.notes = run.signal, run.notes
        self._stretches = self._in_order_of_time(stretches)
        self.headers = list(dict.fromkeys(span.file.header for one in stretches for span in one.spans))
        self.flags = Flag(np.bitwise_or.reduce([int(one.flags) for one in stretches]).item())
        self.notes += [note for flag, note in _NOTES.items() if flag & self.flags]
        self.pauses: list[range] = []  # the places of the long gaps
        self._places = self._placed()
        self.frames = self._places[-1] + self._stretches[-1].stop - self._stretches[-1].first
        self.knots = self._joined_knots()
        tolerance_s = max(time_tolerance_s(header.signal) for header in self.headers)
        self.is_even = is_even(self.knots, self.signal.rate_hz, 2 * tolerance_s)

    def blocks(self) -> Iterator[Block]:
        """Its frames in order, numbered by their places, with the run's order of channels and no times."""
        for stretch, place in zip(self._stretches, self._places, strict=True):
            for span in stretch.spans:
                for block in self._blocks_of(span, stretch):
                    yield replace(block, first=block.first - stretch.first + place)

    def timed(self, block: Block) -> Block:
        """One of `blocks`, with its times."""
        return block.timed(
            knots_between(self.knots, block.first, block.stop - 1) - np.array([block.first, 0])
        )

    def _blocks_of(self, span: Span, stretch: Stretch) -> Iterator[Block]:
        header, damaged = span.file.header, 0
        places = self.signal.places_in(header.signal) if header.signal.names != self.signal.names else None
        with opened(span.file.path) as data:
            index = scan(data, span.begin, span.end).rows
            index = index[
                (index["first"] < stretch.stop) & (index["first"] + index["frames"] > stretch.first)
            ]
            for block in read_values(data, header, index) if index.size else ():
                if block is None:
                    damaged += 1
                    continue
                values = block.array
                if block.flags & Flag.RAW and not header.signal.raw_fits:
                    values = np.full((block.frames, header.signal.width), np.nan)
                if values.shape != (block.frames, header.signal.width):
                    raise SigedgeError(
                        f"The block at frame {block.first:,} does not fit its file's header. Copy it again."
                    )
                block = replace(block, data=values[:, places] if places else values)
                yield block.part(stretch.first, stretch.stop)
        if damaged:
            self.notes.append(f"{span.file.path.name}: {damaged:,} damaged blocks became gaps.")

    def _in_order_of_time(self, stretches: list[Stretch]) -> list[Stretch]:
        """Logs may come out of order. Where times repeat, as without a set clock, they tell no order."""
        if self.signal.kind != "time":
            return stretches
        ordered = sorted(stretches, key=lambda one: one.knots[0, 1])
        for one, following in pairwise(ordered):
            shorter_s = min(np.ptp(one.knots[:, 1]), np.ptp(following.knots[:, 1]))
            if one.knots[-1, 1] - following.knots[0, 1] > shorter_s / 2:
                self.notes.append("Some of its times overlap. The frames stand in the order of writing.")
                return stretches
        return ordered

    def _placed(self) -> list[int]:
        signal, stretches = self.signal, self._stretches
        gaps = kept_gaps = [self._gap(before, one) for before, one in pairwise(stretches)]
        if sum(gaps) * signal.width > _MAX_GAP_VALUES:
            # By whole steps, so that a result and its raw input stay aligned.
            step = 100_000 if signal.kind == "time" else 100
            kept_gaps = [gap and (gap - 1) % step + 1 for gap in gaps]
            self.notes.append(f"Gaps of over {step:,} frames were shortened. Every frame keeps its time.")
        places = [0]
        for stretch, gap, kept in zip(stretches, gaps, kept_gaps, strict=False):
            places.append(places[-1] + stretch.stop - stretch.first + kept)
            if gap > LONG_GAP_FRAMES[signal.kind]:
                self.pauses.append(range(places[-1] - kept, places[-1]))
        return places

    def _gap(self, before: Stretch, stretch: Stretch) -> int:
        """The frames that are missing between two stretches."""
        is_series, rate_hz = self.signal.kind == "time", self.signal.rate_hz
        by_time = round((stretch.knots[0, 1] - before.knots[-1, 1]) * rate_hz) - 1 if rate_hz else -1
        by_number = stretch.first - before.stop
        if stretch.before is not before or by_number < 0:
            return by_time if by_time >= 0 else int(is_series)
        # One frame stands for a pause whose length the daemon did not know when it started.
        return max(1, by_time) if is_series and stretch.follows_restart and by_number == 1 else by_number

    def _joined_knots(self) -> Array:
        parts = [
            one.knots + np.array([place - one.first, 0])
            for one, place in zip(self._stretches, self._places, strict=True)
        ]
        for at, (one, following) in enumerate(pairwise(parts)):
            # Two stretches that were dated apart may overlap by their jitter.
            overlap_s, tolerance_s = one[-1, 1] - following[0, 1], time_tolerance_s(self.signal)
            if len(one) > 1 and tolerance_s > EXACT_S and 0 <= overlap_s < 2 * tolerance_s:
                parts[at] = one[:-1]
        return np.concatenate(parts)


def chosen_timelines(path: Path, options: Options, measured: bool) -> tuple[list[Timeline], str]:
    """The runs that the options pick, with the newest last; and a list of all runs for messages."""
    runs, timelines = find_runs(path, measured), []
    if options.run is not None and options.run not in range(1, len(runs) + 1):
        raise SigedgeError(f"It has no run {options.run}. Give one of these. {listed_runs(runs)}.")
    chosen = [runs[options.run - 1]] if options.run else sorted(runs, key=lambda run: run.files[-1].place)
    for run in chosen:
        stretches = find_stretches(run.files_between(*options.span_s), run.notes)
        if run.signal.kind != "table":  # whose rows have their own times
            stretches = [one for one in stretches if _trim(one, *options.span_s)]
        timelines += [Timeline(run, stretches)] if stretches else []
    if not timelines:
        raise SigedgeError(f"It has no frame in that time. Check --since and --until. {listed_runs(runs)}.")
    return timelines, listed_runs(runs)


def _trim(stretch: Stretch, since_s: float, until_s: float) -> bool:
    """Cuts off the frames outside that time, and says whether any are left."""
    times_s = stretch.knots[:, 1] + EXACT_S / 2
    if times_s.max() < since_s or until_s <= times_s.min():
        return False
    if since_s <= times_s.min() and times_s.max() < until_s:
        return True
    rising = np.column_stack([stretch.knots[:, 0], np.maximum.accumulate(times_s)])
    numbers = range(stretch.first, stretch.stop)
    first, stop = (
        stretch.first + bisect_left(numbers, time_s, key=lambda number: float(times_at(rising, number)))
        for time_s in (since_s, until_s)
    )
    stretch.first, stretch.stop, stretch.knots = first, stop, knots_between(stretch.knots, first, stop - 1)
    return first < stop

"""The stages of a pipeline, made for one signal and joined."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sigedge.board.pipeline.blocks import Block
from sigedge.board.pipeline.entries import Entry
from sigedge.board.pipeline.stage import Findings, FrameStage, PacketStage, Stage
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.signal import KIND_NAMES, Signal
from sigedge.core.streams import flush_through, push_through

_MOST_WARMING_VALUES = 1 << 20


class Chain:
    """Making one refuses stages that do not fit their input, so that no data have flowed by then.

    Where the input's width is not known yet, all else is checked, and each stage is made for its usual width.
    Such a chain can tell its delay and be warmed, but its stages do not fit each other.
    """

    def __init__(self, entries: Sequence[Entry], given: Signal, reports_all: bool = False) -> None:
        self.signal = given  # of the results
        self.stages: list[Stage] = []
        self.packer: PacketStage | None = None  # the last stage, if that gives packets
        self._entries, self._is_width_known = entries, given.width > 0
        self._inputs: list[Signal] = []
        self._steps = [1]  # input frames for each frame that enters each stage, and then for each result
        for count, entry in enumerate(entries, 1):
            stage = self._make_stage(entry, reports_all)
            self._steps.append(step := self._steps[-1] * stage.step_frames)
            recounted = "/rows" if stage.signal.kind == "table" else f"/{step}" if step > 1 else ""
            is_alike = (stage.signal.layout, stage.signal.names) == (given.layout, given.names)
            self.signal = stage.signal = replace(
                stage.signal,
                task=task_of(entries[:count]),
                made_by=", ".join(one.name for one in entries[:count] if one.model),
                raw_fits=stage.signal.raw_fits and is_alike,
                numbering=given.numbering and given.numbering + recounted,
                is_dated=given.is_dated,
            )
            self.stages.append(stage)
            self.packer = stage if isinstance(stage, PacketStage) else None
        self.step_frames = self._steps[-1]

    @property
    def keeps_numbers(self) -> bool:
        """Whether each frame of results has the number of its input frame."""
        return self.step_frames == 1 and self.signal.kind != "table"

    @property
    def held_frames(self) -> int:
        """The input frames whose results are still to come."""
        return sum(stage.held_frames * step for stage, step in zip(self.stages, self._steps, strict=False))

    def delay_frames(self, packet_wait_s: float = math.inf) -> int:
        """The most input frames by which results lag, if no packet waits longer than that to fill."""
        delays = [stage.delay_frames for stage in self.stages]
        if self.packer and self.signal.rate_hz:
            delays[-1] = math.ceil(min(delays[-1], packet_wait_s * self.signal.rate_hz))
        return sum(delay * step for delay, step in zip(delays, self._steps, strict=False))

    def push(self, block: Block) -> list[Block]:
        """Take in a block, and return the results that it finishes."""
        return push_through(self.stages, [block])

    def flush(self) -> list[Block]:
        """Return the rest. The next block starts a new recording."""
        return [block for blocks in flush_through(self.stages) for block in blocks]

    def warm(self, dtype: np.dtype[Any]) -> None:
        """Run each stage on random frames, so that its engines are built and its code is compiled."""
        for given, stage in zip(self._inputs, self.stages, strict=True):
            count = min(2 * stage.delay_frames + 2, 1 + _MOST_WARMING_VALUES // given.width)
            scale = 1 if dtype.kind == "f" else 100
            frames = (scale * np.random.default_rng(0).random((count, given.width))).astype(dtype)
            for block in stage.push([Block(given, 0, count, 0.0, frames)]) + stage.flush():
                dtype = block.array.dtype  # which decodes packets, as the daemon's page will

    def findings(self) -> Findings:
        """What the user should know of the work so far. Any thread may ask."""
        remarks, figures = list[str](), dict[str, Any]()
        for entry, stage in zip(self._entries, self.stages, strict=True):
            found, prefix = stage.findings(), f"{entry.name}: " if len(self.stages) > 1 else ""
            remarks += [prefix + text for text in (entry.remark, *found.remarks) if text]
            figures |= found.figures
        return Findings(remarks, figures)

    def detach_packer(self) -> PacketStage | None:
        """Takes the codec off the end, if it is there, so that the chain gives what the codec would get."""
        packer, self.packer = self.packer, None
        if packer:
            del self.stages[-1], self._steps[-1]
            self._entries, self.signal = self._entries[:-1], self._inputs.pop()
        return packer

    def _make_stage(self, entry: Entry, reports_all: bool) -> Stage:
        where = f"{entry.place} ({entry.name}) was given"
        if self.packer:
            raise SigedgeError(f"{where} compressed packets. Put the codec last.")
        with blaming(f"{where} {self.signal}"):
            if self.signal.kind not in entry.takes:
                takes = " or ".join(KIND_NAMES[kind] for kind in entry.takes)
                raise SigedgeError(f"It takes {takes}. Use another stage, or set the input's kind.")
            given = self.signal
            if not self._is_width_known:
                given = replace(given, names=(), units=given.units[:1]).with_width(entry.usual_width or 1)
            self._inputs.append(given)
            if entry.needs_layout and not self._is_width_known:
                return FrameStage(given, np.asarray)
            return entry.make_stage(given, reports_all)


def task_of(entries: Sequence[Entry]) -> str:
    """What the entries do, in words. A calibration is named only where it is all."""
    tasks = [entry.task for entry in entries]
    return ", ".join([task for task in tasks if task != "calibrate"] or tasks[:1])

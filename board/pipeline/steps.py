"""The plain steps: stages that need no model. Each class holds a step's options, and makes its stage."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from sigedge.board.pipeline.decimation import Decimator
from sigedge.board.pipeline.stage import Findings, FrameStage, GroupStage, Stage, StreamStage
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.options import Options
from sigedge.core.recording import Column
from sigedge.core.signal import Kind, Signal
from sigedge.io.selection import find_columns


class Step(Options):
    takes: ClassVar[tuple[Kind, ...]]
    needs_layout: ClassVar[bool] = False  # whether its options refer to the input's names or axis

    @abstractmethod
    def stage(self, given: Signal) -> Stage:
        """Its stage for `given`, which is of a kind that it takes. Raises if that does not fit otherwise."""


def _names_or_numbers(value: Any) -> Any:
    if not isinstance(value, tuple) or not all(type(one) in (str, int) for one in value):
        raise ValueError('Give a list of names or numbers, as ["Bx", "By"] or [1, 2]')
    return value


class Select(Step):
    """Keeps some channels of a time series, or columns of a table."""

    takes = ("time", "table")
    needs_layout = True

    channels: Annotated[tuple[str | int, ...], BeforeValidator(_names_or_numbers)] = Field(
        description="Names, or numbers from 1, in the order wanted. A table keeps its times as well."
    )

    def stage(self, given: Signal) -> Stage:
        units = given.units or ("",) * given.width
        columns = [Column(name, np.empty(0), unit) for name, unit in zip(given.labels, units, strict=True)]
        kept = find_columns(self.channels, columns)
        kept = list(dict.fromkeys([0, *kept])) if given.kind == "table" else kept
        names, units = (tuple(one[index] for index in kept if one) for one in (given.labels, given.units))
        signal = replace(given, width=len(kept), names=names, units=units)
        return FrameStage(signal, lambda frames: frames.T[kept].T)


class Decimate(Step):
    """Lowers the rate of a time series, behind an anti-alias filter that shifts nothing in time."""

    takes = ("time",)

    factor: int = Field(ge=2, le=1000, description="The old rate over the new.")

    def stage(self, given: Signal) -> Stage:
        signal = replace(given, rate_hz=given.rate_hz and given.rate_hz / self.factor)
        stage = StreamStage(signal, Decimator(given.width, self.factor))
        stage.step_frames = stage.period_frames = self.factor
        return stage


class Magnitude(Step):
    """Gives the length of the vector whose components are the channels."""

    takes = ("time",)

    def stage(self, given: Signal) -> Stage:
        units = tuple(dict.fromkeys(filter(None, given.units)))
        if len(units) > 1:
            raise SigedgeError(f"Its channels are in {' and '.join(units)}. Select the vector's own first.")
        return FrameStage(
            replace(given, width=1, names=("magnitude",), units=units),
            lambda frames: np.sqrt(np.einsum("ij,ij->i", frames, frames, dtype=np.float64))[:, None],
        )


class Crop(Step):
    """Keeps a range of each spectrum."""

    takes = ("spectrum",)
    needs_layout = True

    low: float | None = Field(
        None, description="The lowest place kept, in the axis's unit. Without an axis, points count from 0."
    )
    high: float | None = Field(None, description="The highest place kept.")

    def stage(self, given: Signal) -> Stage:
        if self.low is None and self.high is None:
            raise SigedgeError("It has no range. Give low, high or both.")
        places = np.array(given.axis) if given.axis else np.arange(given.width)
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        kept = np.flatnonzero((low <= places) & (places <= high))
        if not kept.size:
            span = "its axis" if given.axis else f"0 to {given.width - 1}, since it has no axis"
            raise SigedgeError(f"No point lies from {low:g} to {high:g}. Give a rising range within {span}.")
        signal = replace(given, width=kept.size, axis=tuple(places[kept].tolist()) if given.axis else ())
        return FrameStage(signal, lambda frames: frames.take(kept, axis=1))


class Average(Step):
    """Gives the mean of each group of consecutive spectra or scans."""

    takes = ("spectrum", "scans")

    count: int = Field(ge=2, le=10_000, description="How many make one result.")

    def stage(self, given: Signal) -> Stage:
        return _Averager(replace(given, rate_hz=given.rate_hz and given.rate_hz / self.count), self.count)


class _Averager(GroupStage):
    def __init__(self, signal: Signal, count: int) -> None:
        super().__init__(signal, count)
        self.step_frames = self.period_frames = count
        self.centre_frames = (count - 1) / 2
        self._short_groups = 0

    def findings(self) -> Findings:
        text = f"Means of fewer than {self.group_frames} frames, which are noisier: {self._short_groups:,}."
        return Findings([text] if self._short_groups else [])

    def _taken(self, count: int) -> Array:
        frames = super()._taken(count)
        if not count:
            return frames
        groups = frames.reshape(-1, min(count, self.group_frames), frames.shape[1])
        means, sizes = groups.mean(axis=1, dtype=np.float64), np.full(len(groups), groups.shape[1])
        # A lost frame is left out. A missing point stays missing: it may be saturated, so the rest read low.
        for index in np.flatnonzero(np.isnan(means).all(axis=1)):
            received = groups[index][~np.isnan(groups[index]).all(axis=1)]
            if len(received):
                means[index], sizes[index] = received.mean(axis=0, dtype=np.float64), len(received)
        self._short_groups += int((sizes < self.group_frames).sum())
        return means


STEPS: dict[str, type[Step]] = {
    "select": Select,
    "decimate": Decimate,
    "magnitude": Magnitude,
    "crop": Crop,
    "average": Average,
}

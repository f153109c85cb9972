"""Cutting a recording in time, and joining such parts again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording

NO_TIMES = "It does not state when its frames were measured, so it cannot be read by time."


def part(recording: Recording, first: int, stop: int) -> Recording:
    """The frames from `first` to before `stop`."""
    if first <= 0 and stop >= recording.frames:
        return recording
    kept, source, start = slice(first, stop), recording.source, recording.start
    elapsed_s = None if recording.elapsed_s is None else recording.elapsed_s[kept]
    if recording.kind == "time" and recording.rate_hz and elapsed_s is None:
        if start:
            start += timedelta(seconds=first / recording.rate_hz)
        elif first:
            elapsed_s = np.arange(first, min(stop, recording.frames)) / recording.rate_hz
    elif start and elapsed_s is not None and len(elapsed_s):
        shift = timedelta(seconds=float(elapsed_s[0]))
        start, elapsed_s = start + shift, elapsed_s - shift.total_seconds()
    variables = {name: one[kept] for name, one in source.variables.items() if _is_by_frame(one, recording)}
    cut = replace(recording, start=start, elapsed_s=elapsed_s, source=replace(source, variables=variables))
    if not recording.has_channels:
        return replace(
            cut, values=recording.values[kept], names=recording.names[kept], units=recording.units[kept]
        )
    if (inserted := source.inserted) is not None:
        inserted = inserted[(first <= inserted) & (inserted < stop)] - first
    return replace(
        cut,
        values=recording.values[:, kept],
        extras=tuple(replace(column, values=column.values[kept]) for column in recording.extras),
        source=replace(cut.source, inserted=inserted),
    )


def between(recording: Recording, since_s: float, until_s: float) -> Recording:
    """The part from the first to the last frame whose time is `since_s` or later, and before `until_s`."""
    times_s = recording.times_s
    if times_s is None or (recording.start is None and recording.kind != "table"):
        raise SigedgeError(f"{NO_TIMES} Leave out --since and --until.")
    inside = np.flatnonzero(are_between(times_s, since_s, until_s))
    if not inside.size:
        raise SigedgeError("It has no frame in that time. `sigedge info` shows when it starts.")
    return part(recording, int(inside[0]), int(inside[-1]) + 1)


def are_between(times_s: Array, since_s: float, until_s: float) -> Array:
    rounded_s = times_s + 5e-7  # times since 1970 are not exact to the microsecond
    return (since_s <= rounded_s) & (rounded_s < until_s)


def joined(parts: Sequence[Recording]) -> Recording:
    """One recording of parts that follow each other, and have the same columns."""
    head = parts[0]
    if len(parts) == 1:
        return head

    def gathered(pick: Callable[[Recording], Array], axis: int = 0) -> Array:
        return np.concatenate([pick(one) for one in parts], axis)

    def extra(at: int) -> Array:
        return gathered(lambda one: one.extras[at].values)

    def variable(name: str) -> Array:
        return gathered(lambda one: one.source.variables[name])

    variables = {name: variable(name) for name in head.source.variables}
    whole = replace(
        head,
        values=gathered(lambda one: one.values, int(head.has_channels)),
        elapsed_s=None if head.elapsed_s is None else gathered(lambda one: elapsed_since(one, head)),
        source=replace(head.source, variables=variables),
    )
    if not head.has_channels:
        names, units = (
            tuple(text for one in parts for text in getattr(one, key)) for key in ("names", "units")
        )
        return replace(whole, names=names, units=units)
    firsts = np.cumsum([0, *(one.frames for one in parts)])
    inserted = [
        one.source.inserted + first
        for one, first in zip(parts, firsts, strict=False)
        if one.source.inserted is not None
    ]
    return replace(
        whole,
        extras=tuple(replace(column, values=extra(at)) for at, column in enumerate(head.extras)),
        source=replace(whole.source, inserted=np.concatenate(inserted) if inserted else None),
    )


def elapsed_since(later: Recording, head: Recording) -> Array:
    """The time of each frame of a later part, in seconds after the start of the first part."""
    assert later.elapsed_s is not None
    return later.elapsed_s + ((later.start - head.start).total_seconds() if later.start and head.start else 0)


def _is_by_frame(variable: Array, recording: Recording) -> bool:
    return variable.shape[:1] == (recording.frames,)

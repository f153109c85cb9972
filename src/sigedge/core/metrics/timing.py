"""Latency of calls, with no outlier removed."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from sigedge.core.records import Record


class Latency(Record):
    p50_ms: float
    p99_ms: float
    max_ms: float
    calls: int


def time_calls(
    calls: Mapping[str, Callable[[], object]],
    *,
    seconds: float = 1.0,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, Latency]:
    """Time each call for about `seconds`. They take turns, so that drift in the machine hits all alike.

    One that takes longer than that runs twice, and the second run counts.
    """
    turns = 5
    times_ms: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(1, turns + 1):
        for name, call in calls.items():
            if sum(times_ms[name]) > 1e3 * seconds * turn / turns:
                continue
            call()  # refills the caches that the other calls emptied
            now = clock()
            deadline = now + seconds / turns
            while now < deadline:
                started = now
                call()
                now = clock()
                times_ms[name].append(1e3 * (now - started))
    return {name: _summarise(times) for name, times in times_ms.items()}


def _summarise(times_ms: list[float]) -> Latency:
    p50_ms, p99_ms, max_ms = np.percentile(times_ms, (50, 99, 100))
    return Latency(p50_ms=p50_ms, p99_ms=p99_ms, max_ms=max_ms, calls=len(times_ms))

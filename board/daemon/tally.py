"""What one pipeline has counted, and what is wrong with it now."""

import logging
import math
import threading
import time
from bisect import bisect_left
from collections import deque
from typing import Any

import numpy as np

COUNTS = {
    "received_frames": "Frames that came from the source",
    "processed_frames": "Frames of results",
    "lost_frames": "Frames that never came, and are marked as gaps",
    "damaged_inputs": "Lines, packets or files that were garbled, late or repeated",
    "passed_raw_frames": "Frames passed through raw, under overload or after a model error",
    "dropped_frames": "Frames that got no result, under overload or after a model error",
    "undelivered_frames": "Frames that a sink could not write or send",
    "postponed_frames": "Frames that were left on disk at the stop, for the next start",
    "gap_value_frames": "Frames in which the sensor sent one of its gap_values",
    "late_results": "Results that took longer than the budget",
    "disconnections": "Times that the source went away",
    "clock_jumps": "Times that the host's clock was set",
    "model_errors": "Times that the model raised an error",
    "reloads": "Times that the model was swapped",
    "failed_reloads": "Times that a new model failed, and the old one stayed",
}
# From 0.125 ms to 65 s, in steps of 4.4%.
STEPS_AN_OCTAVE = 16
LATENCY_EDGES_S = [1.25e-4 * 2 ** (step / STEPS_AN_OCTAVE) for step in range(19 * STEPS_AN_OCTAVE + 1)]
RECENT_S = 10.0
_OUTAGES_KEPT = 10

_log = logging.getLogger("sigedge.daemon")


class Latencies:
    """Of every result since the start, and one by one of the latest."""

    def __init__(self) -> None:
        self.counts = [0] * (len(LATENCY_EDGES_S) + 1)
        self.sum_s = self.max_s = 0.0
        self._latest: deque[tuple[float, float]] = deque(maxlen=4096)

    def add(self, latency_s: float) -> None:
        self.counts[bisect_left(LATENCY_EDGES_S, latency_s)] += 1
        self.sum_s, self.max_s = self.sum_s + latency_s, max(self.max_s, latency_s)
        self._latest.append((time.monotonic(), latency_s))

    def quantile_s(self, share: float) -> float | None:
        """Rounded up to the next edge."""
        below = np.cumsum(self.counts)
        if not below[-1]:
            return None
        return min([*LATENCY_EDGES_S, math.inf][np.searchsorted(below, share * below[-1])], self.max_s)

    def recent_p99_s(self) -> float | None:
        since_s = time.monotonic() - RECENT_S
        recent = sorted(latency_s for at_s, latency_s in self._latest.copy() if at_s >= since_s)
        return recent[math.ceil(0.99 * len(recent)) - 1] if recent else None


class Tally:
    """Safe to use from all threads."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.counts = dict.fromkeys(COUNTS, 0)
        self.latencies = Latencies()
        self._problems: dict[str, tuple[str, float]] = {}  # by topic: the text, and until when it holds
        self._warnings: dict[str, str] = {}  # by topic: what will become a problem
        self._outages: deque[dict[str, Any]] = deque(maxlen=_OUTAGES_KEPT)
        self._open_outages: dict[str, dict[str, Any]] = {}  # by topic
        self._lock = threading.Lock()

    def count(self, name: str, amount: int = 1) -> None:
        with self._lock:
            self.counts[name] += amount

    def note(self, text: str) -> None:
        _log.info("%s: %s", self.name, text)

    def report(self, topic: str, text: str, lasts_s: float = math.inf) -> None:
        """A problem for `lasts_s`, or an outage until it is cleared. Repeats are not logged."""
        now_s = time.monotonic()
        with self._lock:
            before, until_s = self._problems.get(topic, ("", 0.0))
            self._problems[topic] = text, now_s + lasts_s
            if lasts_s == math.inf and topic not in self._open_outages:
                self._open_outages[topic] = {"start_s": time.time(), "end_s": None, "cause": text}
                self._outages.append(self._open_outages[topic])
        if until_s < now_s or text != before:
            _log.warning("%s: %s", self.name, text)

    def warn(self, topic: str, text: str) -> None:
        if self._warnings.get(topic) != text:
            self._warnings[topic] = text
            _log.warning("%s: %s", self.name, text)

    def clear(self, topic: str, text: str = "") -> None:
        self._warnings.pop(topic, None)
        if outage := self._open_outages.pop(topic, None):
            outage["end_s"] = time.time()
        if self._problems.pop(topic, None) and text:
            self.note(text)

    def warnings(self) -> list[str]:
        return list(self._warnings.copy().values())

    def outages(self) -> list[dict[str, Any]]:
        """The latest, oldest first."""
        return [outage.copy() for outage in self._outages.copy()]

    def problems(self) -> list[str]:
        return [text for text, until_s in self._problems.copy().values() if until_s >= time.monotonic()]

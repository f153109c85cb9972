"""The daemon under the load of three instruments at once, measured from outside its process."""

import socket
import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sigedge.benchmarks.harness import Run, Tables
from sigedge.benchmarks.processes import packet, served
from sigedge.benchmarks.tables import Figures
from sigedge.board.daemon.messages import Message, decode
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

_BUDGET_MS, _BEHIND_MS = 20.0, 500.0  # past the second, frames wait on disk
_SPEEDS = (1, 2, 3, 4, 6, 8, 12, 16)
_LOSSES = ("lost_frames", "passed_raw_frames", "dropped_frames", "undelivered_frames")


@dataclass
class _Instrument:
    """Sends each frame as a packet of its own, when it is due."""

    frames: Array  # sent round and round
    rate_hz: float
    call_frames: int  # what one result is made of
    sent: list[int] = field(default_factory=lambda: [0])  # the total after each write
    sent_s: list[float] = field(default_factory=lambda: [0.0])
    latencies_ms: list[float] = field(default_factory=list)

    def send_due(self, connection: socket.socket, elapsed_s: float) -> None:
        if numbers := range(self.sent[-1], int(elapsed_s * self.rate_hz)):
            data = b"".join(packet(number, self.frames[number % len(self.frames)]) for number in numbers)
            self.sent.append(numbers.stop)
            self.sent_s.append(time.monotonic())
            connection.sendall(data)

    def receive(self, message: Message, delay_frames: int) -> None:
        """A message may join several results. The oldest of them counts."""
        needed = message.first + {"time": delay_frames, "spectrum": 1, "scans": message.frames}[message.kind]
        write = min(bisect_right(self.sent, needed - 1), len(self.sent) - 1)
        self.latencies_ms.append(1e3 * (time.monotonic() - self.sent_s[write]))

    def bare_call(self, name: str) -> Callable[[], object]:
        model = load(name, threads=1)
        signal = model.usual_signal
        stream = model.stream(**({"channels": signal.width} if signal.has_channels else {}))
        stream.push(signal.oriented(self.frames))
        return partial(stream.push, signal.oriented(self.frames[: self.call_frames]))


def paced(run: Run) -> Tables:
    """Three axes at 10 kHz, 100 spectra and 1,000 scans a second for --seconds; then faster, to a lag."""
    for speed in _SPEEDS:
        pipelines, process = _paced(
            run, speed * run.scale, run.seconds if speed == 1 else min(run.seconds, 10)
        )
        yield f"at {speed} x, ms", pipelines
        yield f"at {speed} x", {"the process": process}
        if any(one["unprocessed frames"] or one["max"] > _BEHIND_MS for one in pipelines.values()):
            return


def _paced(run: Run, speed: float, seconds: float) -> tuple[Figures, dict[str, float]]:
    """Latencies run from the sender's write to the subscriber's read."""
    instruments = {
        "magnetic": _Instrument(
            simulate_survey(20_000, 10_000)[0].values.T.astype("f4", "C"), 10_000 * speed, 512
        ),
        "spectrum": _Instrument(simulate_scans(2048, 16)[0].values.astype("f4"), 100 * speed, 1),
        "ultrasound": _Instrument(ultrasound_scans(np.random.default_rng(0), 256, 2048), 1000 * speed, 32),
    }
    pipelines = [
        ({"name": name, "model": name, "budget_ms": _BUDGET_MS, "rate_hz": one.rate_hz}, one.frames[:1])
        for name, one in instruments.items()
    ]
    with served(pipelines) as daemon:
        delays, memory_mb = {one["name"]: one["delay_frames"] for one in daemon.reports()}, list[float]()
        cpu_before_s, started_s = daemon.cpu_s(), time.monotonic()
        while (elapsed_s := time.monotonic() - started_s) < seconds:
            for instrument, connection in zip(instruments.values(), daemon.connections, strict=True):
                instrument.send_due(connection, elapsed_s)
            if daemon.subscriber.poll(1):
                message = decode(daemon.subscriber.recv_multipart()[-1])
                instruments[message.pipeline].receive(message, delays[message.pipeline])
            if elapsed_s >= len(memory_mb):
                memory_mb.append(daemon.memory_mb())
                run.progress(elapsed_s / seconds, f"{memory_mb[-1]:.0f} MB")
        cores = (daemon.cpu_s() - cpu_before_s) / seconds
        time.sleep(1)  # until it has counted all
        reports = {one["name"]: one for one in daemon.reports()}
    calls = time_calls({name: one.bare_call(name) for name, one in instruments.items()}, seconds=0.2)
    bare_cores = sum(
        calls[name].p50_ms / 1e3 * one.rate_hz / one.call_frames for name, one in instruments.items()
    )
    memory = {f"MB after {fifth}/5": memory_mb[(len(memory_mb) - 1) * fifth // 5] for fifth in range(1, 6)}
    figures = {name: _figures(one, reports[name], calls[name].p50_ms) for name, one in instruments.items()}
    return figures, memory | {"cores": cores, "cores of the bare calls": bare_cores}


def _figures(instrument: _Instrument, report: dict[str, Any], bare_call_ms: float) -> dict[str, float]:
    counts, sent = report["counts"], instrument.sent[-1]
    lost = sum(counts[name] for name in _LOSSES) + sent - counts["received_frames"]
    latencies_ms = np.percentile(instrument.latencies_ms or [np.nan], (50, 99, 100))
    return {
        "frames": sent,
        "unprocessed frames": lost + report["backlog_frames"],
        **dict(zip(("p50", "p99", "max"), latencies_ms.tolist(), strict=True)),
        "the daemon's own p99": report["latency"]["p99_ms"] or np.nan,
        "bare call": bare_call_ms,
        "model's delay": report["delay_ms"] or 0,
    }

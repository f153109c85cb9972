"""The daemon under the load of three instruments at once, measured from outside its process."""

import mmap
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import zmq

from sigedge.board.daemon.messages import Message, decode
from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls
from sigedge.core.progress import Progress, silent
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

BUDGET_MS = 20.0
SPEEDS = (1.5, 2, 3, 4, 5, 6, 8, 12, 16)
_LOSSES = ("lost_frames", "passed_raw_frames", "dropped_frames", "undelivered_frames")
_TICK_MS = 1
_PIPELINE = """
[[pipeline]]
name = "{name}"
model = "{name}"
budget_ms = {budget_ms}
sinks = [{{ type = "file", directory = "{name}", keep_gb = 0.1 }}, {{ type = "zmq", address = "{address}" }}]
[pipeline.source]
type = "tcp"
port = {port}
channels = {width}
rate_hz = {rate_hz}
binary = {{ sync = "A55A", counter = "uint32", dtype = "{dtype}", checksum = "crc32" }}
"""


@dataclass(frozen=True)
class PipelineFigures:
    """Latencies run from the sender's write to the subscriber's read."""

    load: str
    frames: int
    unprocessed_frames: int
    p50_ms: float
    p99_ms: float
    max_ms: float
    own_p99_ms: float  # as the daemon reports it
    bare_call_ms: float
    delay_ms: float


@dataclass(frozen=True)
class Figures:
    pipelines: list[PipelineFigures]
    memory_mb: list[float]  # once a second
    cores: float
    bare_cores: float  # what the models' calls alone take

    @property
    def loses_nothing(self) -> bool:
        return not any(one.unprocessed_frames for one in self.pipelines)

    @property
    def worst_p99_ms(self) -> float:
        return max(one.p99_ms for one in self.pipelines)


@dataclass
class _Instrument:
    """Sends each frame as a packet of its own, when it is due."""

    model: str
    load: str
    frames: Array  # sent round and round
    rate_hz: float
    call_frames: int  # what one result is made of
    sent: list[int] = field(default_factory=lambda: [0])  # the total after each write
    sent_s: list[float] = field(default_factory=lambda: [0.0])
    latencies_ms: list[float] = field(default_factory=list)

    def send_due(self, connection: socket.socket, elapsed_s: float) -> None:
        numbers = range(self.sent[-1], int(elapsed_s * self.rate_hz))
        bodies = [struct.pack("<I", n) + self.frames[n % len(self.frames)].tobytes() for n in numbers]
        if bodies:
            data = b"".join(b"\xa5\x5a" + body + struct.pack("<I", zlib.crc32(body)) for body in bodies)
            self.sent.append(numbers.stop)
            self.sent_s.append(time.monotonic())
            connection.sendall(data)

    def receive(self, message: Message, delay_frames: int) -> None:
        """A message may join several results. The oldest of them counts."""
        needed = message.first + {"time": delay_frames, "spectrum": 1, "scans": message.frames}[message.kind]
        write = min(bisect_right(self.sent, needed - 1), len(self.sent) - 1)
        self.latencies_ms.append(1e3 * (time.monotonic() - self.sent_s[write]))

    def bare_call(self) -> Callable[[], object]:
        model, frames = load(self.model, threads=1), self.frames[: self.call_frames]
        if self.model != "magnetic":
            stream = model.stream()
            return lambda: stream.push(frames)
        stream = model.stream(channels=3)
        stream.push(self.frames.T)
        return lambda: stream.push(frames.T)


def run_paced(seconds: float, speed: float = 1.0, progress: Progress = silent) -> Figures:
    """Three axes at 10 kHz, 100 spectra and 1,000 scans a second, each times `speed`, to files and ZeroMQ."""
    instruments = _instruments(speed)
    with _daemon(instruments) as (process_id, address, connections, subscriber):
        delays = {one["name"]: one["delay_frames"] for one in fetch_report(address)["pipelines"]}
        by_name = {one.model: one for one in instruments}
        memory_mb: list[float] = []
        cpu_before_s, started_s = _cpu_s(process_id), time.monotonic()
        while (elapsed_s := time.monotonic() - started_s) < seconds:
            for instrument, connection in zip(instruments, connections, strict=True):
                instrument.send_due(connection, elapsed_s)
            if subscriber.poll(_TICK_MS):
                message = decode(subscriber.recv_multipart()[-1])
                by_name[message.pipeline].receive(message, delays[message.pipeline])
            if elapsed_s >= len(memory_mb):
                memory_mb.append(_memory_mb(process_id))
                progress(elapsed_s / seconds, f"{memory_mb[-1]:.0f} MB")
        cores = (_cpu_s(process_id) - cpu_before_s) / seconds
        time.sleep(1)  # until it has counted all
        reports = fetch_report(address)["pipelines"]
    calls = time_calls({one.model: one.bare_call() for one in instruments}, seconds=0.2)
    pipelines = [
        _figures(one, report, calls[one.model].p50_ms)
        for one, report in zip(instruments, reports, strict=True)
    ]
    bare_cores = sum(calls[one.model].p50_ms / 1e3 * one.rate_hz / one.call_frames for one in instruments)
    return Figures(pipelines, memory_mb, cores, bare_cores)


def rising_speeds(seconds: float) -> Iterator[tuple[float, Figures]]:
    """Runs at ever higher rates, up to the first that loses frames."""
    for speed in SPEEDS:
        yield speed, (figures := run_paced(seconds, speed))
        if not figures.loses_nothing:
            return


def _instruments(speed: float) -> list[_Instrument]:
    survey = simulate_survey(20_000, rate_hz=10_000)[0].values.T.astype(np.float32, order="C")
    spectra = simulate_scans(2048, 16)[0].values.astype(np.float32)
    scans = ultrasound_scans(np.random.default_rng(0), 256, 2048)
    return [
        _Instrument("magnetic", "3 axes", survey, 10_000 * speed, 512),
        _Instrument("spectrum", "2,048-point spectra", spectra, 100 * speed, 1),
        _Instrument("ultrasound", "2,048-sample scans", scans, 1000 * speed, 32),
    ]


@contextmanager
def _daemon(
    instruments: list[_Instrument],
) -> Iterator[tuple[int, str, list[socket.socket], "zmq.Socket[bytes]"]]:
    """A running daemon's process id and monitor, its connection to each instrument, and a subscriber."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subscriber: zmq.Socket[bytes] = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
        subscriber.subscribe(b"")
        subscriber.linger = 0
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in instruments]
        text = "[monitor]\nport = 0\n"
        for one, listener in zip(instruments, listeners, strict=True):
            address, port = f"ipc://{folder}/{one.model}.zmq", listener.getsockname()[1]
            shape = {"width": one.frames.shape[1], "dtype": one.frames.dtype, "rate_hz": one.rate_hz}
            text += _PIPELINE.format(name=one.model, budget_ms=BUDGET_MS, address=address, port=port, **shape)
            subscriber.connect(address)
        (folder / "daemon.toml").write_text(text)
        log = folder / "log"
        command = [sys.executable, "-m", "sigedge.cli", "serve", str(folder / "daemon.toml")]
        process = stack.enter_context(subprocess.Popen(command, stderr=stack.enter_context(log.open("w"))))
        stack.callback(process.terminate)
        while not (ready := re.search(r"Watch it at (\S+)\n", log.read_text())):
            if process.poll() is not None:
                raise SigedgeError(f"The daemon did not start. {log.read_text()}")
            time.sleep(0.1)
        connections = [stack.enter_context(listener.accept()[0]) for listener in listeners]
        for connection in connections:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(0.3)  # ZeroMQ tries to connect ten times a second
        yield process.pid, ready[1], connections, subscriber


def _figures(instrument: _Instrument, report: dict[str, Any], bare_call_ms: float) -> PipelineFigures:
    counts, sent = report["counts"], instrument.sent[-1]
    unprocessed = sum(counts[name] for name in _LOSSES) + sent - counts["received_frames"]
    p50_ms, p99_ms, max_ms = np.percentile(instrument.latencies_ms or [np.nan], (50, 99, 100))
    load = f"{instrument.load} at {instrument.rate_hz:,g} Hz"
    own_p99_ms = report["latency"]["p99_ms"] or np.nan
    return PipelineFigures(
        load, sent, unprocessed, p50_ms, p99_ms, max_ms, own_p99_ms, bare_call_ms, report["delay_ms"] or 0
    )


def _memory_mb(process_id: int) -> float:
    return int(Path(f"/proc/{process_id}/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def _cpu_s(process_id: int) -> float:
    user, system = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

"""sigedge in a process of its own: a command, or a daemon that simulated instruments feed on loopback."""

import json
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
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq

from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

_COMMAND = (sys.executable, "-m", "sigedge.cli")
_PACKET = {"sync": "A55A", "counter": "uint32", "checksum": "crc32"}


def command(*arguments: object) -> Callable[[], object]:
    """A call that runs `sigedge ARGUMENTS` from a cold start."""

    def call() -> None:
        ended = subprocess.run([*_COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
        if ended.returncode:
            raise SigedgeError(f"`sigedge {arguments[0]}` failed while it was timed: {ended.stderr}")

    return call


def write_config(path: Path, pipelines: Sequence[Mapping[str, Any]]) -> None:
    """Each pipeline also records into a folder of its name, beside any other sinks."""

    def toml(value: object) -> str:
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key} = {toml(one)}" for key, one in value.items()) + "}"
        return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)

    files = {"type": "file", "keep_gb": 0.5, "queue_mb": 1000}
    tables = [
        {**one, "sinks": [files | {"directory": one["name"]}, *one.get("sinks", ())]} for one in pipelines
    ]
    path.write_text(f"monitor.port = 0\npipeline = {toml(tables)}\n", encoding="utf-8")


def packet(number: int, frames: Array) -> bytes:
    body = struct.pack("<I", number) + frames.tobytes()
    return b"\xa5\x5a" + body + struct.pack("<I", zlib.crc32(body))


@dataclass(frozen=True)
class Served:
    connections: list[socket.socket]  # to each pipeline's source
    subscriber: "zmq.Socket[bytes]"  # to all their results
    address: str  # of the monitor
    process_id: int

    def reports(self) -> list[dict[str, Any]]:
        return fetch_report(self.address)["pipelines"]

    def memory_mb(self) -> float:
        return int(Path(f"/proc/{self.process_id}/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6

    def cpu_s(self) -> float:
        user, system = Path(f"/proc/{self.process_id}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def served(pipelines: Sequence[tuple[Mapping[str, Any], Array]]) -> Iterator[Served]:
    """Each pipeline has its keys, and the [frames, width] that one `packet` for it holds."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subscriber: zmq.Socket[bytes] = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
        subscriber.subscribe(b"")
        subscriber.linger, listeners, tables = 0, [], []
        for keys, frames in pipelines:
            listeners.append(stack.enter_context(socket.create_server(("127.0.0.1", 0))))
            binary = _PACKET | {"dtype": frames.dtype.name, "frames": len(frames)}
            source = {"type": "tcp", "port": listeners[-1].getsockname()[1], "channels": frames.shape[1]}
            subscriber.connect(address := f"ipc://{folder}/{keys['name']}.zmq")
            tables.append(
                {
                    **keys,
                    "source": source | {"binary": binary},
                    "sinks": [{"type": "zmq", "address": address}],
                }
            )
        write_config(config := folder / "daemon.toml", tables)
        errors = stack.enter_context((log := folder / "log").open("w"))
        process = stack.enter_context(subprocess.Popen([*_COMMAND, "serve", str(config)], stderr=errors))
        stack.callback(process.terminate)
        while not (ready := re.search(r"Watch it at (\S+)\n", log.read_text())):
            if process.poll() is not None:
                raise SigedgeError(f"The daemon did not start. {log.read_text()}")
            time.sleep(0.05)
        connections = [stack.enter_context(listener.accept()[0]) for listener in listeners]
        for connection in connections:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(0.3)  # ZeroMQ tries to connect ten times a second
        yield Served(connections, subscriber, ready[1], process.pid)

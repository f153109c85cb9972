"""Instruments and a broker for the daemon's tests, all on this machine."""

import json
import os
import re
import select
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
import tty
import zlib
from contextlib import suppress

import numpy as np
import pytest

import sigedge


def until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)
    return result


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


def write_config(folder, *pipelines, monitor=None):
    """A pipeline is by default named p, records into out, and lets a busy test machine take its time."""
    usual = {"name": "p", "max_lag_ms": 1e6, "sinks": [{"type": "file", "directory": "out"}]}
    path = folder / "daemon.toml"
    path.write_text(
        f"monitor = {toml(monitor or {'port': 0})}\npipeline = {toml([usual | one for one in pipelines])}\n"
    )
    return path


def packet_format(dtype):
    return {"sync": "A55A", "counter": "uint16", "dtype": dtype, "checksum": "crc32"}


def packets(frames, first=0):
    bodies = (
        struct.pack("<H", number % 65536) + frame.tobytes() for number, frame in enumerate(frames, first)
    )
    return [b"\xa5\x5a" + body + struct.pack("<I", zlib.crc32(body)) for body in bodies]


RAMP = np.arange(20_000, dtype="<i4")[:, None]
COUNTED = {"channels": 1, "rate_hz": 1000, "binary": packet_format("int32")}


def ramp(start, stop):
    return b"".join(packets(RAMP[start:stop], start))


def assert_ramp(folder, frames, missing=()):
    expected = np.where(np.isin(np.arange(frames), missing), np.nan, np.arange(frames))
    np.testing.assert_array_equal(sigedge.read(folder).values[0], expected)


class Terminal:
    """A serial device behind a link, as udev makes them."""

    def __init__(self, link):
        self.link = link
        self.plug()

    def plug(self):
        self._device, self._port = os.openpty()
        tty.setraw(self._port)
        self.link.symlink_to(os.ttyname(self._port))

    def unplug(self):
        self.link.unlink()
        os.close(self._device)
        os.close(self._port)

    def write(self, data):
        while data:
            data = data[os.write(self._device, data) :]


class Served:
    """`sigedge serve` as a process of its own."""

    def __init__(self, config, environment=(), **streams):
        self._log = config.with_suffix(".log")
        inherited = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        with self._log.open("w") as log:
            command = [sys.executable, "-m", "sigedge.cli", "serve", config]
            self.process = subprocess.Popen(command, env=inherited | dict(environment), stderr=log, **streams)

    @property
    def log(self):
        return self._log.read_text()

    def url(self):
        """Once it is ready."""
        until(lambda: "Ready" in self.log or self.process.poll() is not None)
        assert "Ready" in self.log, self.log
        return re.search(r"Watch it at (\S+)", self.log)[1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()


class Mosquitto:
    def __init__(self, folder, *lines):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            pytest.skip("mosquitto is not installed")
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        user = ["user root"] if os.geteuid() == 0 else []
        self._config.write_text(
            "\n".join([f"listener {self.port} 127.0.0.1", "log_dest none", *user, *lines, ""])
        )

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._config])
        until(self._answers)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


class Relay:
    """A link to a port, which can be cut: what is on its way is lost, and new calls are turned away."""

    def __init__(self, port):
        self.is_cut, self._is_open, self._target = False, True, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._peers = {}
        self._thread = threading.Thread(target=self._run)

    def _run(self):
        while self._is_open:
            ready = select.select([self._listener, *self._peers], [], [], 0.02)[0]
            for one in ready:
                self._accept() if one is self._listener else self._forward(one)
        for one in [self._listener, *self._peers]:
            one.close()

    def _accept(self):
        near = self._listener.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.1", self._target))
            self._peers |= {near: far, far: near}
        except OSError:
            near.close()

    def _forward(self, one):
        with suppress(OSError, KeyError):
            if (data := one.recv(1 << 16)) and not self.is_cut:
                return self._peers[one].sendall(data)
        if other := self._peers.pop(one, None):
            del self._peers[other]
            one.close()
            other.close()
        return None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_open = False
        self._thread.join()

import socket
from contextlib import ExitStack

import numpy as np
import pytest
from doubles.daemon import Terminal, until, write_config

from sigedge.board.daemon.monitor.panels import View
from sigedge.board.daemon.service import Daemon


def decoded(line):
    rises = np.array(line["rises"], float)
    return np.where(np.isnan(rises), np.nan, np.nancumsum(rises) * 10.0 ** line["exponent"])


class Running(Daemon):
    """A daemon in the test's own process."""

    def count(self, name, pipeline=0):
        return self.pipelines[pipeline].tally.counts[name]

    def problems(self, pipeline=0):
        return " ".join(self.report()["pipelines"][pipeline]["problems"])

    def panels(self, **view):
        """By title, each with the values of its `places` and of each line, as the page decodes them."""
        drawn = self.traces("p", View(panels=tuple(range(16)), **view))
        return {
            drawn["titles"][place]: panel
            | {"places": decoded(panel["places"])}
            | {line["name"]: decoded(line) for line in panel["lines"]}
            for place, panel in drawn["panels"].items()
        }

    def await_frames(self, frames, pipeline=0):
        until(lambda: self.count("received_frames", pipeline) >= frames)

    def await_subscriber(self):
        """Until then ZeroMQ discards what is published. Call it before any frame is sent."""
        assert self.pipelines[0].sinks[0]._socket.poll(60_000)

    def stop_after(self, frames):
        self.await_frames(frames)
        self.stop()

    def await_end(self):
        assert all(pipeline.join(60) for pipeline in self.pipelines)


@pytest.fixture
def daemon(tmp_path):
    """Starts a daemon with the given pipelines."""
    with ExitStack() as stack:

        def start(*pipelines):
            running = Running(write_config(tmp_path, *pipelines))
            stack.enter_context(running.monitor)
            running.prepare()
            running.start()
            stack.callback(running.stop)
            return running

        yield start


@pytest.fixture
def terminal(tmp_path):
    device = Terminal(tmp_path / "ttySensor")
    yield device
    device.unplug()


class Instrument:
    """A device that waits for the daemon's TCP connection."""

    def __init__(self, listener):
        self._listener, self._connection = listener, None

    def source(self, **keys):
        return {"type": "tcp", "port": self._listener.getsockname()[1], **keys}

    def write(self, data):
        self._connection = self._connection or self._listener.accept()[0]
        self._connection.sendall(data)

    def hang_up(self):
        if self._connection:
            self._connection.close()
        self._connection = None


@pytest.fixture
def instrument():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        device = Instrument(listener)
        yield device
        device.hang_up()

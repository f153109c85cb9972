"""Kills, restarts, reloads and cut links at random, with a real broker. Set FAULT_SEEDS to try more."""

import os
import signal
import time
from contextlib import ExitStack
from datetime import datetime, timezone

import numpy as np
import pytest
from doubles.daemon import Mosquitto, Relay, Served, until, write_config

import sigedge
from sigedge.board.daemon.monitor.status import fetch_report

RATE_HZ, BURST, START_S = 100, 50, 1.7e9
FAULTS = ("kill", "kill", "stop", "reload", "uplink", "downlink", "broker", "unplug")


def true_times_s(numbers):
    """The instruments' clock is 0.1% slow, and they pause for an hour after every fourth burst."""
    return START_S + 1.001 * numbers / RATE_HZ + 3600 * (numbers // (4 * BURST))


class Site:
    """A live instrument and a folder of logs, whose frames each hold their own number."""

    def __init__(self, folder, instrument, stack):
        self.folder, self.instrument, self._stack = folder, instrument, stack
        self.sent, self.excused, self._life = 0, set(), []
        persistence = ("persistence true", f"persistence_location {folder}/")
        self.broker = stack.enter_context(Mosquitto(folder, "allow_anonymous true", *persistence))
        self.uplink, self.downlink = (stack.enter_context(Relay(self.broker.port)) for _ in range(2))
        self.messages = stack.enter_context(sigedge.subscribe(f"mqtt://127.0.0.1:{self.downlink.port}", 0.05))
        (folder / "drop").mkdir()
        live = instrument.source(
            channels=1, rate_hz=RATE_HZ, clock="device", text={"counter_column": 1, "time_column": 2}
        )
        self.config = write_config(
            folder,
            self._pipeline("live", live),
            self._pipeline("logs", {"type": "folder", "path": "drop", "settle_s": 0}),
        )
        self.start()

    def _pipeline(self, name, source):
        sinks = [{"type": "file", "directory": name}, {"type": "mqtt", "port": self.uplink.port}]
        return {"name": name, "stages": [{"step": "magnitude"}], "source": source, "sinks": sinks}

    def start(self):
        self.served = self._stack.enter_context(Served(self.config))
        self.url, self._life = self.served.url(), []

    def reports(self):
        return fetch_report(self.url)["pipelines"]

    def measure(self):
        numbers = np.arange(self.sent, self.sent + BURST)
        times_s = true_times_s(numbers)
        start = datetime.fromtimestamp(times_s[0], timezone.utc)
        log = sigedge.Recording(numbers[None] * 1.0, RATE_HZ, start=start, elapsed_s=times_s - times_s[0])
        sigedge.write(self.folder / "drop" / f"{self.sent:06d}.npz", log)
        self.instrument.write(
            "".join(f"{n},{t:.6f},{n}\n" for n, t in zip(numbers, times_s, strict=True)).encode()
        )
        self.sent += BURST
        self._life += numbers.tolist()
        until(lambda: self.reports()[0]["counts"]["received_frames"] == len(self._life))

    def end(self, number):
        self.served.process.send_signal(number)
        if self.served.process.wait(60):
            assert number == signal.SIGKILL, self.served.log
            self.excused |= set(self._life[-3 * BURST :])  # the last second, which may be in memory alone
        assert "Traceback" not in self.served.log
        self.instrument.hang_up()

    def suffer(self, fault):
        if fault in ("kill", "stop"):
            self.end(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
            self.start()
        elif fault == "reload":
            self.served.process.send_signal(signal.SIGHUP)
        elif fault == "unplug":
            self.instrument.hang_up()
        elif fault == "broker":
            self.broker.stop()
            self.measure()
            self.broker.start()
        else:
            link = getattr(self, fault)
            link.is_cut = not link.is_cut


def assert_once_and_on_time(values, times_s, owed, site):
    numbers, times_s = values[~np.isnan(values)], times_s[~np.isnan(values)]
    assert len(set(numbers)) == len(numbers)
    assert set(numbers) <= set(range(site.sent))
    assert sorted(owed - set(numbers)) == []
    np.testing.assert_allclose(times_s, true_times_s(numbers), rtol=0, atol=1e-5)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", "1"))))
def test_every_frame_is_stored_and_delivered_once_with_its_true_time(tmp_path, instrument, seed):
    rng, got = np.random.default_rng(seed), {"live": [], "logs": []}
    with ExitStack() as stack:
        site = Site(tmp_path, instrument, stack)
        for fault in rng.permutation(2 * FAULTS):
            time.sleep(0.4)
            site.measure()
            time.sleep(rng.uniform(0, 0.3))
            site.suffer(fault)
        site.measure()
        last = site.sent - 1

        def has_all():
            for message in site.messages:
                got[message.pipeline].append(message)
            return all(messages and messages[-1].values[0, -1] == last for messages in got.values())

        until(has_all)
        site.end(signal.SIGTERM)
        has_all()
    for name, messages in got.items():
        owed = set(range(site.sent)) - (site.excused if name == "live" else set())
        for stored in (sigedge.read(tmp_path / name), sigedge.read(tmp_path / name / "raw")):
            assert_once_and_on_time(stored.values[0], stored.times_s, owed, site)
        delivered = (
            np.hstack([one.values[0] for one in messages]),
            np.hstack([one.times_s for one in messages]),
        )
        assert_once_and_on_time(*delivered, owed, site)

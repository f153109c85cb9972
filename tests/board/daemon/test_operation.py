"""Checking, signals, systemd and drivers."""

import signal
import socket

import numpy as np
import pytest
from doubles.daemon import Served, until, write_config

import sigedge
from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.board.loading import find_bundle
from sigedge.core.bundle import pack_arrays, reference_member
from sigedge.core.bundle.manifest import Contract

SERIAL = {"type": "serial", "port": "no-device", "channels": 3}
FOLDER = {"type": "file", "directory": "out"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": SERIAL | {"baud_rate": 1}}, "no key pipeline[1].source.baud_rate. Did you mean baud?"),
        ({"source": SERIAL | {"binary": {"dtyp": "int8"}}}, "source.binary.dtyp. Did you mean dtype?"),
        ({"source": SERIAL | {"binary": {"dtype": "i2"}}}, "source.binary.dtype is wrong"),
        ({"source": SERIAL | {"type": "usb"}}, "source.type: Give one of: serial"),
        ({"source": {"type": "serial", "channels": 1}}, "source.port is missing"),
        ({"source": SERIAL | {"names": ["x"]}}, "source: names must be one for each"),
        ({"source": SERIAL | {"text": {"time_column": 1}}}, "Give rate_hz"),
        ({"source": SERIAL | {"text": {"columns": [1]}}}, "text.columns must name 3"),
        ({"source": SERIAL | {"channels": 1 << 30}}, "source.channels is wrong"),
        (
            {"source": SERIAL | {"kind": "spectrum"}, "model": "magnetic"},
            "pipeline[1] (magnetic) was given spectra of 3 points: It takes a time series",
        ),
        ({"source": {"type": "file", "path": "absent.csv"}}, "absent.csv: No such file"),
        ({"budget_ms": -1}, "pipeline[1].budget_ms is wrong"),
        ({"budget": 5}, "Did you mean budget_ms?"),
        ({"budget": 5, "model": "magnetic"}, "Did you mean budget_ms?"),
        ({"snr_db": 30, "model": "magnetic"}, "no option snr_db"),
        ({"mains_hz": 50, "model": "magnetic"}, "Give rate_hz"),
        ({"model": "magnet"}, "pipeline[1].model: There is no model"),
        ({"calibration": "absent.json"}, "pipeline[1].calibration: Cannot read"),
        ({"name": "../up"}, "pipeline[1].name is wrong"),
        ({"sinks": [FOLDER, FOLDER]}, "sinks[2] uses the folder"),
        ({"sinks": [FOLDER | {"directory": "daemon.toml/out"}]}, "sinks[1]: Cannot write"),
        ({"sinks": [{"type": "zmq", "address": "ipc://daemon.toml/a"}]}, "sinks[1]: Cannot write"),
        ({"sinks": [{"type": "mqtt"}], "state_directory": "daemon.toml/a"}, "sinks[1]: Cannot write"),
        (
            {"source": {"type": "folder", "path": "a", "progress_directory": "daemon.toml"}},
            "source: Cannot write",
        ),
        ({"sinks": [{"type": "mqtt", "password": "hidden"}]}, "no key pipeline[1].sinks[1].password"),
        ({"sinks": [{"type": "mqtt", "host": "me:hidden@localhost"}]}, "sinks[1].host is wrong"),
        ({"source": {"type": "folder", "path": "out"}}, "sinks[1] uses the folder"),
    ],
)
def test_check_names_the_wrong_key(cli, tmp_path, change, message):
    output = cli("serve", "--check", write_config(tmp_path, {"source": SERIAL} | change), fails=True)
    assert message in output
    assert "hidden" not in output


def test_check_states_the_delay_and_touches_nothing(cli, tmp_path):
    config = write_config(
        tmp_path, {"model": "magnetic", "rate_hz": 2000, "delay_samples": 64, "source": SERIAL}
    )
    assert "64 frames, 32.0 ms" in cli("serve", "--check", config)
    assert list(tmp_path.iterdir()) == [config]


def test_a_relative_socket_lies_beside_the_configuration(daemon, instrument, tmp_path):
    daemon({"source": instrument.source(channels=1), "sinks": [{"type": "zmq", "address": "ipc://out.zmq"}]})
    assert (tmp_path / "out.zmq").is_socket()
    assert (tmp_path / "out.zmq").stat().st_mode & 0o060 == 0o060


def test_piped_input_of_another_format_is_no_success(tmp_path):
    (tmp_path / "lines").write_text("1 2\n3 4\n")
    config = write_config(tmp_path, {"source": {"type": "stdin", "channels": 3}})
    with (tmp_path / "lines").open() as lines, Served(config, stdin=lines) as served:
        assert served.process.wait(60) == 1
    assert "Check channels" in served.log


def off_its_reference(bundle):
    inputs, (output,) = bundle.reference("denoiser")
    name = bundle.manifest.graphs["denoiser"].outputs[0]
    return bundle.updated({reference_member("denoiser"): pack_arrays(inputs | {name: output + 1})})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (off_its_reference, "off its reference"),
        (lambda bundle: bundle.updated(contract=Contract(rate_hz=50)), "trained for 50 Hz"),
        (lambda bundle: bundle.updated(contract=Contract(unit="T")), "trained for values in T"),
    ],
)
def test_a_model_that_does_not_fit_is_never_ready(cli, tmp_path, spoil, message):
    spoil(find_bundle("magnetic")).save(tmp_path / "m.sigedge")
    config = write_config(
        tmp_path, {"model": "m.sigedge", "source": SERIAL | {"rate_hz": 1000, "units": "nT"}}
    )
    assert message in cli("serve", config, fails=True)
    assert not (tmp_path / "out").exists()


def test_under_systemd_it_notifies_swaps_models_and_drains(instrument, tmp_path):
    bundle, path = find_bundle("magnetic"), tmp_path / "m.sigedge"
    bundle.updated(name="old").save(path)
    config = write_config(tmp_path, {"model": path, "source": instrument.source(channels=1)})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        with Served(
            config, {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "3000000"}
        ) as served:
            assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]

            def state():
                return fetch_report(served.url())["pipelines"][0]

            instrument.write(b"1\n" * 100)
            off_its_reference(bundle).save(path)
            served.process.send_signal(signal.SIGHUP)
            assert "old model goes on" in until(lambda: state()["problems"])[0]
            assert state()["model"] == "old"
            bundle.updated(name="new").save(path)
            served.process.send_signal(signal.SIGHUP)
            until(lambda: state()["model"] == "new" and not state()["problems"])
            instrument.write(b"2\n" * 100)
            served.process.terminate()
            until(lambda: systemd.recv(99) == b"STOPPING=1")
            assert served.process.wait(60) == 0
    result = sigedge.read(tmp_path / "out")
    assert (result.values[0].tolist(), result.made_by) == ([1] * 100 + [2] * 100, "old, new")


DRIVER = """
import numpy as np
from sigedge.board.daemon.sources import Frames, Source

class Acme(Source):
    class Settings(Source.Settings):
        gain: float = 1.0

    steps = iter([0, 1, RuntimeError("USB error"), 4, 5, EOFError()])
    buffer = np.empty((1, 2))

    def read(self):
        if isinstance(step := next(self.steps), Exception):
            raise step
        self.buffer[:] = step * self.settings.gain
        return Frames(self.buffer, marks=[step])
"""


def test_a_vendors_driver_plugs_in_and_is_reopened_after_its_errors(daemon, tmp_path, monkeypatch):
    (tmp_path / "acme_driver.py").write_text(DRIVER)
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info" / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info" / "entry_points.txt").write_text(
        "[sigedge.sources]\nacme = acme_driver:Acme\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    daemon({"source": {"type": "acme", "gain": 2}}).await_end()
    np.testing.assert_array_equal(sigedge.read(tmp_path / "out").values[1], [0, 2, np.nan, np.nan, 8, 10])


def test_a_paced_replay_takes_its_time_and_measures_latency(daemon, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((1, 300)))
    running = daemon(
        {"budget_ms": 1e-4, "source": {"type": "file", "path": "in.npy", "rate_hz": 1000, "paced": True}}
    )
    running.await_end()
    report = running.report()
    assert report["uptime_s"] > 0.29
    assert (
        report["pipelines"][0]["counts"]["late_results"] == report["pipelines"][0]["latency"]["results"] > 0
    )
    assert "over its budget" in running.problems()

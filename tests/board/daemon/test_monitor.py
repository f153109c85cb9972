import json
import socket
from http.client import HTTPConnection

import numpy as np
import pytest
from doubles.daemon import free_port, until, write_config
from prometheus_client.parser import text_string_to_metric_families

import sigedge
from sigedge.board.daemon.config import MonitorSettings
from sigedge.board.daemon.monitor.sensors import powers_w, temperatures_c
from sigedge.board.daemon.monitor.server import Monitor
from sigedge.board.daemon.tally import Latencies

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def running(daemon, instrument):
    source = instrument.source(channels=1, rate_hz=1000, names=[MARKUP], units="nT")
    running = daemon({"model": "magnetic", "budget_ms": 60_000, "source": source})
    instrument.write("".join(f"{value}\n" for value in np.sin(np.arange(2048) / 50)).encode())
    until(lambda: running.count("processed_frames") == 1536)
    return running


def request(running, path, method="GET", **headers):
    connection = HTTPConnection(running.monitor.url.removeprefix("http://"), timeout=30)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_metrics_health_and_status_tell_the_same_story(running, instrument, cli):
    assert running.monitor.url.startswith("http://127.0.0.1:")
    families = text_string_to_metric_families(request(running, "/metrics")[1])
    samples = {sample.name: sample.value for family in families for sample in family.samples}
    assert (samples["sigedge_received_frames_total"], samples["sigedge_delay_seconds"]) == (2048, 1.024)
    assert samples["sigedge_latency_seconds_count"] >= samples["sigedge_healthy"] == 1
    assert request(running, "/health")[0] == 200
    output = cli("status", running.monitor.url)
    assert all(text in output for text in ("2,048", "1,024.0 ms", "losses may go undetected"))

    instrument.write(b"noise\n")
    until(running.problems)
    status, body = request(running, "/health")
    assert (status, list(json.loads(body)["problems"])) == (503, ["p"])
    assert "configured format" in cli("status", running.monitor.url, fails=True)


def test_the_status_says_what_the_denoiser_removed(daemon, instrument, cli, rng):
    source = instrument.source(channels=2, rate_hz=1000, names=["Bx", "By"], units="nT")
    options = {"despike": True, "noise_rms": [1, 9], "keep_hz": [0, 5]}
    running = daemon({"model": "magnetic", "source": source, **options})
    frames = 10 * np.sin(np.arange(2048) / 90)[:, None] + 3**0.5 * rng.uniform(-1, 1, (2048, 2))
    frames[700, 0] += 100
    instrument.write("".join(f"{x:.3f},{y:.3f}\n" for x, y in frames).encode())
    until(lambda: running.count("processed_frames") == 1536 - 256)
    report = json.loads(request(running, "/status")[1])["pipelines"][0]["denoising"]
    assert report["spikes"] == [[0, 700]]
    assert report["rows"][0]["quietest_rms"] == pytest.approx(1, abs=0.1)
    assert report["rows"][0]["gains_db"][-1] < -20
    output = cli("status", running.monitor.url)
    assert all(
        text in output for text in ("Bx: the noise floor is 1 nT", "By: The stated noise", "replaced 1")
    )


def test_it_is_read_only_and_answers_only_to_local_names(running):
    assert request(running, "/status", "POST")[0] == 501
    assert request(running, "/daemon.toml")[0] == 404
    assert request(running, "/status", Host="elsewhere.invalid")[0] == 403


def test_a_port_without_a_daemon_and_one_that_is_taken(cli, tmp_path):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert "No daemon answers" in cli("status", f"127.0.0.1:{port}", fails=True)
        config = write_config(tmp_path, {"source": {"type": "stdin", "channels": 1}}, monitor={"port": port})
        assert "monitor.port" in cli("serve", config, fails=True)


def test_only_a_default_port_that_is_taken_is_done_without(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        as_default = MonitorSettings.model_construct(set(), port=taken.getsockname()[1])
        with Monitor(as_default, dict, dict) as monitor:
            assert not monitor.url
    assert "without the page" in caplog.text


def test_traces_are_aligned_and_end_where_the_results_do(running):
    panel = running.panels(columns=512)[MARKUP]
    columns = np.sin(np.arange(2048) / 50).reshape(512, 4)
    np.testing.assert_allclose(panel["raw"].reshape(512, 2).max(axis=1), columns.max(axis=1), atol=1e-3)
    np.testing.assert_allclose(panel["result"][:768], panel["raw"][:768], atol=0.01)
    assert np.isnan(panel["result"][768:]).all()
    assert panel["places"][[0, -1]] == pytest.approx([-2.047, 0], abs=1e-4)


def test_the_density_of_white_noise_is_its_deviation_over_the_root_of_the_band(daemon, instrument, rng):
    running = daemon(
        {"source": instrument.source(channels=1, rate_hz=200, units="nT", binary={"dtype": "float64"})}
    )
    instrument.write((48_000 + 3 * rng.standard_normal(4096)).tobytes())
    running.await_frames(4096)
    panel = until(lambda: running.panels(density=True, columns=4096))["channel 1"]
    assert np.sqrt(np.mean(100 ** panel["raw"])) == pytest.approx(3 / 100**0.5, rel=0.05)
    assert (10 ** panel["places"].max() <= 100.1, panel["lines"][0]["unit"]) == (True, "nT/√Hz")


AXIS = 900 + 1600 * np.linspace(0, 1, 200) ** 2


@pytest.mark.parametrize(
    "axis",
    [AXIS.tolist(), "axis.csv", {"polynomial": [900, 0, 1600 / 199**2]}],
    ids=["list", "file", "polynomial"],
)
def test_an_uneven_axis_reaches_the_page_the_files_and_subscribers(daemon, instrument, tmp_path, axis):
    band, address = np.exp(-(((AXIS - 1450) / 30) ** 2)), f"ipc://{tmp_path}/out.zmq"
    sigedge.write(tmp_path / "axis.csv", sigedge.Recording(band[None], axis=AXIS, axis_unit="nm"))
    source = instrument.source(points=200, binary={"dtype": "float64"}, axis=axis, axis_unit="nm")
    sinks = [{"type": "zmq", "address": address}, {"type": "file", "directory": "out"}]
    running = daemon({"model": "spectrum", "source": source, "sinks": sinks})
    with sigedge.subscribe(address, timeout_s=30) as messages:
        running.await_subscriber()
        for _ in range(2):  # only the first message holds the axis
            instrument.write(band.tobytes())
            message = next(messages)
    running.stop()
    panel = running.panels(columns=50)["spectrum"]
    assert (panel["places"][panel["result"].argmax()], panel["unit"]) == (pytest.approx(1450, abs=20), "nm")
    for one in (message, sigedge.read(tmp_path / "out"), sigedge.read(tmp_path / "out" / "raw")):
        assert (one.axis, one.axis_unit) == (pytest.approx(AXIS), "nm")


def test_a_listening_source_is_not_healthy_without_its_device(daemon):
    port = free_port()
    running = daemon({"source": {"type": "tcp", "port": port, "listen": True, "channels": 1}})
    assert request(running, "/health")[0] == 503
    with socket.create_connection(("127.0.0.1", port)) as device:
        device.sendall(b"1\n")
        until(lambda: request(running, "/health")[0] == 200 and running.count("received_frames"))
    until(lambda: request(running, "/health")[0] == 503)
    report = running.report()["pipelines"][0]
    assert [one["end_s"] is None for one in report["outages"]] == [False, True]
    assert "closed the connection" in report["outages"][1]["cause"]
    assert 0 < report["last_frame_age_s"] < 60


def test_a_silent_source_and_an_ended_pipeline_are_not_healthy(daemon, instrument, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((1, 9)))
    ended = {
        "name": "q",
        "source": {"type": "file", "path": "in.npy"},
        "sinks": [{"type": "file", "directory": "q"}],
    }
    running = daemon({"source": instrument.source(channels=1, silence_s=0.2)}, ended)
    until(lambda: "sends no frames" in running.problems() and "has ended" in running.problems(1))
    assert list(json.loads(request(running, "/health")[1])["problems"]) == ["p", "q"]


@pytest.mark.parametrize(
    ("query", "status"), [("pipeline=q", 404), ("pipeline=p&columns=1e9", 400), ("pipeline=p&panels=7", 200)]
)
def test_a_wrong_request_for_traces(running, query, status):
    assert request(running, f"/traces?{query}")[0] == status


def test_a_jetsons_sensors(tmp_path):
    files = {
        "thermal/thermal_zone0": {"type": "gpu-thermal", "temp": 47500},
        "thermal/thermal_zone1": {"type": "cv0-thermal", "temp": -256000},
        "thermal/thermal_zone2": {"type": "cv1-thermal"},
        "hwmon/hwmon1": {"in1_label": "VDD_IN", "in1_input": 5000, "curr1_input": 900, "in7_label": "sum"},
    }
    for folder, contents in files.items():
        (tmp_path / "sys/class" / folder).mkdir(parents=True)
        for name, value in contents.items():
            (tmp_path / "sys/class" / folder / name).write_text(f"{value}\n")
    assert (temperatures_c(tmp_path), powers_w(tmp_path)) == ({"gpu": 47.5}, {"VDD_IN": 4.5})


def test_quantiles_are_never_understated(rng):
    latencies, times_s = Latencies(), rng.lognormal(-6, 1, 3000)
    for time_s in times_s:
        latencies.add(time_s)
    exact_s = np.quantile(times_s, 0.99, method="inverted_cdf")
    assert exact_s == latencies.recent_p99_s() <= latencies.quantile_s(0.99) <= 1.05 * exact_s

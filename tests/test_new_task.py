"""A new task is one package and one row. This one gives a table, and is scored by an error in nT."""

from pathlib import Path

import numpy as np
import pytest
import zmq
from doubles import toy_task
from doubles.daemon import packet_format, packets, write_config
from doubles.stage_contract import StageContract

import sigedge
from sigedge.benchmarks.reports.problems import regressions
from sigedge.benchmarks.reports.records import read_report
from sigedge.board.daemon.monitor.panels import View
from sigedge.board.daemon.service import Daemon, serve
from sigedge.board.loading import on_cpu
from sigedge.board.tasks import RUNNERS
from sigedge.core.signal import Signal
from sigedge.export.gate import Gate

SAMPLES = np.repeat([1.0, -7, 2, 9, 0, 1, -8], toy_task.WINDOW)
RECORDING = sigedge.Recording(SAMPLES[None], 100, units=("nT",))
EXPECTED = [[0.5, 1.5, 3], [7, 9, 8]]
STAGES = [{"model": "level.sigedge", "above": 5}]


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    """Adds the row here, and in the processes that `bench` starts."""
    monkeypatch.setitem(RUNNERS, "level", toy_task.ROW)
    (tmp_path / "sitecustomize.py").write_text(
        f"from sigedge.board.tasks import RUNNERS, Runner\nRUNNERS['level'] = {toy_task.ROW!r}\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parent}")
    monkeypatch.chdir(tmp_path)
    toy_task.level_bundle().save("level.sigedge")


class TestItsStage(StageContract):
    @pytest.fixture
    def case(self, rng):
        return [{"model": "level.sigedge"}], Signal("time", 1, 100), rng.standard_normal((620, 1))


def test_it_exports_passes_its_self_test_and_benches(cli):
    table = cli("export", "level.sigedge", "--target", "cpu", "-o", "deployment")
    assert "error    0.0" in table
    assert " nT " in table
    cli("selftest", "deployment", "--seconds", 0.01)
    cli("bench", "deployment", "-o", "report", "--seconds", 0.02)
    report = read_report("report/report.json")
    (model,) = report.models
    assert (model.score_name, model.higher_is_better) == ("error (nT)", False)
    assert model.routes[0].score == pytest.approx(0.068, abs=0.015)  # of a mean of 50 magnitudes

    def changed(factor):
        route = model.routes[0].model_copy(update={"score": factor * model.routes[0].score})
        return list(regressions([model.model_copy(update={"routes": (route,)})], report))

    assert not changed(0.9)
    assert "error (nT) rose" in changed(1.1)[0]


def test_the_gate_counts_a_larger_error_as_a_loss():
    worse = on_cpu(toy_task.level_bundle(gain=1.3))
    gate = Gate(toy_task.level_bundle(), (), "held_out")
    assert 8 < gate.losses_db({"level": worse.backend("level")})["error"] < 14  # 0.24 nT for 0.068


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_its_table_comes_through_the_api_the_command_and_files(cli, suffix):
    table = sigedge.Pipeline(STAGES).run(RECORDING)
    sigedge.write("in.npz", RECORDING)
    config = write_config(Path(), {"stages": STAGES, "source": {"type": "file", "path": "in.npz"}})
    cli("run", config, "in.npz", "-o", f"levels.{suffix}")
    for found in (table, sigedge.read(f"levels.{suffix}")):
        assert (found.kind, found.names, found.units) == ("table", ("time", "level"), ("s", "nT"))
        np.testing.assert_allclose([found.column("time"), found.column("level")], EXPECTED, rtol=1e-6)


def test_a_table_of_no_rows_is_a_line_of_headings():
    sigedge.write("none.csv", sigedge.Pipeline([STAGES[0] | {"above": 99}]).run(RECORDING))
    assert Path("none.csv").read_text() == "time (s),level (nT)\n"


def test_a_restarted_daemon_adds_rows_with_their_own_times():
    sigedge.write("in.npz", RECORDING)
    config = write_config(Path(), {"stages": STAGES, "source": {"type": "file", "path": "in.npz"}})
    serve(config)
    serve(config)
    times_s, levels = sigedge.read("out").values
    np.testing.assert_allclose(levels, 2 * EXPECTED[1], rtol=1e-6)
    np.testing.assert_allclose(np.diff(times_s.reshape(2, 3)), [[1, 1.5]] * 2, atol=1e-5)


def test_its_rows_are_published(tmp_path):
    feed, address = f"ipc://{tmp_path}/in", f"ipc://{tmp_path}/out"
    source = {"type": "zmq", "address": feed, "pattern": "pull", "channels": 1, "rate_hz": 100, "units": "nT"}
    source["binary"] = packet_format("float64")
    daemon = Daemon(
        write_config(
            tmp_path, {"stages": STAGES, "source": source, "sinks": [{"type": "zmq", "address": address}]}
        )
    )
    daemon.prepare()
    daemon.start()
    with (
        zmq.Context.instance().socket(zmq.PUSH) as device,
        sigedge.subscribe(address, timeout_s=30) as messages,
    ):
        device.bind(feed)
        assert daemon.pipelines[0].sinks[0]._socket.poll(60_000)
        device.send(b"".join(packets(SAMPLES)))
        got = [next(messages)]
        while sum(message.frames for message in got) < 3:
            got.append(next(messages))
    daemon.stop()
    assert daemon.traces("p", View())["table"]["rows"] == np.vstack([one.values.T for one in got]).tolist()
    assert (got[0].kind, got[0].names, got[0].model) == ("table", ["time", "level"], "level")
    times_s, levels = np.hstack([message.values for message in got])
    np.testing.assert_allclose([times_s - got[0].time_s + 0.5, levels], EXPECTED, atol=0.01)
    assert daemon.report()["pipelines"][0]["counts"]["processed_frames"] == len(SAMPLES)

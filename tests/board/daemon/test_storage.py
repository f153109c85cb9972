"""What a file sink keeps, deletes and leaves free."""

import shutil
import time

import numpy as np
import pytest
from doubles.daemon import COUNTED, assert_ramp, ramp, until, write_config

import sigedge
from sigedge.board.inputs import read_measured, read_measured_runs
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.core.errors import OtherRunsWarning

FOLDER = {"type": "file", "directory": "out"}


def test_a_second_daemon_keeps_out_of_the_first_ones_folder(daemon, instrument):
    daemon({"source": instrument.source(channels=1)})
    with pytest.raises(sigedge.SigedgeError, match="Another daemon"):
        daemon({"source": instrument.source(channels=1)})


@pytest.mark.parametrize(("retention", "files"), [({}, 6), ({"keep_files": 3}, 3)])
def test_only_retention_deletes_and_only_its_own_files(daemon, instrument, tmp_path, retention, files):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    sinks = [FOLDER | {"rotate_mb": 1e-4} | retention]
    running = daemon({"source": instrument.source(channels=30), "sinks": sinks})
    for number in range(1, 7):
        instrument.write(f"{number} ".encode() * 30 + b"\n")
        until(lambda number=number: list((tmp_path / "out").glob(f"{number:08d}-*.sgr")))
    running.stop()
    assert sigedge.read(tmp_path / "out").values[0].tolist() == list(range(7 - files, 7))
    assert (tmp_path / "out" / "notes.txt").exists()


def test_the_lock_comes_back_with_a_deleted_folder(daemon, instrument, tmp_path):
    running = daemon({"source": instrument.source(**COUNTED)})
    shutil.rmtree(tmp_path / "out")
    instrument.write(ramp(0, 10))
    until(lambda: list(tmp_path.glob("out/*.sgr")))
    with pytest.raises(sigedge.SigedgeError, match="Another daemon"):
        daemon({"source": instrument.source(**COUNTED)})
    running.stop()
    assert_ramp(tmp_path / "out", 10)


def test_keep_gb_counts_the_results_and_the_raw_input_together(daemon, instrument, tmp_path):
    sinks = [FOLDER | {"keep_gb": 4e-5}]
    running = daemon(
        {"stages": [{"step": "magnitude"}], "source": instrument.source(**COUNTED), "sinks": sinks}
    )
    for stop in range(500, 6001, 500):
        instrument.write(ramp(stop - 500, stop))
        running.await_frames(stop)
        time.sleep(0.16)
    running.stop()
    assert 15_000 < sum(path.stat().st_size for path in tmp_path.rglob("*.sgr")) <= 40_000
    assert [sigedge.read(tmp_path / one).values[0, -1] for one in ("out", "out/raw")] == [5999, 5999]


@pytest.fixture
def disk(monkeypatch):
    """A disk of 100 GB, of which the test sets the free bytes."""
    free = {"bytes": 50e9}
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(total=100e9, free=free["bytes"]))
    return free


def test_it_warns_days_ahead_leaves_a_reserve_and_deletes_nothing(
    daemon, instrument, tmp_path, disk, monkeypatch
):
    monkeypatch.setattr("sigedge.board.daemon.sinks.folder._SETTLING_S", 0)
    running = daemon({"source": instrument.source(**COUNTED)})

    def state():
        return running.report()["pipelines"][0]

    disk["bytes"] = 1e12
    instrument.write(ramp(0, 1000))
    until(lambda: list(tmp_path.glob("out/*.sgr")) and sigedge.read(tmp_path / "out").frames == 1000)
    assert not state()["warnings"]
    disk["bytes"] = 1e9 + (1e12 - 1e9) * 5 * 86400 / state()["disk_full_in_s"]
    assert "days. Make room" in state()["warnings"][0]
    assert running.report()["healthy"]
    disk["bytes"] = 1e9 + 100
    instrument.write(ramp(1000, 2000))
    until(lambda: running.count("undelivered_frames") == 1000)
    assert "reserve" in until(running.problems)
    disk["bytes"] = 2e9
    instrument.write(ramp(2000, 3000))
    running.stop_after(3000)
    assert_ramp(tmp_path / "out", 3000, range(1000, 2000))


def record(daemon, instrument, line, keys=(), **source):
    running = daemon(
        {"source": instrument.source(**({"channels": 2, "names": ["Bx", "Bz"]} | source)), **dict(keys)}
    )
    instrument.write(line * 5)
    running.stop_after(5)
    instrument.hang_up()


def known(recording, name):
    return recording.column(name)[~np.isnan(recording.column(name))].tolist()


def test_a_changed_order_of_channels_is_matched_by_name(daemon, instrument, tmp_path):
    record(daemon, instrument, b"1 2\n")
    record(daemon, instrument, b"2 1\n", names=["Bz", "Bx"])
    assert known(sigedge.read(tmp_path / "out"), "Bx") == [1] * 10


def test_training_gets_all_input_from_before_and_after_a_model_or_a_new_rate(
    daemon, instrument, tmp_path, cli
):
    record(daemon, instrument, b"1 2\n", rate_hz=10)
    record(daemon, instrument, b"3 4\n", {"model": "magnetic"}, rate_hz=10)
    assert known(read_measured(tmp_path / "out"), "Bx") == [1] * 5 + [3] * 5
    assert known(sigedge.read(tmp_path / "out" / "raw"), "Bx") == [1] * 5 + [3] * 5
    record(daemon, instrument, b"5 6\n", {"model": "magnetic"}, rate_hz=20)
    assert [(one.rate_hz, known(one, "Bz")[-1]) for one in read_measured_runs(tmp_path / "out")] == [
        (10, 4),
        (20, 6),
    ]
    with pytest.warns(OtherRunsWarning):
        assert sigedge.read(tmp_path / "out").rate_hz == 20
    assert "Run 3: a time series of 2 channels at 20 Hz" in cli("denoise", "out", "-o", "newest.csv")
    cli("denoise", "out", "--run", 1, "-o", "x.csv")
    assert known(sigedge.read(tmp_path / "x.csv"), "Bx") == [1] * 5


def test_a_reload_with_a_calibration_begins_a_run(daemon, instrument, tmp_path):
    keys = {"model": "magnetic", "source": instrument.source(channels=1, units="V")}
    Calibration(coil=CoilCalibration(gains=(2.0,))).save(tmp_path / "coil.json")
    running = daemon(keys)
    instrument.write(b"4\n" * 5)
    until(lambda: running.count("received_frames") == 5 and not running.pipelines[0].queue.size_bytes)
    write_config(tmp_path, keys | {"calibration": "coil.json"})
    running.reload()
    until(lambda: running.count("reloads"))
    instrument.write(b"4\n" * 5)
    running.stop_after(10)
    before, after = (sigedge.read(tmp_path / "out", run=run).values[0] for run in (1, 2))
    assert (before.tolist(), len(after), after[0] != 4) == ([4] * 5, 5, True)
    assert read_measured(tmp_path / "out").values.tolist() == [[4] * 10]


def test_unused_fields_gap_values_and_a_nul_after_each_line(daemon, instrument, tmp_path):
    source = instrument.source(channels=1, text={"fields": 3, "columns": [2]}, gap_values=[99999.9])
    running = daemon({"model": "magnetic", "source": source})
    instrument.write(b"\r\n\0".join([b"21.5,1,ok", b"21.6,99999.9,unlocked", b"21.7,3,ok", b""]))
    running.stop_after(3)
    np.testing.assert_array_equal(sigedge.read(tmp_path / "out").values[0], [1, np.nan, 3])
    carried = [one.values.tolist() for one in sigedge.read(tmp_path / "out" / "raw").extras]
    assert carried == [[21.5, 21.6, 21.7], ["ok", "unlocked", "ok"]]
    assert (running.count("gap_value_frames"), running.count("damaged_inputs")) == (1, 0)

"""The watched folder."""

import errno
import os
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from doubles.daemon import until

import sigedge
from sigedge.board.daemon.sinks.rotation import RotatingWriter
from sigedge.core.errors import OtherRunsWarning

WATCH = {"type": "folder", "path": "drop", "settle_s": 0}
NOON = datetime(2026, 1, 1, 12, tzinfo=timezone.utc)
NOON_S = NOON.timestamp()


@pytest.fixture
def drop(tmp_path):
    """Puts a recording into the watched folder."""
    (tmp_path / "drop").mkdir()
    return lambda name, values, **keys: sigedge.write(
        tmp_path / "drop" / name, sigedge.Recording(np.array([values]), **keys)
    )


def test_each_file_is_taken_once_across_restarts_and_a_bad_one_is_reported(daemon, drop, tmp_path):
    axis = np.arange(400.0, 420)
    drop("a.csv", np.full(20, 1), axis=axis, axis_unit="nm")
    running = daemon({"source": WATCH})
    running.await_frames(1)
    (tmp_path / "drop" / "b.csv").write_text("no numbers here\n")
    until(lambda: "b.csv" in running.problems())
    drop("a.csv", np.full(20, 3), axis=axis, axis_unit="nm")
    running.stop_after(2)
    drop("c.csv", np.full(20, 4), axis=axis, axis_unit="nm")
    daemon({"source": WATCH}).stop_after(1)
    recording = sigedge.read(tmp_path / "out")
    assert recording.values[:, 0].tolist() == [1, 3, 4]
    assert np.array_equal(recording.axis, axis)
    assert len(list((tmp_path / "drop").iterdir())) == 3


@pytest.mark.parametrize("model", [{}, {"model": "spectrum"}], ids=["recorded", "denoised"])
def test_an_odd_oldest_file_keeps_no_other_out(daemon, drop, tmp_path, model):
    drop("odd.csv", np.ones(50), axis=np.arange(50.0) + 100)
    for number in range(3):
        drop(f"good{number}.csv", np.full(40, number), axis=np.arange(40.0) + 400)
        os.utime(tmp_path / "drop" / f"good{number}.csv", (NOON_S + number, NOON_S + number))
    os.utime(tmp_path / "drop" / "odd.csv", (NOON_S - 60, NOON_S - 60))
    daemon({"source": WATCH} | model).stop_after(4)
    with pytest.warns(OtherRunsWarning, match="Run 1: spectra of 50 points"):
        good = sigedge.read(tmp_path / "out")
    assert (good.values[:, 0].tolist(), good.times_s.tolist()) == (
        [0, 1, 2],
        [NOON_S, NOON_S + 1, NOON_S + 2],
    )
    assert sigedge.read(tmp_path / "out", run=1).values.shape == (1, 50)


def write_log(path, minute, header="time,Bx,Bz"):
    """A minute at 1 Hz. Bx holds the seconds since noon, and Bz those negated."""
    lines = [header]
    for second in range(60 * minute, 60 * minute + 60):
        cells = {
            "time": (NOON + timedelta(seconds=second)).isoformat(),
            "Bx": second,
            "Bz": -second,
            "T": 20.5,
        }
        lines.append(",".join(str(cells[name]) for name in header.split(",")))
    path.write_text("\n".join([*lines, ""]))


@pytest.mark.parametrize(
    "stages", [[], [{"step": "select", "channels": ["Bx", "Bz"]}]], ids=["recorded", "processed"]
)
@pytest.mark.parametrize("starts", [[[0, 1], [120]], [[120, 0, 1]], [[1], [360, 0]]], ids=str)
def test_logs_keep_their_times_and_channels_in_any_order(daemon, drop, tmp_path, starts, stages):
    for minutes in starts:
        running = daemon({"source": WATCH, "stages": stages})
        for count, minute in enumerate(minutes, 1):
            write_log(
                tmp_path / "drop" / f"{minute}.csv", minute, "time,Bz,Bx" if minute % 2 else "time,Bx,Bz"
            )
            running.await_frames(60 * count)
        running.stop()
    recording = sigedge.read(tmp_path / "out")
    bx = recording.column("Bx")
    known = ~np.isnan(bx)
    assert known.sum() == 180
    np.testing.assert_allclose(recording.times_s - NOON_S, np.arange(len(bx)), atol=1e-5)
    np.testing.assert_array_equal(bx[known], np.flatnonzero(known))
    np.testing.assert_array_equal(recording.column("Bz"), -bx)


def test_columns_that_are_not_named_stay_in_the_raw_input(daemon, drop, tmp_path):
    write_log(tmp_path / "drop" / "a.csv", 0, "time,Bx,T,Bz")
    daemon({"model": "magnetic", "source": WATCH | {"columns": ["Bx"]}}).stop_after(60)
    raw = sigedge.read(tmp_path / "out" / "raw")
    assert {one.name: one.values[-1] for one in raw.extras} == {"T": 20.5, "Bz": -59}


def test_a_growing_log_is_not_repeated_and_start_times_show_gaps(daemon, drop, tmp_path):
    start = datetime(2026, 1, 1, tzinfo=timezone.utc)
    running = daemon({"source": WATCH})
    drop("log.npz", [1, 2], rate_hz=1, start=start)
    running.await_frames(2)
    drop("log.npz", [1, 2, 3], rate_hz=1, start=start)
    running.await_frames(3)
    drop("next.npz", [6, 7], rate_hz=1, start=start + timedelta(seconds=5))
    running.stop_after(5)
    recording = sigedge.read(tmp_path / "out")
    np.testing.assert_array_equal(recording.values[0], [1, 2, 3, np.nan, np.nan, 6, 7])
    assert (recording.start, recording.source.notes) == (start, ())


def test_a_file_that_has_not_settled_is_left_alone(daemon, drop):
    drop("a.npy", [1.0, 2.0])
    running = daemon({"source": WATCH | {"settle_s": 3600}})
    until(lambda: running.pipelines[0].source._settling)
    running.stop()
    assert running.count("received_frames") == 0


def test_a_line_that_is_half_written_waits_for_its_end_or_for_the_next_file(daemon, drop, tmp_path):
    log = tmp_path / "drop" / "log.csv"
    log.write_text("x,y\n7,10.5\n2,20.5\n9,3")
    running = daemon({"source": WATCH | {"rate_hz": 1, "kind": "time"}})
    running.await_frames(2)
    with log.open("a") as file:
        file.write("0.5\n4,40.5")
    running.await_frames(3)
    (tmp_path / "drop" / "next.csv").write_text("x,y\n8,50.5\n6,60.5\n")
    running.stop_after(6)
    assert sigedge.read(tmp_path / "out").values[1].tolist() == [10.5, 20.5, 30.5, 40.5, 50.5, 60.5]


def test_files_that_a_wrong_key_kept_out_are_taken_once_it_is_corrected(daemon, drop, tmp_path):
    drop("a.csv", [1.0, 2.0], rate_hz=1, names=("x",))
    running = daemon({"source": WATCH | {"columns": ["y"]}})
    until(lambda: "left out" in running.problems())
    running.stop()
    daemon({"source": WATCH | {"columns": ["x"]}}).stop_after(2)
    assert sigedge.read(tmp_path / "out").values.tolist() == [[1, 2]]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_full_disk_loses_no_file(daemon, drop, tmp_path, monkeypatch, restarts):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    drop("a.npy", [1.0, 2.0])
    with monkeypatch.context() as patch:
        patch.setattr(RotatingWriter, "_begin_file", no_room)
        running = daemon({"source": WATCH})
        until(lambda: "the source waits: No space" in running.problems())
        drop("b.npy", [3.0])
        running.await_frames(3)
        if restarts:
            running.stop()
    running = daemon({"source": WATCH}) if restarts else running
    until(lambda: list((tmp_path / "out").glob("*.sgr")))
    running.stop_after(3)
    assert sigedge.read(tmp_path / "out").values.tolist() == [[1, 2, 3]]

"""The watched folder."""

import errno
import os
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from doubles.daemon import until

import sigedge
from sigedge.board.daemon.sinks.rotation import RotatingWriter

WATCH = {"type": "folder", "path": "drop", "settle_s": 0}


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
    drop("b.csv", np.full(20, 2), axis=axis + 50, axis_unit="nm")
    until(lambda: "b.csv differs" in running.problems())
    drop("a.csv", np.full(20, 3), axis=axis, axis_unit="nm")
    running.stop_after(2)
    drop("c.csv", np.full(20, 4), axis=axis, axis_unit="nm")
    daemon({"source": WATCH}).stop_after(1)
    recording = sigedge.read(tmp_path / "out")
    assert recording.values[:, 0].tolist() == [1, 3, 4]
    assert np.array_equal(recording.axis, axis)
    assert len(list((tmp_path / "drop").iterdir())) == 3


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

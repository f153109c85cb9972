"""Whatever goes wrong, what is lost is counted and marked, and the rest goes on."""

import errno
import os
import resource
import socket
import subprocess
import time

import numpy as np
import pytest
from doubles.daemon import COUNTED, Served, assert_ramp, free_port, ramp, until, write_config

import sigedge
from sigedge.board.daemon.client import subscribe
from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.board.devices import dating


def test_garbage_lost_bytes_and_unplugging(daemon, terminal, tmp_path, rng):
    running = daemon({"source": {"type": "serial", "port": terminal.link, **COUNTED}})
    terminal.write(rng.bytes(99) + ramp(0, 50) + rng.bytes(999) + ramp(50, 60)[:-3] + ramp(60, 100))
    running.await_frames(99)
    terminal.unplug()
    until(lambda: "source is away" in running.problems())
    terminal.plug()
    until(lambda: "source is away" not in running.problems())
    terminal.write(ramp(300, 400))
    running.stop_after(199)
    assert_ramp(tmp_path / "out", 400, [59, *range(100, 300)])
    assert [running.count(name) for name in ("lost_frames", "damaged_inputs", "disconnections")] == [
        201,
        3,
        1,
    ]


def test_a_broken_connection_without_a_counter_leaves_a_gap_and_no_half_line(daemon, instrument, tmp_path):
    running = daemon({"source": instrument.source(channels=1)})
    instrument.write(b"1\n2\n34")
    instrument.hang_up()
    instrument.write(b"5\n")
    running.stop_after(3)
    recording = sigedge.read(tmp_path / "out")
    np.testing.assert_array_equal(recording.values[0], [1, 2, np.nan, 5])
    assert "estimate" in " ".join(recording.source.notes)


def test_a_device_may_call_the_daemon_again_and_again(daemon, tmp_path):
    port = free_port()
    running = daemon({"source": {"type": "tcp", "port": port, "listen": True, **COUNTED}})

    for start in (0, 10):
        with socket.create_connection(("127.0.0.1", port)) as device:
            device.sendall(ramp(start, start + 10))
    running.stop_after(20)
    assert_ramp(tmp_path / "out", 20)


def test_kill_9_loses_at_most_a_second_and_a_restart_overwrites_nothing(instrument, tmp_path, rng):
    sinks = [{"type": "file", "directory": "out", "rotate_s": 0.3}]
    config = write_config(tmp_path, {"source": instrument.source(**COUNTED), "sinks": sinks})
    sent, stored = 0, {}
    for lasts_s in rng.uniform(0.05, 0.5, 3):
        with Served(config) as served:
            served.url()
            first, owed, started_s = sent, None, time.monotonic()
            while (elapsed_s := time.monotonic() - started_s) < lasts_s + 1:
                instrument.write(ramp(sent, sent + 20))
                sent, owed = sent + 20, sent + 20 if elapsed_s < lasts_s or not owed else owed
                time.sleep(0.02)
        instrument.hang_up()
        files = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.sgr")}
        assert stored.items() < files.items()
        assert all(sigedge.read(path).values.size for path in files)
        values, stored = sigedge.read(tmp_path / "out").values[0], files
        start = np.flatnonzero(values == first)[0]
        assert np.array_equal(values[start:][: owed - first], np.arange(first, owed))
        assert start == 0 or np.isnan(values[start - 1])


def test_a_full_disk_is_reported_and_survived(instrument, tmp_path):
    config = write_config(tmp_path, {"source": instrument.source(**COUNTED)})
    with Served(config) as served:
        url, limits = served.url(), resource.getrlimit(resource.RLIMIT_FSIZE)
        instrument.write(ramp(0, 1000))
        (first_file,) = until(lambda: list((tmp_path / "out").glob("*.sgr")))
        until(lambda: sigedge.read(first_file).values.size == 1000)
        # A limit on the size of files makes writes fail half-way, as a full disk does.
        resource.prlimit(
            served.process.pid, resource.RLIMIT_FSIZE, (first_file.stat().st_size + 100, limits[1])
        )
        instrument.write(ramp(1000, 4000))
        until(lambda: fetch_report(url)["pipelines"][0]["counts"]["undelivered_frames"] == 3000)
        assert os.strerror(errno.EFBIG) in until(lambda: fetch_report(url)["pipelines"][0]["problems"])[0]
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, limits)
        instrument.write(ramp(4000, 5000))
        until(lambda: fetch_report(url)["healthy"])
        served.process.terminate()
        assert served.process.wait(60) == 1
    assert_ramp(tmp_path / "out", 5000, range(1000, 4000))
    assert "damaged" not in " ".join(sigedge.read(tmp_path / "out").source.notes)


def test_a_replay_that_could_not_be_stored_fails(tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((1, 100_000)))
    config = write_config(tmp_path, {"source": {"type": "file", "path": "in.npy"}})
    small_files = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))  # noqa: E731
    with Served(
        config, {"PYTHONDONTWRITEBYTECODE": "1"}, preexec_fn=small_files, stdin=subprocess.DEVNULL
    ) as served:
        assert served.process.wait(60) == 1
    assert "100,000 undelivered frames" in served.log
    assert "Traceback" not in served.log


@pytest.mark.parametrize("jump_s", [-86400, 3e8])
def test_a_clock_jump_moves_no_sample(daemon, instrument, tmp_path, monkeypatch, jump_s):
    sinks = [{"type": "file", "directory": "out", "rotate_mb": 1e-5}]
    running = daemon({"source": instrument.source(**COUNTED), "sinks": sinks})
    instrument.write(ramp(0, 100))
    until(lambda: list((tmp_path / "out").glob("*.sgr")))
    offset_s = dating.clock_offset_s()
    monkeypatch.setattr(dating, "clock_offset_s", lambda: offset_s + jump_s)
    instrument.write(ramp(100, 200))
    running.stop_after(200)
    assert_ramp(tmp_path / "out", 200)
    assert "clock was set" in sigedge.read(tmp_path / "out").source.notes[0]
    assert (running.count("clock_jumps"), running.count("lost_frames")) == (1, 0)
    assert running.pipelines[0].tally.latencies.max_s < 60


def test_a_client_that_never_reads_stalls_nothing(daemon, instrument, tmp_path):
    address, frames = f"ipc://{tmp_path}/out.zmq", np.zeros((1, 4096), "<i4")
    sinks = [{"type": "zmq", "address": address, "queue_messages": 5}]
    running = daemon({"source": instrument.source(channels=4096, binary={"dtype": "int32"}), "sinks": sinks})
    with subscribe(address, timeout_s=30) as messages:
        running.await_subscriber()
        for sent in range(1, 1401):
            instrument.write(frames.tobytes())
            while running.count("processed_frames") < sent:
                time.sleep(0.0002)
        assert running.count("dropped_frames") == 0
        got = [next(messages)]
        while got[-1].sequence < 1400:
            instrument.write(frames.tobytes())  # only a later message can show that the last were missed
            got.append(next(messages))
    assert len(got) + sum(message.missed for message in got) == got[-1].sequence + 1 > len(got)


def test_an_infinite_reading_is_a_gap_in_the_result_and_stays_in_the_raw_input(daemon, instrument, tmp_path):
    running = daemon({"model": "magnetic", "source": instrument.source(channels=1)})
    instrument.write(b"1\ninf\n1e300\n4\n")
    running.stop_after(4)
    np.testing.assert_array_equal(sigedge.read(tmp_path / "out").values[0], [1, np.nan, np.nan, 4])
    assert sigedge.read(tmp_path / "out" / "raw").values[0].tolist() == [1, np.inf, 1e300, 4]


def test_a_packet_of_scans_does_not_wait_for_ever(daemon, instrument, tmp_path):
    running = daemon(
        {"model": "ultrasound", "source": instrument.source(points=64, binary={"dtype": "int16"})}
    )
    instrument.write(bytes(3 * 128))
    until(lambda: running.count("processed_frames") == 3)
    instrument.write(np.ones(2 * 64, "<i2").tobytes())
    running.stop_after(5)
    assert sigedge.read(tmp_path / "out").values[:, 0].tolist() == [0, 0, 0, 1, 1]

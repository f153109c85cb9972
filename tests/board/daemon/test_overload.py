"""A model that is behind, stuck or broken."""

import os
import signal
import sys
import threading
import time
from queue import SimpleQueue

import numpy as np
import pytest
from doubles.daemon import COUNTED, RAMP, Served, assert_ramp, ramp, until, write_config

import sigedge
from sigedge.board.daemon import service
from sigedge.board.daemon.client import subscribe
from sigedge.board.daemon.monitor.status import fetch_report
from sigedge.board.pipeline.chain import Chain


@pytest.fixture
def stuck_model(monkeypatch):
    """Clear the event to make every model hang."""
    goes_on, push = threading.Event(), Chain.push
    goes_on.set()
    monkeypatch.setattr(Chain, "push", lambda *arguments: goes_on.wait() and push(*arguments))
    yield goes_on
    goes_on.set()


@pytest.mark.parametrize(
    "keys", [{"overload": "pass"}, {"overload": "drop"}, {"overload": "drop", "queue_mb": 0.001}], ids=str
)
def test_overload_accounts_for_every_frame_and_keeps_the_raw_input(
    daemon, instrument, tmp_path, stuck_model, keys
):
    running = daemon({"model": "magnetic", "max_lag_ms": 300, "source": instrument.source(**COUNTED), **keys})
    stuck_model.clear()
    for start in range(0, 4000, 500):
        instrument.write(ramp(start, start + 500))
        running.await_frames(start + 500)
    time.sleep(0.35)
    assert running.pipelines[0].queue.size_bytes <= max(1e6 * keys.get("queue_mb", 16), 2400)
    stuck_model.set()
    until(lambda: not running.pipelines[0].queue.size_bytes)
    instrument.write(ramp(4000, 4100))
    running.stop_after(4100)
    processed, passed, dropped = (
        running.count(f"{name}_frames") for name in ("processed", "passed_raw", "dropped")
    )
    assert processed + passed + dropped == 4100
    assert (passed if keys.get("overload") == "pass" else dropped) >= 2000
    assert_ramp(tmp_path / "out" / "raw", 4100)
    if passed or processed >= 100:  # a stalled machine may have dropped the end too
        result = sigedge.read(tmp_path / "out")
        assert np.isfinite(result.values).sum() == processed + passed
        assert sum(column.values.sum() for column in result.extras) == passed


def test_overload_from_the_first_frame_leaves_a_separators_files_readable(daemon, instrument, tmp_path):
    running = daemon(
        {"model": "signals", "overload": "pass", "max_lag_ms": 1e-9, "source": instrument.source(**COUNTED)}
    )
    instrument.write(ramp(0, 10))
    running.stop_after(10)
    np.testing.assert_array_equal(sigedge.read(tmp_path / "out").values, np.full((2, 10), np.nan))


def test_a_stuck_model_starves_the_watchdog(daemon, instrument, stuck_model, monkeypatch):
    running, notices = daemon({"source": instrument.source(**COUNTED)}), []
    monkeypatch.setenv("WATCHDOG_USEC", "1000")
    monkeypatch.setattr(service, "STALLED_S", 0.2)
    monkeypatch.setattr(service, "notify", notices.append)
    stuck_model.clear()
    instrument.write(ramp(0, 10))
    until(lambda: running.count("received_frames") and not running.pipelines[0].queue.size_bytes)
    until(lambda: running.pipelines[0].stalled_s > 0.2)
    signals = SimpleQueue()
    supervisor = threading.Thread(target=service._supervise, args=(running, signals))
    supervisor.start()
    time.sleep(0.3)
    starved = not notices
    stuck_model.set()
    until(lambda: notices)
    signals.put(signal.SIGTERM)
    supervisor.join()
    assert starved


def test_a_file_waits_for_a_slow_model(daemon, tmp_path, monkeypatch):
    np.save(tmp_path / "in.npy", np.ones((1, 1 << 19)))
    push = Chain.push
    monkeypatch.setattr(Chain, "push", lambda *arguments: time.sleep(0.02) or push(*arguments))
    running = daemon({"max_lag_ms": 1, "source": {"type": "file", "path": "in.npy"}})
    running.await_end()
    assert sigedge.read(tmp_path / "out").values.sum() == running.count("processed_frames") == 1 << 19


def test_one_pipeline_fails_and_recovers_while_the_other_goes_on(
    daemon, terminal, instrument, tmp_path, monkeypatch
):
    other = {"name": "other", "model": "magnetic", "sinks": [{"type": "file", "directory": "other"}]}
    running = daemon(
        {"model": "magnetic", "overload": "pass", "source": instrument.source(**COUNTED)},
        other | {"source": {"type": "serial", "port": terminal.link, **COUNTED}},
    )
    monkeypatch.setattr("sigedge.board.daemon.processing._RETRY_S", 0)
    with monkeypatch.context() as patch:
        patch.setattr(running.pipelines[0].processor.pipeline.models[0], "backend", lambda graph: 1 / 0)
        instrument.write(ramp(0, 100))
        terminal.write(ramp(0, 2000))
        until(lambda: running.count("passed_raw_frames") == 100 and running.count("processed_frames", 1))
    assert "ZeroDivisionError" in running.problems()
    assert not running.problems(1)
    instrument.write(ramp(100, 2000))
    running.await_frames(2000, 1)
    running.stop_after(2000)
    assert (running.count("processed_frames"), running.count("processed_frames", 1)) == (1900, 2000)
    assert np.flatnonzero(sigedge.read(tmp_path / "out").extras[0].values).tolist() == list(range(100))


def denoised(frames):
    return sigedge.load("magnetic").denoise(RAMP[:frames, 0].astype(float))


def test_by_default_frames_wait_on_disk_and_the_stream_holds_only_results(
    daemon, instrument, tmp_path, stuck_model
):
    address = f"ipc://{tmp_path}/out.zmq"
    keys = {"model": "magnetic", "max_lag_ms": 50, "queue_mb": 0.01, "state_directory": "state"}
    running = daemon(
        keys | {"source": instrument.source(**COUNTED), "sinks": [{"type": "zmq", "address": address}]}
    )
    with subscribe(address, timeout_s=30) as messages:
        running.await_subscriber()
        stuck_model.clear()
        for start in range(0, 20_000, 500):
            instrument.write(ramp(start, start + 500))
            running.await_frames(start + 500)
            assert running.pipelines[0].queue.size_bytes <= 10_000
        assert running.report()["pipelines"][0]["backlog_frames"] > 15_000
        assert "wait for it on disk" in running.problems()
        stuck_model.set()
        running.stop()
        got = [next(messages)]
        while got[-1].first + got[-1].frames < 20_000:
            got.append(next(messages))
    assert not any(one.flags for one in got)
    np.testing.assert_allclose(np.hstack([one.values[0] for one in got]), denoised(20_000), atol=1e-6)
    assert not list((tmp_path / "state").rglob("*.sgr"))


def test_what_waited_on_disk_at_a_kill_is_processed_by_the_next_start(instrument, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import time\nfrom sigedge.board.daemon.processing import Processor\n"
        "Processor.process = lambda *_: time.sleep(999)\n"
    )
    keys = {"stages": [{"step": "magnitude"}], "max_lag_ms": 1, "source": instrument.source(**COUNTED)}
    config = write_config(tmp_path, keys)
    with Served(config, {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}) as served:
        url = served.url()
        instrument.write(ramp(0, 1))  # which the model is stuck on
        until(
            lambda: (
                (one := fetch_report(url)["pipelines"][0])["counts"]["received_frames"] > one["queue_bytes"]
            )
        )
        instrument.write(ramp(1, 3000))
        until(lambda: list(tmp_path.glob(".sigedge-*/backlog/*3000.sgr")))
    instrument.hang_up()
    with Served(config) as served:
        served.url()
        served.process.terminate()
        assert served.process.wait(60) == 0
    assert sigedge.read(tmp_path / "out").values[0, -2999:].tolist() == list(range(1, 3000))


@pytest.mark.parametrize("restarts", [False, True])
def test_frames_wait_for_a_broken_model(daemon, instrument, tmp_path, monkeypatch, restarts):
    monkeypatch.setattr("sigedge.board.daemon.processing._RETRY_S", 0.05)
    keys = {"model": "magnetic", "source": instrument.source(**COUNTED)}
    running = daemon(keys)
    with monkeypatch.context() as patch:
        patch.setattr(running.pipelines[0].processor.pipeline.models[0], "backend", lambda graph: 1 / 0)
        instrument.write(ramp(0, 3000))
        until(lambda: running.count("model_errors") > 1 and running.count("received_frames") == 3000)
        if restarts:
            running.stop()
            assert running.count("postponed_frames") == 3000
    running = daemon(keys) if restarts else running
    until(lambda: running.count("processed_frames"))
    running.stop()
    np.testing.assert_allclose(sigedge.read(tmp_path / "out").values[0], denoised(3000), atol=1e-6)
    assert_ramp(tmp_path / "out" / "raw", 3000)


def test_frames_that_a_sound_model_fails_on_are_kept_aside_and_counted(
    daemon, instrument, tmp_path, monkeypatch
):
    push = Chain.push
    monkeypatch.setattr(
        Chain, "push", lambda chain, block: 1 / int(block.array.max() != 199) and push(chain, block)
    )
    running = daemon(
        {
            "stages": [{"step": "magnitude"}],
            "state_directory": "state",
            "source": instrument.source(**COUNTED),
        }
    )
    for stop in (100, 200, 300):
        instrument.write(ramp(stop - 100, stop))
        until(lambda stop=stop: running.count("processed_frames") + running.count("dropped_frames") == stop)
    running.stop()
    aside = sigedge.read(tmp_path / "state" / "skipped").values[0]
    assert (aside[-1], len(aside)) == (199, running.count("dropped_frames"))
    assert_ramp(tmp_path / "out", 300, aside)

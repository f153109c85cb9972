"""The times of a daemon's recording, and reading it by range and in pieces."""

from dataclasses import replace

import numpy as np
import pytest
from doubles.daemon import write_config

import sigedge
from sigedge.board.journal.layout import write_blocks
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.signal import Signal

START_S = 1_767_225_600  # 2026-01-01
SERIES = Signal("time", 2, 100.0, ("x", "y"), numbering="a")


def record(folder, blocks, each=40):
    folder.mkdir()
    for first in range(0, len(blocks), each):
        write_blocks(folder / f"{first + 1:08d}-x.sgr", blocks[first : first + each])
    return folder


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
def test_a_drifting_device_is_dated_by_its_arrivals_less_their_delays(tmp_path, rng, drift):
    true_s = START_S + np.arange(200_000) / 100 * (1 + drift)
    delays_s = rng.exponential(0.002, 4000) + rng.uniform(0, 0.4, 4000) * (rng.random(4000) < 0.05)
    arrivals_s = np.maximum.accumulate(true_s[49::50] + delays_s)
    blocks = [
        Block(SERIES, 50 * at, 50, time_s - 0.49, np.zeros((50, 2))) for at, time_s in enumerate(arrivals_s)
    ]
    errors_s = sigedge.read(record(tmp_path / "out", blocks, 500)).times_s - true_s
    assert np.abs(errors_s[:-500]).max() < 0.015  # where the rate alone would be off by 2 s


def test_frames_from_before_the_clock_was_set_are_dated_by_the_new_clock(tmp_path):
    times_s = [0, 1, 2, START_S + 3, START_S + 4]
    blocks = [Block(SERIES, 100 * at, 100, time_s, np.zeros((100, 2))) for at, time_s in enumerate(times_s)]
    blocks[3] = replace(blocks[3], flags=Flag.CLOCK_JUMP)
    folder = record(tmp_path / "out", blocks, 3)
    np.testing.assert_allclose(sigedge.read(folder).times_s - START_S, np.arange(500) / 100, atol=1e-5)
    assert sigedge.read(folder, since="2026-01-01", until="2026-01-01T00:00:01").frames == 100


def test_spectra_have_the_times_of_their_arrival(tmp_path):
    times_s = START_S + np.array([0, 0.3, 9, 7200])
    signal = Signal("spectrum", 8, numbering="a")
    blocks = [Block(signal, at, 1, time_s, np.ones((1, 8))) for at, time_s in enumerate(times_s)]
    np.testing.assert_allclose(
        sigedge.read(record(tmp_path / "out", blocks)).times_s, times_s, rtol=0, atol=1e-6
    )


@pytest.fixture
def long_folder(tmp_path, rng):
    """Two minutes, a pause of one, and two more."""
    firsts = [*range(0, 12_000, 100), *range(18_000, 30_000, 100)]
    values = np.sin(np.arange(30_000) / 300)[:, None] + 0.1 * rng.standard_normal((30_000, 2))
    return record(
        tmp_path / "out", [Block(SERIES, at, 100, START_S + at / 100, values[at : at + 100]) for at in firsts]
    )


def test_a_range_and_pieces_are_parts_of_the_whole(long_folder):
    whole = sigedge.read(long_folder)
    some = sigedge.read(long_folder, since="2026-01-01T01:01:30.5+01:00", until="2026-01-01T00:04Z")
    np.testing.assert_array_equal(some.values, whole.values[:, 9050:24_000])
    assert some.start_s == START_S + 90.5
    pieces = list(sigedge.read_pieces(long_folder, 7001))
    np.testing.assert_array_equal(np.hstack([one.values for one in pieces]), whole.values)
    np.testing.assert_allclose(np.hstack([one.times_s for one in pieces]), whole.times_s, rtol=0, atol=1e-5)


@pytest.mark.parametrize("suffix", ["csv", "npz", "h5", "sgr"])
@pytest.mark.parametrize("stages", [[{"model": "magnetic"}], [{"step": "decimate", "factor": 10}]], ids=str)
def test_run_goes_through_a_folder_in_pieces(long_folder, cli, tmp_path, monkeypatch, suffix, stages):
    expected = sigedge.Pipeline(stages).run(sigedge.read(long_folder))
    monkeypatch.setattr("sigedge.board.inputs.PIECE_VALUES", 9001)
    monkeypatch.setattr("sigedge.board.journal.to_recording.MAX_VALUES", 10_000)
    with pytest.raises(sigedge.SigedgeError, match="--since"):
        sigedge.read(long_folder)
    cli("run", write_config(tmp_path, {"stages": stages}), long_folder, "-o", f"result.{suffix}")
    monkeypatch.undo()
    found = sigedge.read(tmp_path / f"result.{suffix}")
    # For .sgr the stages start anew after the pause, as they do in the daemon.
    np.testing.assert_allclose(found.values, expected.values, atol=0.01 if suffix == "sgr" else 1e-6)
    np.testing.assert_allclose(found.times_s, expected.times_s, rtol=0, atol=1e-5)

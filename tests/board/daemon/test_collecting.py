"""Bytes that trickle in are parsed together, which must neither delay a result nor misdate a frame."""

import time

import numpy as np
import pytest
from doubles.daemon import packet_format, packets

import sigedge
from sigedge.board.daemon.acquisition import Acquisition
from sigedge.board.daemon.processing import Processor
from sigedge.board.daemon.tally import Tally
from sigedge.board.devices.base import Frames, Source
from sigedge.board.devices.streams import TcpSource
from sigedge.board.pipeline.blocks import Block
from sigedge.core.signal import Signal


@pytest.mark.parametrize(
    ("name", "options", "signal", "frames"),
    [
        ("magnetic", {}, Signal("time", 1), 2100),
        ("magnetic", {"delay_samples": 33}, Signal("time", 1), 100),
        ("signals", {"refine_steps": 0}, Signal("time", 1), 1100),
        ("digits", {"refine_steps": 0}, Signal("time", 1), 2400),
        ("ultrasound", {"packet_scans": 4}, Signal("scans", 64), 20),
    ],
)
def test_results_come_exactly_when_they_are_due(rng, name, options, signal, frames):
    results, due_frames = [], []
    with sigedge.load(name, threads=1) as model:
        processor = Processor(
            sigedge.Pipeline([{"model": model, **options}]), Tally("p"), results.append, 0.5, None
        )
        for frame, values in enumerate(rng.random((frames, 1, signal.width))):
            due_frame, count = processor.due_frame, len(results)
            processor.process(Block(signal, frame, 1, 0.0, values), passes=True)
            if len(results) > count > 0:
                due_frames.append((due_frame, frame + 1))
    assert len(due_frames) >= 2
    assert all(due == came for due, came in due_frames)


@pytest.mark.parametrize("keys", [{}, {"binary": packet_format("int32")}], ids=["text", "binary"])
def test_a_read_ends_with_the_frame_that_is_missing_and_a_hang_up_loses_none(instrument, monkeypatch, keys):
    monkeypatch.setattr("sigedge.board.devices.parsed._HOLD_S", 600)
    ramp = np.arange(8, dtype="<i4")[:, None]
    unsent = packets(ramp) if keys else [b"%d\r\n" % number for number in range(8)]

    def missing_frames():
        """Asked after each piece, which is when the device sends the next."""
        instrument.write(unsent.pop(0)) if unsent else instrument.hang_up()
        return 5

    source = TcpSource(TcpSource.Settings(**instrument.source(channels=1, rate_hz=1e6, **keys)))
    source.pace(30, missing_frames)
    source.open()
    instrument.write(unsent.pop(0))
    monkeypatch.setattr(time, "sleep", lambda nap_s: None)
    assert np.vstack([frames.values for frames in source.read()]).tolist() == ramp[:5].tolist()
    with pytest.raises(OSError, match="closed"):
        source.read()
    assert np.vstack([frames.values for frames in source.rest()]).tolist() == ramp[5:].tolist()
    source.close()


class Scripted(Source):
    def __init__(self, reads, rate_hz):
        super().__init__(Source.Settings(type="scripted", rate_hz=rate_hz))
        self._reads = iter(reads)

    def read(self):
        if frames := next(self._reads, None):
            return frames
        raise EOFError


def test_all_frames_of_one_read_are_dated_from_its_last():
    burst, blocks = [Frames(np.zeros((100, 1)), np.arange(first, first + 100)) for first in (0, 105)], []
    Acquisition(Scripted([burst], rate_hz=1), Tally("p"), blocks.append).run()
    starts_s = [block.time_s - block.first for block in blocks]
    assert len(blocks) > 1
    assert starts_s == pytest.approx([time.time() - 204] * len(blocks), abs=30)


@pytest.mark.parametrize(("rate_hz", "is_wrong"), [(128, False), (128.5, False), (125, True), (1000, True)])
def test_a_device_that_runs_at_another_rate_is_noticed(rate_hz, is_wrong):
    bursts = [Frames(np.zeros((640, 1)), arrived_s=1 + 5.0 * number) for number in range(200)]
    acquisition = Acquisition(Scripted(bursts, rate_hz), Tally("p"), lambda block: None)
    acquisition.run()
    assert acquisition.wrong_rate.startswith("Frames come at 128 Hz") == is_wrong

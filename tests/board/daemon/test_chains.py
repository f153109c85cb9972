"""Chains under live conditions, and sources without the daemon."""

import threading

import numpy as np
import pytest
from doubles.daemon import COUNTED, RAMP, packets, until, write_config

import sigedge
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.core.simulate.spectra import simulate_scans

DECIMATE = {"step": "decimate", "factor": 10}


def test_decimated_results_keep_their_gaps_and_go_on_after_a_restart(daemon, instrument, tmp_path):
    sent = packets(RAMP[:6000])
    for _ in range(2):
        running = daemon({"stages": [DECIMATE], "source": instrument.source(**COUNTED)})
        instrument.write(b"".join(sent[:2005] + sent[2030:]))
        running.stop_after(5975)
        instrument.hang_up()
        assert running.count("processed_frames") == 5975
    result = sigedge.read(tmp_path / "out")
    assert result.rate_hz == 100
    for run in (result.values[0, :600], result.values[0, -600:]):
        assert np.flatnonzero(np.isnan(run)).tolist() == [200, 201, 202]
        np.testing.assert_allclose(run[240:570], RAMP[2400:5700:10, 0], atol=1e-6)
    assert np.isnan(result.values[0, 600])


def test_raw_frames_never_stand_among_decimated_ones(daemon, instrument, tmp_path):
    running = daemon(
        {"stages": [DECIMATE], "overload": "pass", "max_lag_ms": 1e-9, "source": instrument.source(**COUNTED)}
    )
    instrument.write(b"".join(packets(RAMP[:100])))
    running.stop_after(100)
    assert (running.count("dropped_frames"), running.count("passed_raw_frames")) == (100, 0)
    assert sigedge.read(tmp_path / "out" / "raw").values.size == 100


def test_a_reload_swaps_stages_but_not_the_rate(daemon, instrument, tmp_path):
    def keys(channel, factor):
        stages = [{"step": "select", "channels": [channel]}, DECIMATE | {"factor": factor}]
        return {"stages": stages, "source": instrument.source(channels=2)}

    running = daemon(keys(1, 10))
    instrument.write(b"1 2\n" * 105)
    until(lambda: running.count("received_frames") == 105 and not running.pipelines[0].queue.size_bytes)
    write_config(tmp_path, keys(2, 5))
    running.reload()
    assert "another rate" in running.problems()
    write_config(tmp_path, keys(2, 10))
    running.reload()
    until(lambda: running.count("reloads"))
    instrument.write(b"1 2\n" * 95)
    running.stop_after(200)
    for run, expected in ((1, [1] * 11), (2, [2] * 9)):
        np.testing.assert_allclose(sigedge.read(tmp_path / "out", run=run).values[0], expected)


def test_a_folders_files_give_the_axis_that_crop_needs(daemon, tmp_path):
    spectra, folder = simulate_scans(256, 2)[0], tmp_path / "in"
    folder.mkdir()
    stages = [{"step": "crop", "low": float(spectra.axis[100])}, {"model": "spectrum"}]
    running = daemon({"stages": stages, "source": {"type": "folder", "path": "in", "settle_s": 0}})
    sigedge.write(folder / "a.npz", spectra)
    until(lambda: running.count("processed_frames") == 2)
    panel = running.panels()["spectrum"]
    np.testing.assert_allclose(panel["places"], spectra.axis[100:], atol=0.1)
    np.testing.assert_allclose(panel["raw"], spectra.values[1, 100:], atol=np.ptp(spectra.values) / 1000)


def test_the_page_pairs_each_result_with_its_own_channel(daemon, instrument):
    stages = [{"step": "select", "channels": ["y"]}]
    running = daemon({"stages": stages, "source": instrument.source(channels=2, names=["x", "y"])})
    instrument.write(b"1 2\n")
    until(lambda: running.count("processed_frames"))
    panels = running.panels()
    assert list(panels) == ["y", "x"]
    assert [panels["y"]["raw"], panels["y"]["result"], panels["x"]["raw"]] == pytest.approx([2, 2, 1])
    assert "result" not in panels["x"]


def test_a_source_feeds_a_pipeline_without_the_daemon(instrument):
    def send():
        sent = packets(RAMP[:500])
        instrument.write(b"".join(sent[:200] + sent[210:]))
        instrument.hang_up()

    threading.Thread(target=send).start()
    blocks = []
    with pytest.raises(sigedge.SigedgeError, match="closed the connection"):
        for block in sigedge.Pipeline([DECIMATE]).stream(sigedge.acquire(**instrument.source(**COUNTED))):
            blocks.append(block)
    gapped = np.where((RAMP.T >= 200) & (RAMP.T < 210), np.nan, RAMP.T)[:, :500]
    expected = sigedge.Pipeline([DECIMATE]).run(sigedge.Recording(gapped, 1000))
    np.testing.assert_allclose(np.hstack([block.values for block in blocks]), expected.values)


def test_acquiring_ends_with_a_file_and_names_a_wrong_key(tmp_path):
    np.save(tmp_path / "in.npy", RAMP.T)
    (block,) = sigedge.acquire(type="file", path=tmp_path / "in.npy", rate_hz=10)
    assert (block.values.tolist(), block.signal.rate_hz) == (RAMP.T.tolist(), 10)
    with pytest.raises(sigedge.SigedgeError, match=r"no key baud_rate\. Did you mean baud"):
        sigedge.acquire(type="serial", port="none", channels=1, baud_rate=1)


@pytest.mark.parametrize(
    ("stage", "same_scale"),
    [({"calibration": "coil.json"}, False), ({"step": "select", "channels": [1]}, True)],
)
def test_corrected_values_get_their_own_scale_even_in_the_same_unit(
    daemon, instrument, tmp_path, stage, same_scale
):
    Calibration(coil=CoilCalibration(gains=(1000.0,))).save(tmp_path / "coil.json")
    running = daemon({"stages": [stage], "source": instrument.source(channels=2, units="nT")})
    instrument.write(b"1 2\n")
    until(lambda: running.count("processed_frames"))
    assert running.panels()["channel 1"]["own_scale"] != same_scale

"""Through real terminals and sockets, the daemon gives what `stream()` gives."""

import socket

import numpy as np
import pytest
import zmq
from doubles.daemon import Served, free_port, packet_format, packets, write_config

import sigedge
from sigedge.board.daemon.client import subscribe
from sigedge.board.inputs import read_measured
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans


def streamed(model, rows, **options):
    stream = sigedge.load(model, threads=1).stream(channels=len(rows), **options)
    return np.hstack([stream.push(rows), stream.flush()])


def assert_same(found, expected):
    """Up to the round-off of float32 in batches of another size."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.nanstd(expected, axis=-1).max())


@pytest.fixture(scope="module")
def survey():
    return simulate_survey(3000)[0].values


@pytest.mark.parametrize("transport", ["serial", "tcp"])
@pytest.mark.parametrize("model", ["magnetic", "signals", "spectrum", "ultrasound"])
def test_each_task_on_each_byte_stream(daemon, terminal, instrument, tmp_path, survey, rng, transport, model):
    if model == "ultrasound":
        frames = expected = ultrasound_scans(rng, 70, 256)
    elif model == "spectrum":
        frames = simulate_scans(256, 5)[0].values
        expected = sigedge.load(model).stream().push(frames)
    else:
        frames = survey[: 3 if model == "magnetic" else 1].T
        expected = streamed(model, frames.T)
    keys = {"channels": frames.shape[1], "binary": packet_format(frames.dtype.name)}
    serial = {"type": "serial", "port": terminal.link, **keys}
    running = daemon(
        {"model": model, "source": serial if transport == "serial" else instrument.source(**keys)}
    )
    data = b"".join(packets(frames))
    for piece in np.array_split(np.frombuffer(data, np.uint8), 37):
        (terminal if transport == "serial" else instrument).write(piece.tobytes())
    running.stop_after(len(frames))
    assert_same(sigedge.read(tmp_path / "out").values, expected)
    assert running.count("processed_frames") == len(frames)


def test_text_with_options_keeps_names_units_and_the_raw_input(daemon, terminal, tmp_path, survey):
    source = {"type": "serial", "port": terminal.link, "channels": 3, "names": list("xyz"), "units": "nT"}
    options = {"rate_hz": 1000, "mains_hz": 50, "delay_samples": 512}
    running = daemon({"model": "magnetic", "source": source, **options})
    terminal.write("".join(f"{x!r}, {y!r}, {z!r}\r\n" for x, y, z in survey.T.tolist()).encode())
    running.stop_after(3000)
    result = sigedge.read(tmp_path / "out")
    assert_same(result.values, streamed("magnetic", survey, **options))
    assert (result.rate_hz, result.names, result.units) == (1000, tuple("xyz"), ("nT",) * 3)
    assert "losses may have gone undetected" in " ".join(result.source.notes)
    assert np.array_equal(read_measured(tmp_path / "out").values, survey)


def test_lost_packets_reach_the_model_as_gaps(daemon, tmp_path, survey):
    port = free_port(socket.SOCK_DGRAM)
    source = {"type": "udp", "port": port, "channels": 3, "binary": packet_format("float64")}
    running, sent = daemon({"model": "magnetic", "source": source}), packets(survey.T)
    with socket.socket(type=socket.SOCK_DGRAM) as device:
        for start in sorted(set(range(0, 3000, 100)) - {1200}):
            device.sendto(b"".join(sent[start : start + 100]), ("127.0.0.1", port))
            running.await_frames(start)
    running.stop_after(2900)
    gapped = np.where(np.arange(3000) // 100 == 12, np.nan, survey)
    assert_same(sigedge.read(tmp_path / "out").values, streamed("magnetic", gapped))
    assert (running.count("lost_frames"), running.count("processed_frames")) == (100, 2900)


@pytest.mark.parametrize("options", [{"snr_db": 30}, {"snr_db": 20, "method": "gan"}])
def test_published_packets_are_those_of_the_api(daemon, tmp_path, rng, options):
    scans, options = ultrasound_scans(rng, 24, 256), options | {"packet_scans": 8}
    feed, address = f"ipc://{tmp_path}/in", f"tcp://127.0.0.1:{free_port()}"
    source = {"type": "zmq", "address": feed, "pattern": "pull", "points": 256, "binary": {"dtype": "int16"}}
    sinks = [{"type": "zmq", "address": address}, {"type": "file", "directory": "out"}]
    with zmq.Context.instance().socket(zmq.PUSH) as device, subscribe(address, timeout_s=30) as messages:
        device.bind(feed)
        running = daemon({"model": "ultrasound", "source": source, "sinks": sinks, **options})
        running.await_subscriber()
        device.send(scans.tobytes())
        got = [next(messages) for _ in range(3)]
    running.stop()
    expected = sigedge.load("ultrasound").stream(**options).push(scans)
    assert got[0].preamble + b"".join(message.data for message in got) == expected
    assert np.array_equal(np.vstack([message.values for message in got]), sigedge.decompress(expected))
    assert np.array_equal(sigedge.read(tmp_path / "out").values, sigedge.decompress(expected))


@pytest.mark.parametrize("model", [None, "magnetic", "signals"])
def test_a_calibration_of_time_series(daemon, tmp_path, survey, model):
    Calibration(coil=CoilCalibration(gains=(4.0,))).save(tmp_path / "coil.json")
    np.save(tmp_path / "in.npy", survey[:1])
    source = {"type": "file", "path": "in.npy", "rate_hz": 1000, "units": "V"}
    daemon({"source": source, "calibration": "coil.json"} | ({"model": model} if model else {})).await_end()
    result, raw = sigedge.read(tmp_path / "out"), sigedge.read(tmp_path / "out" / "raw")
    assert_same(result.values, streamed(model, survey[:1] / 4) if model else survey[:1] / 4)
    assert (set(result.units), raw.units) == ({"nT"}, ("V",))


def test_a_calibration_of_spectra_keeps_their_axis(daemon, tmp_path):
    spectra = simulate_scans(256, 3)[0]
    calibration = Calibration(spectrometer=SpectrometerCalibration(points=256, dark=(0.5,) * 256))
    calibration.save(tmp_path / "dark.json")
    sigedge.write(tmp_path / "in.npz", spectra)
    source = {"type": "file", "path": "in.npz"}
    daemon({"model": "spectrum", "calibration": "dark.json", "source": source}).await_end()
    result = sigedge.read(tmp_path / "out")
    assert_same(result.values, sigedge.load("spectrum").denoise(spectra.values, calibration=calibration))
    assert np.array_equal(result.axis, spectra.axis)


def test_images_stay_in_step_after_a_long_gap(daemon, instrument, tmp_path, rng):
    pixels = rng.random((1, 784 * 25)).astype(np.float32)
    pixels[:, 784 : 784 * 23 + 5] = np.nan
    source = instrument.source(channels=1, binary=packet_format("float32"))
    running, sent = daemon({"model": "digits", "refine_steps": 0, "source": source}), packets(pixels.T)
    instrument.write(b"".join(sent[:784] + sent[784 * 23 + 5 :]))
    running.stop_after(3 * 784 - 5)
    assert_same(sigedge.read(tmp_path / "out").values, streamed("digits", pixels, refine_steps=0))


def test_the_command_ends_with_its_file_and_its_standard_input(tmp_path, survey):
    np.save(tmp_path / "in.npy", survey)
    (tmp_path / "lines").write_text("# made up\n1 2\n3 4\n5 6")
    replay = {"model": "magnetic", "source": {"type": "file", "path": "in.npy", "rate_hz": 1000}}
    pipe = {
        "name": "pipe",
        "source": {"type": "stdin", "channels": 2},
        "sinks": [{"type": "file", "directory": "b"}],
    }
    with (
        (tmp_path / "lines").open() as lines,
        Served(write_config(tmp_path, replay, pipe), stdin=lines) as served,
    ):
        assert served.process.wait(60) == 0, served.log
    assert_same(sigedge.read(tmp_path / "out").values, sigedge.load("magnetic").denoise(survey))
    assert sigedge.read(tmp_path / "b").values.tolist() == [[1, 3, 5], [2, 4, 6]]

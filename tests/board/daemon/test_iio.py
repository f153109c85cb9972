"""The iio source, on a sysfs tree made up from the kernel's ABI documentation. No device is attached."""

import os
import struct
import time

import numpy as np
import pytest
from doubles.daemon import until

import sigedge
from sigedge.board.devices import iio

AXES = ["magn_x", "magn_y", "magn_z"]
SOURCE = {"type": "iio", "device": "rm3100", "elements": AXES, "rate_hz": 75}


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    """Makes a device from its attributes, and returns its folder."""
    monkeypatch.setattr(iio, "DEVICES", tmp_path / "sys")
    monkeypatch.setattr(iio, "NODES", tmp_path)

    def make(name, attributes, elements=()):
        for index, (element, described) in enumerate(dict(elements).items()):
            for key, value in (("en", 1), ("index", index), ("type", described)):
                attributes[f"scan_elements/in_{element}_{key}"] = value
            attributes |= {"buffer/enable": 0, "buffer/length": 2, "trigger/current_trigger": ""}
        for key, value in attributes.items():
            (tmp_path / "sys" / name / key).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "sys" / name / key).write_text(f"{value}\n")
        return tmp_path / "sys" / name

    return make


@pytest.fixture
def node(tmp_path):
    os.mkfifo(tmp_path / "iio:device1")
    with (tmp_path / "iio:device1").open("r+b", buffering=0) as pipe:
        yield pipe


def test_a_magnetometers_buffer_gives_nanotesla_its_times_and_its_gaps(daemon, sysfs, node, tmp_path):
    sysfs("iio:device0", {"name": "other"})
    trigger = sysfs("trigger0", {"name": "timer", "sampling_frequency": 100})
    elements = dict.fromkeys(AXES, "be:s24/32>>8") | {"temp": "le:u16/16>>0", "timestamp": "le:s64/64>>0"}
    attributes = {"name": "rm3100", "in_magn_scale": 0.000133, "in_magn_sampling_frequency": 37}
    folder = sysfs("iio:device1", attributes | {"in_temp_sampling_frequency": 1}, elements)
    running = daemon({"source": SOURCE | {"elements": AXES[::-1], "trigger": "timer"}})
    numbers = np.r_[0:20, 23:40]
    stamps_ns = 1_700_000_000 * 10**9 + numbers * 10**9 // 75
    for number, stamp_ns in zip(numbers.tolist(), stamps_ns.tolist(), strict=True):
        counts = b"".join(
            one.to_bytes(3, "big", signed=True) + b"\xff" for one in (number, -number, -(2**23))
        )
        node.write(counts + bytes(4) + struct.pack("<q", stamp_ns))
    running.await_frames(37)
    changed = (
        "buffer/enable",
        "scan_elements/in_temp_en",
        "trigger/current_trigger",
        "in_magn_sampling_frequency",
        "in_temp_sampling_frequency",
        trigger / "sampling_frequency",
    )
    assert [(folder / one).read_text().strip() for one in changed] == ["1", "0", "timer", "75", "1", "75"]
    running.stop()
    assert (folder / "buffer/enable").read_text() == "0\n"
    found = sigedge.read(tmp_path / "out")
    assert (found.names, found.units, running.count("lost_frames")) == (tuple(AXES[::-1]), ("nT",) * 3, 3)
    np.testing.assert_allclose(found.values[:, numbers] / 13.3, [np.full(37, -(2**23)), -numbers, numbers])
    np.testing.assert_allclose(found.times_s[numbers], stamps_ns / 1e9, rtol=0, atol=1e-5)


def test_a_converters_bits_offset_and_alignment(sysfs, node):
    elements = {"voltage0": "le:u8/8>>0", "voltage1": "le:s12/16>>4", "voltage2": "be:u10/16>>2"}
    sysfs(
        "iio:device1",
        {"name": "adc", "in_voltage0_scale": 2, "in_voltage0_offset": -128, "in_voltage1_scale": 0.5},
        elements,
    )
    node.write(bytes([130, 0]) + struct.pack("<h", -5 * 16 + 15) + struct.pack(">H", 0xF000 | 1023 << 2))
    block = next(sigedge.acquire(type="iio", device="iio:device1", elements=list(elements), rate_hz=10))
    assert block.values[:, 0] == pytest.approx([0.004, -0.0025, 1023])
    assert block.signal.units == ("V", "V", "counts")


def test_a_device_without_a_buffer_is_asked_at_the_rate(sysfs):
    sysfs("iio:device1", {"name": "adc", "in_voltage3_raw": 700, "in_voltage_scale": 1.5})
    blocks = sigedge.acquire(type="iio", device="adc", elements=["voltage3"], rate_hz=20)
    first, started_s = next(blocks), time.monotonic()
    time.sleep(0.22)
    later = next(blocks)
    assert (first.values.item(), "gap" in later.flags.words) == (pytest.approx(1.05), True)
    assert 4 <= later.first <= 20 * (time.monotonic() - started_s) + 1


def test_it_names_what_is_there_and_waits_for_its_device(daemon, sysfs):
    sysfs("iio:device0", {"name": "other"})
    running = daemon({"source": SOURCE})
    assert "There are: iio:device0 (other)" in running.problems()
    sysfs("iio:device1", {"in_anglvel_x_raw": 0, "name": "rm3100"})
    until(lambda: "Give elements from: anglvel_x" in running.problems())


def test_a_rate_that_the_driver_does_not_take_is_refused(sysfs, monkeypatch):
    rates = {"in_magn_sampling_frequency": 37, "in_magn_sampling_frequency_available": "600 300 37"}
    sysfs("iio:device1", {"name": "rm3100"} | rates, dict.fromkeys(AXES, "be:s24/32>>8"))
    monkeypatch.setattr(iio.Path, "write_text", lambda *_, **__: None)
    with pytest.raises(sigedge.SigedgeError, match=r"runs at 37 Hz\. Give a rate_hz from: 600 300 37"):
        next(sigedge.acquire(**SOURCE))

"""The seabreeze source, under seabreeze's own classes. A made-up USB2000+ stands in for pyusb's device."""

import struct
import time
from array import array

import numpy as np
import pytest
from doubles.daemon import until

import sigedge

seabreeze = pytest.importorskip("seabreeze")
seabreeze.use("pyseabreeze")
transport = pytest.importorskip("seabreeze.pyseabreeze.transport")

SOURCE = {"type": "seabreeze", "exposure_ms": 5}
PIXELS = np.arange(2048)


class UsbDevice:
    """A pixel's count is its number plus the exposure in ms, which takes effect one spectrum late."""

    idVendor, idProduct, bus, backend, default_timeout = 0x2457, 0x101E, 1, None, 1000  # noqa: N815 - pyusb's

    def __init__(self, address):
        self.address, self.is_plugged, self._exposures_us = address, True, [100_000] * 2
        self._slots = {0: f"S{address}", 1: "340.5", 2: "0.38", 3: "-1.5e-5", 4: "0", 6: "1", 14: "0"}

    def write(self, endpoint, data, timeout):
        if not self.is_plugged:
            raise transport.usb.core.USBError("No such device", errno=19)
        if data[0] == 0x02:
            self._exposures_us[1] = struct.unpack("<I", data[1:])[0]
        elif data[0] == 0x05:
            self._answer = (data + self._slots.get(data[1], "").encode()).ljust(17, b"\0")
            self._answer = data + struct.pack("<4xH9x", 65535) if data[1] == 17 else self._answer
        elif data[0] == 0x09:
            time.sleep(0.005)
            self._answer = (PIXELS + self._exposures_us[0] // 1000).astype("<u2").tobytes() + b"\x69"
            self._exposures_us[0] = self._exposures_us[1]
        elif data[0] == 0xFE:
            self._answer = struct.pack("<HL8xBx", 2048, 0, 0x80)
        elif data[0] == 0x6B:
            self._answer = data[1:] + struct.pack("<H", 0x2000)
        return len(data)

    def read(self, endpoint, size, timeout):
        return array("B", self._answer)

    def get_active_configuration(self):
        return []

    def is_kernel_driver_active(self, interface):
        return False

    def reset(self):
        pass

    set_configuration = reset


@pytest.fixture
def bus(monkeypatch):
    devices = [UsbDevice(1)]
    monkeypatch.setattr(transport.usb.core, "find", lambda **_: [one for one in devices if one.is_plugged])
    monkeypatch.setattr(transport, "get_name_from_pyusb_backend", lambda backend: "libusb1")
    monkeypatch.setattr(transport.IPv4Transport, "list_devices", lambda **_: [])  # it would call the network
    monkeypatch.setattr("seabreeze.pyseabreeze.api._seabreeze_device_instance_registry", {})
    return devices


def test_spectra_come_with_their_wavelengths_and_exposure_and_only_from_one_device(daemon, bus, tmp_path):
    running = daemon({"model": "spectrum-lms", "source": SOURCE})
    running.await_frames(3)
    bus[0].is_plugged = False
    bus.append(UsbDevice(2))
    until(lambda: "serial number 'S1'" in running.problems())
    bus[0].is_plugged = True
    running.stop_after(running.count("received_frames") + 2)
    raw = sigedge.read(tmp_path / "out" / "raw")
    measured = ~np.isnan(raw.values[:, 0])
    assert (raw.values[measured] == PIXELS + 5).all()
    assert (raw.source.variables["exposure_ms"][measured] == 5).all()
    for one in (raw, sigedge.read(tmp_path / "out")):
        assert (one.axis, one.axis_unit) == (pytest.approx(340.5 + 0.38 * PIXELS - 1.5e-5 * PIXELS**2), "nm")


def test_dark_pixels_are_subtracted_on_request(bus):
    blocks = sigedge.acquire(**SOURCE, correct_dark_counts=True)
    assert next(blocks).values[0, 6:21].mean() == pytest.approx(0)
    blocks.close()


@pytest.mark.parametrize(
    ("keys", "message"), [({"exposure_ms": 0.1}, "from 1 to"), ({"serial_number": "X"}, "Check the cable")]
)
def test_a_wrong_key_is_named(bus, keys, message):
    with pytest.raises(sigedge.SigedgeError, match=message):
        next(sigedge.acquire(**SOURCE | keys))

"""Magnetometers and converters that have a driver in Linux's Industrial I/O subsystem."""

import math
import os
import re
import select
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from sigedge.board.devices.base import WAIT_S, Frames, Source
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind

DEVICES, NODES = Path("/sys/bus/iio/devices"), Path("/dev")

_TYPE = re.compile(r"([lb])e:([su])(\d+)/(8|16|32|64)>>(\d+)")
# By the start of a channel's name: our unit, and how many of it make the kernel's.
_UNITS = {
    "magn": ("nT", 1e5),
    "voltage": ("V", 1e-3),
    "temp": ("°C", 1e-3),
    "accel": ("m/s²", 1),
    "anglvel": ("rad/s", 1),
}
_BUFFER_FRAMES, _TIMESTAMP = 4096, "timestamp"
_RATE_TOLERANCE = 0.02  # drivers round, as from 37.5 to 37


class _Element(NamedTuple):
    """Where a channel stands in each scan of the buffer."""

    start: int
    dtype: np.dtype[Any]
    bits: int
    shift: int

    def values(self, scans: Array) -> Array:
        stored = scans[:, self.start : self.start + self.dtype.itemsize].copy().view(self.dtype)[:, 0]
        spare = 8 * self.dtype.itemsize - self.bits
        return stored << (spare - self.shift) >> spare  # the second shift extends the sign


class IioSource(Source):
    """Reads the device's buffer, with its timestamps. A device that has none is asked for each frame."""

    class Settings(Source.Settings):
        device: Annotated[str, Field(min_length=1)]  # the driver's name for it, or iio:deviceN
        elements: Annotated[tuple[Annotated[str, Field(pattern=r"^[\w-]+$")], ...], Field(min_length=1)]
        trigger: str | None = None

        def claims(self) -> list[str]:
            return [f"the IIO device {self.device}"]

    mark_tick_s = 1e-9

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, "time")
        self._quantities = [re.split(r"[\d_]", name)[0] for name in settings.elements]
        named = replace(self.signal, names=self.signal.names or settings.elements)
        self.signal = named.with_width(len(settings.elements))
        self._descriptor, self._unread = -1, b""

    def open(self) -> None:
        self._folder = folder = self._find()
        names = self.settings.elements
        known = {path.name[3:-4] for path in folder.glob("in_*_raw")}
        buffered = {path.name[3:-3] for path in folder.glob("scan_elements/in_*_en")}
        if missing := [name for name in names if name not in known | buffered]:
            offered = ", ".join(sorted((known | buffered) - {_TIMESTAMP}))
            raise SigedgeError(f"{folder} has no channel {missing[0]}. Give elements from: {offered}.")
        is_buffered = buffered >= set(names)
        if is_buffered:
            self._set("buffer/enable", "0")  # nothing else can be changed while it runs
        self._set_rate(folder, sets_the_pace=is_buffered and not self.settings.trigger)
        self._read_scales()
        self._due_s = time.monotonic()
        if is_buffered:
            self._start_buffer({*names, _TIMESTAMP} & buffered, buffered)

    def read(self) -> Frames | None:
        if self._descriptor < 0:
            return self._poll()
        if not select.select([self._descriptor], [], [], WAIT_S)[0]:
            return None
        if not (data := os.read(self._descriptor, _BUFFER_FRAMES * self._scan_bytes)):
            raise OSError("the device was removed")
        data, whole = self._unread + data, (len(self._unread) + len(data)) // self._scan_bytes
        self._unread = data[whole * self._scan_bytes :]
        scans = np.frombuffer(data, np.uint8, whole * self._scan_bytes).reshape(whole, self._scan_bytes)
        values = self._scaled(
            np.column_stack([self._elements[one].values(scans) for one in self.settings.elements])
        )
        if _TIMESTAMP not in self._elements:
            return Frames(values)
        stamps_ns = self._elements[_TIMESTAMP].values(scans)
        return Frames(values, marks=stamps_ns, stamps_s=stamps_ns / 1e9 if self._has_unix_time else None)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor, self._unread = -1, b""
            with suppress(OSError):  # it may be gone
                self._set("buffer/enable", "0")

    def _find(self) -> Path:
        named = {one: _text(one / "name") for one in sorted(DEVICES.glob("iio:device*"))}
        found = [one for one, name in named.items() if self.settings.device in (name, one.name)]
        if len(found) != 1:
            listed = ", ".join(f"{one.name} ({name})" for one, name in named.items()) or "none"
            raise OSError(f"{len(found)} IIO devices are called {self.settings.device}. There are: {listed}")
        return found[0]

    def _set(self, attribute: str | Path, value: str) -> None:
        path = self._folder / attribute
        if _text(path) == value:
            return
        try:
            path.write_text(value + "\n", encoding="ascii")
        except OSError as error:
            remedy = (
                "Let this user write it, by a udev rule"
                if isinstance(error, PermissionError)
                else "Check the keys"
            )
            raise OSError(f"cannot set {path} to {value}: {error.strerror}. {remedy}") from error

    def _set_rate(self, folder: Path, sets_the_pace: bool) -> None:
        """Where it does not set the pace of the frames, the device may as well keep a rate of its own."""
        owners = ("", *(f"in_{one}_" for one in (*self._quantities, *self.settings.elements)))
        rate_hz = self.settings.rate_hz

        def is_wrong(path: Path) -> bool:
            return path.exists() and not math.isclose(float(_text(path)), rate_hz, rel_tol=_RATE_TOLERANCE)

        for path in filter(is_wrong, (folder / f"{owner}sampling_frequency" for owner in owners)):
            refusal = ""
            try:
                self._set(path, f"{rate_hz:.12g}")
            except OSError as error:
                refusal = f" It {error}."
            if sets_the_pace and is_wrong(path):
                offered = _text(path.with_name(f"{path.name}_available")) or _text(path)
                raise SigedgeError(
                    f"The device runs at {_text(path)} Hz.{refusal} Give a rate_hz from: {offered}."
                )

    def _read_scales(self) -> None:
        def attribute(name: str, quantity: str, key: str) -> str:
            return _text(self._folder / f"in_{name}_{key}") or _text(self._folder / f"in_{quantity}_{key}")

        units, self._scales, self._offsets = [], [], []
        for name, quantity in zip(self.settings.elements, self._quantities, strict=True):
            scale = attribute(name, quantity, "scale")
            unit, factor = _UNITS.get(quantity, ("", 1)) if scale else ("counts", 1)
            units.append(unit)
            self._scales.append(float(scale or 1) * factor)
            self._offsets.append(float(attribute(name, quantity, "offset") or 0))
        self.signal = replace(self.signal, units=self.signal.units or tuple(units))

    def _scaled(self, counts: Array) -> Array:
        return (counts + np.array(self._offsets)) * self._scales

    def _start_buffer(self, wanted: set[str], offered: set[str]) -> None:
        if trigger := self.settings.trigger:
            self._set("trigger/current_trigger", trigger)
            for folder in (one for one in DEVICES.glob("trigger*") if _text(one / "name") == trigger):
                self._set_rate(folder, sets_the_pace=True)
        for name in sorted(offered, key=wanted.__contains__):  # off first, as drivers allow only some sets
            self._set(f"scan_elements/in_{name}_en", str(int(name in wanted)))
        self._elements, end = {}, 0
        for name in sorted(
            wanted, key=lambda name: int(_text(self._folder / f"scan_elements/in_{name}_index"))
        ):
            described = _text(self._folder / f"scan_elements/in_{name}_type")
            if not (match := _TYPE.fullmatch(described)):
                raise SigedgeError(f"The channel {name} has the type {described}. Leave it out of elements.")
            size = int(match[4]) // 8
            dtype = np.dtype(f"{'<' if match[1] == 'l' else '>'}{'i' if match[2] == 's' else 'u'}{size}")
            self._elements[name] = _Element(end + -end % size, dtype, int(match[3]), int(match[5]))
            end = self._elements[name].start + size  # each is aligned to its size, and a scan to the largest
        self._scan_bytes = end + -end % max(one.dtype.itemsize for one in self._elements.values())
        self._has_unix_time = _text(self._folder / "current_timestamp_clock") in ("", "realtime")
        self._set("buffer/length", str(_BUFFER_FRAMES))
        self._descriptor = os.open(NODES / self._folder.name, os.O_RDONLY | os.O_NONBLOCK)
        self._set("buffer/enable", "1")

    def _poll(self) -> Frames | None:
        period_s = 1 / self.settings.rate_hz
        time.sleep(min(max(self._due_s - time.monotonic(), 0), WAIT_S))
        if (late_s := time.monotonic() - self._due_s) < 0:
            return None
        self._due_s += late_s // period_s * period_s  # those that it was too late for become a gap
        counts = [float((self._folder / f"in_{name}_raw").read_text()) for name in self.settings.elements]
        marks, self._due_s = np.array([1e9 * self._due_s]), self._due_s + period_s
        return Frames(self._scaled(np.array([counts])), marks)


def _text(path: Path) -> str:
    """An attribute's value; empty if the driver has none."""
    with suppress(FileNotFoundError):
        return path.read_text().strip()
    return ""

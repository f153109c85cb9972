"""Ocean spectrometers, through python-seabreeze."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sigedge.board.devices.base import Frames, Source
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column
from sigedge.core.signal import Kind


class SeabreezeSource(Source):
    class Settings(Source.Settings):
        exposure_ms: Annotated[float, Field(ge=0.001, le=10_000)]  # two longer ones would look like a hang
        serial_number: str | None = None
        correct_dark_counts: bool = False
        correct_nonlinearity: bool = False

        def claims(self) -> list[str]:
            return [f"the spectrometer {self.serial_number}"] if self.serial_number else []

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, "spectrum")
        if not find_spec("seabreeze"):
            raise SigedgeError("This source needs the ocean extra. Run: pip install seabreeze")
        self.signal = replace(self.signal, units=self.signal.units or ("counts",))
        self._serial_number = settings.serial_number
        self._device: Any = None

    def open(self) -> None:
        from seabreeze.spectrometers import Spectrometer

        with _as_absence():
            self._device = device = Spectrometer.from_serial_number(self._serial_number)
        self._serial_number = device.serial_number  # another one would have other wavelengths
        exposure_us, (least_us, most_us) = (
            round(1e3 * self.settings.exposure_ms),
            device.integration_time_micros_limits,
        )
        if not least_us <= exposure_us <= most_us:
            raise SigedgeError(
                f"The {device.model} needs an exposure_ms from {least_us / 1e3:g} to {most_us / 1e3:g}."
            )
        device.integration_time_micros(exposure_us)
        wavelengths_nm = tuple(device.wavelengths().tolist())
        self.signal = replace(self.signal, width=len(wavelengths_nm), axis=wavelengths_nm, axis_unit="nm")
        device.intensities()  # this one began with the exposure that was set before

    def read(self) -> Frames:
        settings = self.settings
        with _as_absence():
            counts = self._device.intensities(settings.correct_dark_counts, settings.correct_nonlinearity)
        return Frames(counts[None], carried=(Column("exposure_ms", np.array([settings.exposure_ms]), "ms"),))

    def close(self) -> None:
        device, self._device = self._device, None
        if device:
            device.close()


@contextmanager
def _as_absence() -> Iterator[None]:
    from seabreeze.backends import get_backend

    try:
        yield
    except get_backend().SeaBreezeError as error:
        raise OSError(
            f"{str(error).rstrip('.')}. Check the cable and the keys, and run seabreeze_os_setup"
        ) from error

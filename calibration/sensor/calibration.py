"""A sensor's calibration, and its file. See docs/calibration.md."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.calibration.sensor.iron import IronCalibration
from sigedge.calibration.sensor.noise import NoiseProfile
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.arrays import Array, as_rows
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record, read_checked, write_checked
from sigedge.core.signal import Kind, Signal
from sigedge.core.spectra import require_same_axis
from sigedge.core.storage import PathLike
from sigedge.core.streams import BufferedStream, Stream

FORMAT_VERSION = 2


class Calibration(Record):
    """Turns a sensor's readings into physical values, and says what its noise is.

    It has one part. A noise profile may also stand beside a coil or iron.
    """

    spectrometer: SpectrometerCalibration | None = None
    coil: CoilCalibration | None = None
    iron: IronCalibration | None = None
    noise: NoiseProfile | None = None

    def model_post_init(self, context: Any) -> None:
        parts = {name for name, part in self if part is not None}
        if len(parts) != 1 and parts not in ({"coil", "noise"}, {"iron", "noise"}):
            raise ValueError("a calibration has exactly one part, or a noise profile beside a coil or iron")

    @property
    def unit(self) -> str | None:
        """The unit of corrected values, where it is not that of the readings."""
        part = self.spectrometer or self.coil or self.iron
        return part.unit if part else None

    def described(self) -> list[tuple[str, str]]:
        return [row for _, part in self if part is not None for row in part.described()]

    @property
    def kind(self) -> Kind:
        return "spectrum" if self.spectrometer else "time"

    @property
    def usual_width(self) -> int:
        """The channels or points that it takes; of coils that share one gain, the fewest."""
        if self.spectrometer:
            return self.spectrometer.points
        if self.noise:
            return len(self.noise.rms)
        return max(len(self.coil.gains), len(self.coil.responses)) if self.coil else 3

    def corrected(self, given: Signal) -> Signal:
        """What it makes of `given`, which gets its axis. Raises for another axis or order of channels."""
        if self.noise:
            self.noise.check_names(given.names)
        if self.spectrometer and self.spectrometer.axis and given.axis:
            axes = np.array(self.spectrometer.axis), np.array(given.axis)
            require_same_axis(*axes, "The calibration and the spectra")
        corrected, part = replace(given, raw_fits=False), self.spectrometer
        if part and part.axis and not given.axis and len(part.axis) == given.width:
            corrected = replace(corrected, axis=part.axis, axis_unit=part.axis_unit or "")
        return replace(corrected, units=(self.unit,)).with_width(given.width) if self.unit else corrected

    def correct(self, values: ArrayLike, rate_hz: float | None = None) -> Array:
        """[rows, samples] or [samples], corrected and not denoised."""
        rows = as_rows(values).astype(np.float64, copy=False)
        if self.spectrometer:
            return self.for_spectra(rows.shape[1]).correct(rows).reshape(np.shape(values))
        stream = self.stream(len(rows), rate_hz)
        return np.hstack([stream.push(rows), stream.flush()]).reshape(np.shape(values))

    def for_spectra(self, points: int) -> SpectrometerCalibration:
        if not self.spectrometer:
            raise SigedgeError(
                "This calibration is a magnetometer's, and the model takes spectra. Use another."
            )
        if points != self.spectrometer.points:
            raise SigedgeError(
                f"The calibration has {self.spectrometer.points} pixels, and the spectra have {points}. "
                "Calibrate with the same instrument setting."
            )
        return self.spectrometer

    def stream(self, channels: int, rate_hz: float | None = None) -> Stream:
        """Corrects a time series as it arrives."""
        if self.spectrometer:
            raise SigedgeError(
                "This calibration is a spectrometer's, and the model takes time series. Use another."
            )
        part = self.coil or self.iron
        return part.stream(channels, rate_hz) if part else _Unchanged(channels)

    def save(self, path: PathLike) -> None:
        write_checked(path, self.model_dump(mode="json", exclude_none=True), FORMAT_VERSION)


class _Unchanged(BufferedStream):
    """The stream of a calibration that corrects nothing."""

    delay_samples = 0

    def _advance(self, held: Array) -> tuple[Array, int]:
        return held, held.shape[1]

    def _finish(self, held: Array) -> Array:
        return held


def read_calibration(path: PathLike) -> Calibration:
    return read_checked(path, Calibration, FORMAT_VERSION, "Give a file that `sigedge calibrate` wrote.")


def as_calibration(given: object, *, folder: Path = Path()) -> Calibration | None:
    """A calibration that a user gave, as itself or as its path from `folder`."""
    if isinstance(given, str | os.PathLike):
        return read_calibration(folder / Path(given).expanduser())
    if given is not None and not isinstance(given, Calibration):
        raise SigedgeError(
            "calibration must be a Calibration, or the path of a file from `sigedge calibrate`."
        )
    return given

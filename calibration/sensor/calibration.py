"""A sensor's calibration, and its file. See docs/calibration.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.calibration.sensor.iron import IronCalibration
from sigedge.calibration.sensor.noise import NoiseProfile
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.arrays import Array, as_rows
from sigedge.core.bundle import Record
from sigedge.core.checked_json import read_checked, write_checked
from sigedge.core.errors import SigedgeError
from sigedge.core.hops import BufferedStream, Stream
from sigedge.core.recording import Recording
from sigedge.core.spectra import require_same_axis
from sigedge.core.storage import PathLike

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

    def check(self, recording: Recording) -> None:
        """Raise if `recording` has another axis, or another order of channels, than the calibration."""
        if self.noise:
            self.noise.check_names(recording.names)
        if self.spectrometer and self.spectrometer.axis and recording.axis is not None:
            require_same_axis(
                np.array(self.spectrometer.axis), recording.axis, "The calibration and the spectra"
            )

    def correct(self, values: ArrayLike, rate_hz: float | None = None) -> Array:
        """[rows, samples] or [samples], corrected and not denoised."""
        rows = as_rows(values).astype(np.float64, copy=False)
        if self.spectrometer:
            return self.correct_spectra(rows).reshape(np.shape(values))
        stream = self.stream(len(rows), rate_hz)
        return np.hstack([stream.push(rows), stream.flush()]).reshape(np.shape(values))

    def correct_spectra(self, rows: Array) -> Array:
        """Corrected [spectra, points], with NaN at saturated and dead pixels."""
        return self.for_spectra(rows.shape[-1]).correct(rows)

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

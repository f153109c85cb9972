"""A sensor's calibration, and its file. See docs/calibration.md."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.calibration.sensor.coil import CoilCalibration
from sigedge.calibration.sensor.iron import IronCalibration
from sigedge.calibration.sensor.spectrometer import SpectrometerCalibration
from sigedge.core.arrays import Array
from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError
from sigedge.core.hops import Stream
from sigedge.core.recording import Recording
from sigedge.core.spectra import require_same_axis
from sigedge.core.storage import PathLike, whole_file

FORMAT_VERSION = 1
MAX_FILE_BYTES = 32 << 20
_FORMAT = "sigedge-calibration"


class Calibration(Record):
    """Turns a sensor's readings into physical values. Exactly one of its parts is set."""

    spectrometer: SpectrometerCalibration | None = None
    coil: CoilCalibration | None = None
    iron: IronCalibration | None = None

    def model_post_init(self, context: Any) -> None:
        if sum(part is not None for _, part in self) != 1:
            raise ValueError("a calibration has exactly one part")

    @property
    def unit(self) -> str | None:
        """The unit of corrected values, where it is not that of the readings."""
        return self._part().unit

    def described(self) -> list[tuple[str, str]]:
        return self._part().described()

    def check(self, recording: Recording) -> None:
        """Raise if `recording` is on another axis than the calibration."""
        if self.spectrometer and self.spectrometer.axis and recording.axis is not None:
            require_same_axis(
                np.array(self.spectrometer.axis), recording.axis, "The calibration and the spectra"
            )

    def correct(self, rows: Array, rate_hz: float | None = None) -> Array:
        """Corrected [rows, samples], without denoising."""
        if self.spectrometer:
            return self.correct_spectra(rows)
        stream = self.stream(len(rows), rate_hz)
        return np.hstack([stream.push(rows), stream.flush()])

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
        part = self.coil or self.iron
        if not part:
            raise SigedgeError(
                "This calibration is a spectrometer's, and the model takes time series. Use another."
            )
        return part.stream(channels, rate_hz)

    def save(self, path: PathLike) -> None:
        content = self.model_dump(mode="json", exclude_none=True)
        stored = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "sha256": _checksum(content),
            **content,
        }
        with whole_file(path) as scratch:
            scratch.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")

    def _part(self) -> SpectrometerCalibration | CoilCalibration | IronCalibration:
        return next(part for _, part in self if part is not None)


def read_calibration(path: PathLike) -> Calibration:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ValueError("over 32 MiB")
        content = json.loads(Path(path).read_bytes())
        if content.pop("format") != _FORMAT:
            raise ValueError("another format")
        if (version := content.pop("format_version")) > FORMAT_VERSION:
            raise SigedgeError(
                f"{path} has calibration format {version}, and this sigedge reads up to {FORMAT_VERSION}. "
                "Upgrade sigedge."
            )
        if content.pop("sha256") != _checksum(content):
            raise ValueError("its checksum differs")
        return Calibration(**content)
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SigedgeError(
            f"{path} is damaged, edited or not a calibration ({error}). "
            "Make it again with `sigedge calibrate`."
        ) from error


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

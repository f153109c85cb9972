"""Dark and reference scans, saturated and dead pixels, and the noise of each pixel."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np

from sigedge.calibration.sensor.noise import noise_density
from sigedge.core.arrays import Array, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import fill_gaps
from sigedge.core.metrics.noise import MEDIAN_TO_DEVIATION
from sigedge.core.recording import Recording
from sigedge.core.records import Record
from sigedge.core.smoothing import moving_mean
from sigedge.core.spectra import stacked_scans

Quantity = Literal["absorbance", "transmittance"]
Pixels = tuple[float | None, ...]  # None where a pixel is unusable

_CLIPPED_PIXELS = 3  # this many neighbours at exactly the highest value
_DEAD_DEVIATIONS = 3
_DRIFT_POINTS = 61
_PROFILE_DRAWS = 64  # pixels are pooled until each variance rests on about this many differences


class SpectrometerCalibration(Record):
    points: int
    axis: tuple[float, ...] | None = None
    axis_unit: str | None = None
    dark: Pixels | None = None
    reference: Pixels | None = None  # above the dark level
    quantity: Quantity | None = None
    saturation: float | None = None
    noise: tuple[float, ...] | None = None  # the deviation of each corrected pixel
    # That noise's power at even steps from 0 to half a cycle a point, with a mean of 1; None for white.
    noise_density: tuple[float, ...] | None = None

    @property
    def unit(self) -> str | None:
        return {"absorbance": "AU", "transmittance": "T", None: None}[self.quantity]

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """Those of dark, reference and noise that are set, with NaN at unusable pixels."""
        found = {name: getattr(self, name) for name in ("dark", "reference", "noise")}
        return {name: np.array(pixels, dtype=np.float64) for name, pixels in found.items() if pixels}

    def correct(self, rows: Array) -> Array:
        if self.saturation is not None:
            rows = np.where(rows >= self.saturation, np.nan, rows)
        light = (rows - self.arrays.get("dark", 0)) / self.arrays.get("reference", 1)
        # At or below the dark level there is no absorbance to give.
        return -np.log10(np.where(light > 0, light, np.nan)) if self.quantity == "absorbance" else light

    def described(self) -> list[tuple[str, str]]:
        marked = np.isnan(self.arrays.get("dark", 0) + self.arrays.get("reference", 0)).sum()
        noise = self.arrays.get("noise")
        return [
            ("Calibration of", f"a spectrometer with {self.points} pixels"),
            ("Gives", self.quantity or ("readings above the dark level" if self.dark else "the readings")),
            ("Saturates at", "unknown" if self.saturation is None else f"{self.saturation:g}"),
            ("Dead or saturated pixels", str(marked)),
            ("Noise profile", "none" if noise is None else f"{noise.min():.3g} to {noise.max():.3g}"),
        ]


def calibrate_spectrometer(
    dark: Sequence[Recording] = (),
    reference: Sequence[Recording] = (),
    repeats: Sequence[Recording] = (),
    quantity: Quantity = "absorbance",
    saturation: float | None = None,
) -> SpectrometerCalibration:
    """From scans in the dark, scans of the blank, and repeated scans of one sample. Each may be left out."""
    if not (dark or reference or repeats):
        raise SigedgeError("Nothing to calibrate from. Give --dark, --reference or --repeats scans.")
    everything, axis = stacked_scans(recordings := [*dark, *reference, *repeats])
    require_bounded(everything)
    if saturation is None and reference:
        saturation = _clipping_level(stacked_scans(reference)[0])
    dark_scans, light_scans = (_unsaturated(scans, saturation) for scans in (dark, reference))
    calibration = SpectrometerCalibration(
        points=everything.shape[1],
        axis=None if axis is None else axis.tolist(),
        axis_unit=next((one.axis_unit for one in recordings if one.axis_unit), None),
        dark=None if dark_scans is None else _pixels(dark_scans.mean(axis=0)),
        reference=None if light_scans is None else _pixels(_light(light_scans, dark_scans)),
        quantity=quantity if reference else None,
        saturation=saturation,
    )
    if not repeats:
        return calibration
    scans = calibration.correct(stacked_scans(repeats)[0])
    noise, density = noise_profile(scans), None
    with suppress(SigedgeError):  # with too few points to measure its spectrum, the noise counts as white
        measured = noise_density(list(changes_between(scans) / noise))
        density = (measured / measured.mean()).round(7).tolist()
    return SpectrometerCalibration(
        **{**calibration.model_dump(), "noise": noise.tolist(), "noise_density": density}
    )


def noise_profile(scans: Array) -> Array:
    """[points]: the deviation of the part of [scans, points] that changes from scan to scan, less drift."""
    changes = changes_between(scans)
    known, squares = ~np.isnan(changes), np.nan_to_num(changes) ** 2
    pooled_points = _PROFILE_DRAWS // len(changes) | 1
    total, count = (moving_mean(part.sum(axis=0), pooled_points) for part in (squares, known))
    usable = (count > 0.5 / pooled_points) & (total > 1e-12 * total.max())
    if not usable.any():
        raise SigedgeError("No pixel of the repeated scans varies and is valid. Repeat them with more light.")
    return np.sqrt(fill_gaps(total / np.where(usable, count, 1), usable))


def changes_between(scans: Array) -> Array:
    """[scans - 1, points] with the noise of one scan, and without signal or slow drift."""
    require_repeats(scans)
    changes = np.diff(scans, axis=0) / np.sqrt(2)
    return changes - moving_mean(np.nan_to_num(changes), _DRIFT_POINTS)


def require_repeats(scans: Array) -> None:
    if len(scans) < 2 or np.array_equal(scans[1:], scans[:-1], equal_nan=True):
        raise SigedgeError(
            "The repeats hold only one distinct scan, which shows nothing of the noise. "
            "Give two or more scans of the same sample; ten or more do better."
        )


def _unsaturated(recordings: Sequence[Recording], saturation: float | None) -> Array | None:
    if not recordings:
        return None
    scans = stacked_scans(recordings)[0]
    return scans if saturation is None else np.where(scans >= saturation, np.nan, scans)


def _clipping_level(scans: Array) -> float | None:
    highest = np.fmax.reduce(scans, axis=None)
    at_highest = scans == highest
    runs = moving_mean(at_highest, _CLIPPED_PIXELS)
    # A quantised or simulated lamp can be level too, but no converter stops at a few hundred counts.
    return float(highest) if runs.max() > 0.99 and highest >= 1000 and at_highest.mean() < 0.5 else None


def _light(light_scans: Array, dark_scans: Array | None) -> Array:
    """The reference above the dark level; NaN at pixels that see no more light than their noise."""
    light, noise = light_scans.mean(axis=0), 0.0
    if dark_scans is not None:
        light = light - dark_scans.mean(axis=0)
        # Between scans if there are several, since neighbouring pixels also differ in their dark current.
        changes = np.diff(dark_scans, axis=0 if len(dark_scans) > 1 else 1)
        changes = np.abs(changes[~np.isnan(changes)])
        scans_factor = np.sqrt((1 / len(dark_scans) + 1 / len(light_scans)) / 2)
        noise = MEDIAN_TO_DEVIATION * np.median(changes) * scans_factor if changes.size else 0.0
    alive = light > _DEAD_DEVIATIONS * noise
    if alive.mean() < 0.05:
        raise SigedgeError(
            "The reference is saturated, or at or below the dark level, "
            f"at {1 - alive.mean():.0%} of the pixels. "
            "Check that the lamp was on and that the two files are not swapped."
        )
    return np.where(alive, light, np.nan)


def _pixels(values: Array) -> Pixels:
    return tuple(None if np.isnan(value) else value for value in values.tolist())

"""From a coil's volts to the field: a gain for each axis, and the inverse of its frequency response."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import fill_gaps
from sigedge.core.recording import Recording
from sigedge.core.records import Record
from sigedge.core.streams import HopStream

_REACH_SAMPLES = 1792
_HOP_SAMPLES = 512
_WINDOW_SAMPLES = 2 * _REACH_SAMPLES + _HOP_SAMPLES
_DESIGN_SAMPLES = 1 << 16
_HZ_PER_UNIT = {"mHz": 1e-3, "kHz": 1e3, "KHz": 1e3, "MHz": 1e6, "rad/s": 1 / (2 * np.pi)}


class Response(Record):
    """The output for a unit field, and by how much it leads the field, at rising frequencies."""

    frequency_hz: tuple[float, ...]
    magnitude: tuple[float, ...]
    phase_deg: tuple[float, ...]

    def inverse_taps(self, rate_hz: float) -> Array:
        """A centred filter that undoes the response, and fades out within an octave outside the table."""
        table_hz, hz = np.array(self.frequency_hz), np.fft.rfftfreq(_DESIGN_SAMPLES, 1 / rate_hz)
        # Coils follow power laws, which are straight lines on logarithmic scales.
        octaves, table_octaves = (np.log2(np.maximum(one, hz[1] / 1024)) for one in (hz, table_hz))
        if table_octaves[0] >= octaves[-1] or table_hz[-1] <= 4 * rate_hz / _REACH_SAMPLES:
            raise SigedgeError(
                f"The response table covers {table_hz[0]:g} to {table_hz[-1]:g} Hz, "
                f"none of which can be corrected at a rate of {rate_hz:g} Hz. "
                "Check the rate, and that the table is in Hz."
            )
        log_response = np.log(self.magnitude) + 1j * np.unwrap(np.radians(self.phase_deg))
        outside = np.clip(np.maximum(table_octaves[0] - octaves, octaves - table_octaves[-1]), 0, 1)
        inverse = np.exp(-np.interp(octaves, table_octaves, log_response)) * np.cos(np.pi / 2 * outside) ** 2
        lags = np.arange(-_REACH_SAMPLES, _REACH_SAMPLES + 1)
        taper = np.sin(np.pi / 2 * np.minimum(1.5 * (1 - np.abs(lags) / _REACH_SAMPLES), 1)) ** 2
        taps = np.fft.irfft(inverse)[lags] * taper
        return taps + (inverse[0].real - taps.sum()) * taper / taper.sum()  # an offset in volts is no field


class CoilCalibration(Record):
    gains: tuple[float, ...]  # output for a unit field; one for all axes, or one each
    responses: tuple[Response, ...] = ()  # on top of the gains; none, one for all axes, or one each
    unit: str = "nT"

    def stream(self, channels: int, rate_hz: float | None) -> HopStream:
        axes = max(len(self.gains), len(self.responses))
        if axes not in (1, channels):
            raise SigedgeError(
                f"The calibration has {axes} axes, and the data {channels}. Pick them with --columns."
            )
        gains = np.array(self.gains)[:, None]
        if not self.responses:
            return HopStream(lambda windows: windows / gains[..., None], channels, 0, 1, 1)
        if not rate_hz:
            raise SigedgeError("A frequency response needs the sample rate. Give rate_hz (--rate).")
        taps = np.array([response.inverse_taps(rate_hz) for response in self.responses]) / gains
        process = partial(
            _filter_hops,
            np.broadcast_to(np.fft.rfft(taps, _WINDOW_SAMPLES), (channels, _WINDOW_SAMPLES // 2 + 1)),
        )
        return HopStream(process, channels, _REACH_SAMPLES, _HOP_SAMPLES, _HOP_SAMPLES + _REACH_SAMPLES)

    def described(self) -> list[tuple[str, str]]:
        spans = [f"{one.frequency_hz[0]:g} to {one.frequency_hz[-1]:g} Hz" for one in self.responses]
        return [
            ("Calibration of", f"coils, to {self.unit}"),
            (f"Output per {self.unit}", ", ".join(f"{gain:g}" for gain in self.gains)),
            ("Frequency response", ", ".join(spans) or "flat"),
        ]


def calibrate_coil(
    gains: Sequence[float] = (), tables: Sequence[Recording] = (), unit: str = "nT"
) -> CoilCalibration:
    """Each table has frequency in Hz as its axis, then the magnitude and perhaps the phase in degrees."""
    if not (gains or tables):
        raise SigedgeError("Nothing to calibrate from. Give --gain, --response or both.")
    if not np.all(np.isfinite(gains)) or not np.all(gains):
        raise SigedgeError(f"The gains are {list(gains)}. Each must be a finite number other than 0.")
    if len(gains) > 1 and len(tables) not in (0, 1, len(gains)):
        raise SigedgeError(
            f"Got {len(gains)} gains and {len(tables)} tables. Give one table, or one for each axis."
        )
    return CoilCalibration(gains=tuple(gains) or (1.0,), responses=tuple(map(_response, tables)), unit=unit)


def _response(table: Recording) -> Response:
    if table.axis is None or len(table.values) > 2 or table.axis.size < 2:
        raise SigedgeError(
            "A response table has two or more rows of: frequency in Hz, magnitude, phase in degrees."
        )
    order = np.argsort(table.axis)
    hz = table.axis[order] * _HZ_PER_UNIT.get(table.axis_unit.replace("hz", "Hz").replace("HZ", "Hz"), 1)
    magnitude, phase = np.vstack([table.values, np.zeros(hz.size)])[:2, order]
    units = [*(unit.lower() for unit in table.units), "", ""]
    if units[0].startswith(("deg", "rad", "°")) or "phase" in "".join(table.names[:1]).lower():
        raise SigedgeError("The response table's second column is a phase. Put the magnitude before it.")
    magnitude = 10 ** (magnitude / 20) if units[0].startswith("db") else magnitude
    phase = np.degrees(phase) if units[1].startswith("rad") else phase
    if not (
        np.isfinite(magnitude + phase).all() and magnitude.min() > 0 and hz[0] >= 0 and np.diff(hz).all()
    ):
        raise SigedgeError(
            "A response table needs distinct frequencies from 0 up, a magnitude above 0 at each, "
            "and no empty cells. If the magnitude is in decibels, put (dB) in its heading."
        )
    return Response(frequency_hz=hz.tolist(), magnitude=magnitude.tolist(), phase_deg=phase.tolist())


def _filter_hops(spectra: Array, windows: Array) -> Array:
    finished = np.empty((*windows.shape[:2], _HOP_SAMPLES))
    for channel, hop in np.ndindex(windows.shape[:2]):
        window = windows[channel, hop]
        filtered = np.fft.irfft(np.fft.rfft(fill_gaps(window, ~np.isnan(window))) * spectra[channel])
        finished[channel, hop] = filtered[-_HOP_SAMPLES:]
    finished[np.isnan(windows[..., _REACH_SAMPLES:-_REACH_SAMPLES])] = np.nan
    return finished

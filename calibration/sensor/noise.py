"""The level and spectrum of a time-series sensor's noise, from a recording without signal."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.core.arrays import Array, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.rates import rates_differ
from sigedge.core.recording import Recording
from sigedge.core.records import Record

_LEAST_FRAME_SAMPLES, _MOST_FRAME_SAMPLES = 32, 2048
_LEAST_FRAMES = 16
_MOST_FRAMES = 4096
_SMOOTHING_SHARE = 0.08  # of each frequency, on either side
_LOUD_RATIO = 2.5  # a frame with this many times the usual power holds an event


class NoiseProfile(Record):
    rate_hz: float | None = None
    names: tuple[str, ...] = ()  # of the channels, where the recordings gave them
    rms: tuple[float, ...]  # of each channel
    # For each channel: the power at even steps from 0 to half the rate, with a mean of 1.
    densities: tuple[tuple[float, ...], ...]

    def check(self, channels: int, rate_hz: float | None) -> None:
        if channels != len(self.rms):
            raise SigedgeError(
                f"The noise profile has {len(self.rms)} channels, and the data have {channels}. "
                "Measure it on the same channels."
            )
        if rates_differ(rate_hz, self.rate_hz):
            raise SigedgeError(
                f"The noise profile was measured at {self.rate_hz:g} Hz, and the data are at {rate_hz:g} Hz. "
                "Measure it again at their rate."
            )

    def check_names(self, names: Sequence[str]) -> None:
        """Raise if `names` has one of the profile's channels in another place."""
        if any(name != ours and name in self.names for name, ours in zip(names, self.names, strict=False)):
            raise SigedgeError(
                f"The noise profile is of {', '.join(self.names)}, and the data are {', '.join(names)}. "
                "Put the channels in the same order."
            )

    def described(self) -> list[tuple[str, str]]:
        shares = (np.mean(one[: len(one) // 4]) / 4 for one in self.densities)
        return [
            ("Noise, RMS", ", ".join(f"{one:.3g}" for one in self.rms)),
            (
                "Its share under an eighth of the rate",
                ", ".join(f"{one:.0%}" for one in shares) + " (white: 25%)",
            ),
        ]


def calibrate_noise(quiet: Sequence[Recording]) -> NoiseProfile:
    """From recordings of the sensor that hold nothing but noise. Their offset and trend do not count."""
    if any(one.kind == "spectrum" for one in quiet):
        raise SigedgeError("These are spectra. Use `sigedge calibrate spectrometer --repeats`.")
    if len({len(one.values) for one in quiet}) != 1:
        raise SigedgeError("The quiet recordings differ in their channels. Give recordings of one sensor.")
    for one in quiet:
        require_bounded(one.values)
    densities = np.array(
        [noise_density([one.values[row] for one in quiet]) for row in range(len(quiet[0].values))]
    )
    variances = densities.mean(axis=1)
    profile = NoiseProfile(
        rate_hz=quiet[0].rate_hz,
        names=quiet[0].names,
        rms=np.sqrt(variances).tolist(),
        densities=(densities / variances[:, None]).round(7).tolist(),
    )
    for one in quiet:
        profile.check(len(one.values), one.rate_hz)
        profile.check_names(one.names)
    return profile


def noise_density(rows: Sequence[Array]) -> Array:
    """The smoothed power of `rows` from 0 to half the rate, less brief events. Its mean is the variance."""
    frames = _frames(rows)
    # Differencing keeps drift from leaking upwards.
    taper, cycles = np.hanning(frames.shape[1] + 1)[1:], np.fft.rfftfreq(frames.shape[1])[2:-1]
    powers = np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper)[:, 2:-1]) ** 2
    powers /= np.sum(taper**2) * 4 * np.sin(np.pi * cycles) ** 2
    loudness = np.mean(powers / np.maximum(np.median(powers, axis=0), np.finfo(np.float64).tiny), axis=1)
    density = powers[loudness <= _LOUD_RATIO * np.median(loudness)].mean(axis=0)
    if not density.any():
        raise SigedgeError(
            "A channel shows no noise: it is constant. Leave it out, or record it with more gain."
        )
    near = np.abs(cycles - cycles[:, None]) <= _SMOOTHING_SHARE * cycles[:, None]
    # A mean of logarithms, so that a tone does not raise its neighbours.
    logs = np.log(np.maximum(density, 1e-12 * density.max()))
    return np.pad(np.exp(near @ logs / near.sum(axis=1)), (2, 1), "edge")


def _frames(rows: Sequence[Array]) -> Array:
    """[frames, samples] of differences: the longest frames of which enough are free of gaps."""
    samples = _MOST_FRAME_SAMPLES
    while samples >= _LEAST_FRAME_SAMPLES:
        hop = max(samples // 2, sum(row.size for row in rows) // _MOST_FRAMES)
        views = [sliding_window_view(row, samples + 1)[::hop] for row in rows if row.size > samples]
        frames = np.diff(np.vstack([np.empty((0, samples + 1)), *views]))
        frames = frames[~np.isnan(frames).any(axis=1)]
        if len(frames) >= 2 * _LEAST_FRAMES - 1:
            return frames
        samples //= 2
    raise SigedgeError(
        "Too little noise to measure: a channel is short or empty. "
        f"Give over {_LEAST_FRAMES * _LEAST_FRAME_SAMPLES} samples of each without gaps."
    )

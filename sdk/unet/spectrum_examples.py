"""Noisy and clean examples of spectra, and the board's view of them."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import find_peaks

from sigedge.board.denoise import spectrum_bands
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.noise import roughness
from sigedge.core.simulate.noise import log_uniform
from sigedge.core.simulate.spectra import (
    detector_noise,
    optical_spectrum,
    ratio_noise_shape,
    shot_noise_shape,
)
from sigedge.sdk.unet.course import Batch, Source

_SIMULATED_POINTS = 1024
# The least squared error alone would lower sharp peaks by over 1%, and their height is the measurement.
_PEAK_EMPHASIS = 11


def simulated(rng: np.random.Generator) -> tuple[Array, Array]:
    """A simulated spectrum in any noise: from none, to noise alone."""
    clean, case = optical_spectrum(rng, _SIMULATED_POINTS), rng.random()
    if case < 0.02:
        return clean, np.zeros_like(clean)
    snr_db = rng.uniform(3, 30) if case < 0.75 else rng.uniform(30, 65)
    deviation = (clean.std() or 1) * 10 ** (-snr_db / 20)
    return _with_noise(rng, clean if case > 0.04 else np.zeros_like(clean), deviation)


def _with_noise(rng: np.random.Generator, clean: Array, deviation: float) -> tuple[Array, Array]:
    """(clean, noise), where `clean` may have gained structure at the scale of a pixel."""
    case, light = rng.random(), np.nan_to_num(clean, nan=np.nanmin(clean))
    shape, correlated, pattern_ratio = np.ones(clean.size), False, 0.0
    if 0.62 < case <= 0.72:
        shape = shot_noise_shape(rng, light)
    elif 0.72 < case <= 0.9:
        shape, correlated = ratio_noise_shape(rng, light), rng.random() < 0.3
        pattern_ratio = rng.uniform(0.4, 1.2)
    elif case > 0.9:
        shape, correlated = shot_noise_shape(rng, light) ** rng.random(), True
        pattern_ratio = log_uniform(rng, 0.4, 3)
    # Ratios and smoothed spectra carry a pattern that repeats in every scan: the blank's noise, the pixels'
    # response. One scan cannot tell it from real fine structure, so it counts as signal.
    noise, pattern = detector_noise(rng, 2 * clean.size, correlated).reshape(2, -1)
    shape *= deviation / np.sqrt(np.mean(shape**2))
    return clean + pattern_ratio * shape * pattern, shape * noise


class Recorded:
    """Spectra of tracks (see `Roles.tracks`). Those without a noisy twin get simulated noise."""

    def __init__(self, tracks: Sequence[Array], stretched: bool) -> None:
        self._tracks, self._stretched = tracks, stretched
        if min(track.shape[-1] for track in tracks) < spectrum_bands.MIN_POINTS:
            raise SigedgeError(f"Spectra need {spectrum_bands.MIN_POINTS} points. Are the arrays transposed?")
        if not all(np.isfinite(track).any(axis=-1).all() for track in tracks):
            raise SigedgeError("A training spectrum holds nothing but gaps. Remove it.")

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Array]:
        track = self._tracks[rng.integers(len(self._tracks))]
        clean, *twin = track[:, rng.integers(track.shape[1])]
        if twin:
            return clean, twin[0] - clean
        if self._stretched:
            places = np.arange(0, clean.size - 1, log_uniform(rng, 0.5, 1.6))
            places = places[rng.integers(max(1, places.size - _SIMULATED_POINTS)) :][:_SIMULATED_POINTS]
            clean = np.interp(places, np.arange(clean.size), clean)[:: rng.choice((-1, 1))]
        # Well above the spectrum's own noise, which would otherwise be learnt as signal.
        deviation = max(
            np.nanstd(clean) * 10 ** (-rng.uniform(3, 40) / 20),
            min(roughness(clean), 0.02 * np.nanstd(clean)) * 3,
        )
        return _with_noise(rng, clean, deviation)

    def with_simulated_signal(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Recorded noise on a simulated spectrum, so that bands which the recordings lack still pass."""
        noise = self(rng)[1]
        return optical_spectrum(rng, noise.size) * np.nanstd(noise) * log_uniform(rng, 3, 1000), noise


def draw_batch(source: Source, rng: np.random.Generator, examples: int) -> Batch:
    """Spectra cut to one length, some with gaps."""
    drawn = [source(rng) for _ in range(examples)]
    points = min(clean.size for clean, _ in drawn)
    if rng.random() < 0.4:
        points = min(
            points, round(log_uniform(rng, 32, 400) if rng.random() < 0.3 else rng.uniform(500, 2048))
        )
    raw, truth = np.empty((2, examples, points))
    for example, (clean, noise) in enumerate(drawn):
        start = rng.integers(clean.size - points + 1)
        truth[example] = noise[start : start + points]
        if rng.random() < 0.05:
            for gap in rng.integers(points, size=rng.integers(1, 6)):
                truth[example, gap : gap + round(log_uniform(rng, 1, 1 + points / 10))] = np.nan
        raw[example] = clean[start : start + points] + truth[example]
    prepared = spectrum_bands.prepare(raw)
    emphasis = np.ones(prepared.noise_level.shape)
    for weights, clean, noise in zip(emphasis, raw - truth, np.nan_to_num(truth), strict=True):
        weights[find_peaks(clean, prominence=8 * noise.std() or np.inf)[0]] = _PEAK_EMPHASIS
    truth = np.pad(truth, ((0, 0), (0, emphasis.shape[1] - points)), constant_values=np.nan)
    return Batch(prepared.inputs, prepared.noise_level[:, None], truth[:, None], emphasis[:, None])

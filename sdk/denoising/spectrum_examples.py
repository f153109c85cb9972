"""Noisy and clean examples of spectra, and the board's view of them."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import find_peaks, resample_poly

from sigedge.board.denoise import spectrum_bands
from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array
from sigedge.core.gaps import with_gaps_of
from sigedge.core.metrics.noise import roughness
from sigedge.core.simulate.noise import log_uniform
from sigedge.core.simulate.spectra import (
    absorption_bands,
    baseline,
    detector_noise,
    fine_structure,
    narrow_lines,
    optical_spectrum,
    ratio_noise_shape,
    shot_noise_shape,
    wild_pixels,
)
from sigedge.core.smoothing import moving_mean
from sigedge.sdk.denoising.trainer import Batch, ExampleDrawer

_SIMULATED_POINTS = 1024
_NARROW_POINTS = 24  # wider bands keep their height with no help from the loss
_SHARP_POINTS = 8
# A weaker peak counts only if its width tells it from a fixed pattern, and then twice: it is the easier lost.
_STRONG_PEAK_DEVIATIONS, _WEAK_PEAK_POINTS, _WEAK_PEAK_WEIGHT = 5, (2.5, 16), 2
_LOCAL_POINTS = 63
_SHARE_STATED = 0.15  # of examples whose noise level the board is told


def simulated(rng: np.random.Generator) -> tuple[Array, Array]:
    """A simulated spectrum in any noise: from none, to noise alone."""
    case = rng.random()
    if case < 0.02:
        return optical_spectrum(rng, _SIMULATED_POINTS), np.zeros(_SIMULATED_POINTS)
    if case < 0.04:
        return _with_noise(rng, np.zeros(_SIMULATED_POINTS), 1)
    if case < 0.16:
        return _faint_raman(rng)
    clean = (fine_structure if case < 0.26 else optical_spectrum)(rng, _SIMULATED_POINTS)
    snr_db = rng.uniform(3, 30) if rng.random() < 0.8 else rng.uniform(30, 65)
    clean, noise = _with_noise(rng, clean, (clean.std() or 1) * 10 ** (-snr_db / 20))
    return clean + noise.std() * wild_pixels(rng, clean.size) * (rng.random() < 0.08), noise


def _faint_raman(rng: np.random.Generator) -> tuple[Array, Array]:
    """A short exposure: bands of all widths that barely clear the shot noise of a fluorescent background."""
    clean = baseline(rng, _SIMULATED_POINTS) * log_uniform(rng, 1, 60)
    for make in (narrow_lines, narrow_lines, narrow_lines, absorption_bands):
        part = make(rng, _SIMULATED_POINTS)
        clean += part / (part.max() or 1) * log_uniform(rng, 2, 25)
    shape = shot_noise_shape(rng, clean)
    return clean, shape / np.median(shape) * detector_noise(rng, clean.size)


def _with_noise(rng: np.random.Generator, clean: Array, deviation: float) -> tuple[Array, Array]:
    """(clean, noise), where `clean` may have gained structure at the scale of a pixel."""
    case, light = rng.random(), np.nan_to_num(clean, nan=np.nanmin(clean))
    shape, correlated, pattern_ratio = np.ones(clean.size), False, 0.0
    if 0.8 < case <= 0.92:
        shape = shot_noise_shape(rng, light)
    elif 0.92 < case <= 0.98:
        shape, pattern_ratio = ratio_noise_shape(rng, light), rng.uniform(0.4, 1.2)
        deviation *= log_uniform(rng, 0.02, 1)  # it gathers in a few points, so little is a lot
    elif case > 0.98:
        shape, correlated = shot_noise_shape(rng, light) ** rng.random(), True
        pattern_ratio = log_uniform(rng, 0.4, 3)
    # Ratios and smoothed spectra carry a pattern that repeats in every scan: the blank's noise, the pixels'
    # response. One scan cannot tell it from real fine structure, so it counts as signal.
    noise, pattern = detector_noise(rng, 2 * clean.size, correlated).reshape(2, -1)
    shape *= deviation / np.sqrt(np.mean(shape**2))
    return clean + pattern_ratio * shape * pattern, shape * noise


def simulated_signal(rng: np.random.Generator, points: int) -> Array:
    """A spectrum at some strength beside noise of 1."""
    return optical_spectrum(rng, points) * log_uniform(rng, 3, 3000)


def with_simulated_noise(rng: np.random.Generator, clean: Array) -> tuple[Array, Array]:
    # Well above the spectrum's own noise, which would otherwise be learnt as signal.
    own = min(roughness(clean), 0.02 * np.nanstd(clean))
    return _with_noise(rng, clean, max(3 * own, np.nanstd(clean) * 10 ** (-rng.uniform(3, 40) / 20)))


def at_many_resolutions(tracks: Sequence[Array]) -> list[Array]:
    """Clean tracks, reversed and resampled too, for a model that must take any axis."""
    resampled = [
        resample_poly(track, up, 4, axis=-1, padtype="line") for track in tracks for up in (3, 4, 6, 8)
    ]
    return [*resampled, *(track[..., ::-1] for track in resampled)]


def draw_batch(source: ExampleDrawer, rng: np.random.Generator, examples: int, colour: NoiseColour) -> Batch:
    """Spectra cut to one length, some with gaps."""
    drawn = [source(rng) for _ in range(examples)]
    points = min(clean.size for clean, _ in drawn)
    if rng.random() < 0.3:
        points = min(
            points, round(log_uniform(rng, 32, 400) if rng.random() < 0.3 else rng.uniform(500, 2048))
        )
    raw, truth = np.empty((2, examples, points))
    for example, (clean, noise) in enumerate(drawn):
        start = rng.integers(clean.size - points + 1)
        truth[example] = with_gaps_of(noise, clean)[start : start + points]
        if rng.random() < 0.05:
            for gap in rng.integers(points, size=rng.integers(1, 6)):
                truth[example, gap : gap + round(log_uniform(rng, 1, 1 + points / 10))] = np.nan
        raw[example] = clean[start : start + points] + truth[example]
    deviations = np.sqrt(moving_mean(np.nan_to_num(truth) ** 2, _LOCAL_POINTS))
    is_stated = rng.random((examples, 1)) < _SHARE_STATED
    # A level that follows one draw of the noise would give that draw away, so it is one for the whole row.
    stated = np.where(is_stated, np.median(deviations, axis=1, keepdims=True), np.nan)
    prepared = spectrum_bands.prepare(raw, colour, stated)
    peaks = np.zeros(prepared.noise_level.shape)
    for marks, clean, noise, deviation in zip(peaks, raw - truth, truth, deviations, strict=True):
        places, weights, widths = _peaks(clean, deviation)
        marks[places] = weights
        # The target at a sharp tip is the measured value, which is unbiased whatever the line's shape.
        noise[places[widths < _SHARP_POINTS]] = 0
    truth = np.pad(truth, ((0, 0), (0, len(peaks[0]) - points)), constant_values=np.nan)
    return Batch(
        prepared.inputs, prepared.noise_level[:, None], truth[:, None], peaks[:, None], areas_count=False
    )


def _peaks(clean: Array, deviation: Array) -> tuple[Array, Array, Array]:
    """The places, weights in the loss, and widths of the narrow peaks that clear the noise's `deviation`."""
    least = np.where(deviation > 0, deviation, np.inf)
    places, found = find_peaks(clean, prominence=least, width=(0, _NARROW_POINTS))
    is_strong, widths = found["prominences"] > _STRONG_PEAK_DEVIATIONS * least[places], found["widths"]
    counts = is_strong | (widths > _WEAK_PEAK_POINTS[0]) & (widths < _WEAK_PEAK_POINTS[1])
    return places[counts], np.where(is_strong, 1, _WEAK_PEAK_WEIGHT)[counts], widths[counts]

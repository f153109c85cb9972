"""Optical spectra and spectrometer noise. Widths are in points, so a spectrum stands for any axis."""

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import Recording
from sigedge.core.simulate.noise import log_uniform, smooth_noise


def band(offsets: Array, width: float | Array, lorentz_share: float | Array = 0.0) -> Array:
    """A pseudo-Voigt band of height 1 and full width at half maximum `width`."""
    squared = (2 * offsets / width) ** 2
    return (1 - lorentz_share) * np.exp2(-np.minimum(squared, 60)) + lorentz_share / (1 + squared)


def _bands(points: int, centres: Array, widths: Array, heights: Array, lorentz: Array, skews: Array) -> Array:
    centres, widths, heights, lorentz, skews = (
        one[:, None].astype(np.float32) for one in (centres, widths, heights, lorentz, skews)
    )
    offsets = np.arange(points, dtype=np.float32) - centres
    leaning = widths * (1 + skews * np.tanh(offsets / widths))
    return (heights * band(offsets, leaning, lorentz)).sum(axis=0).astype(np.float64)


def absorption_bands(rng: np.random.Generator, points: int) -> Array:
    """Electronic bands with vibronic shoulders, as in UV-Vis."""
    usual_width = log_uniform(rng, 18, 220) * max(1.0, points / 1024) ** rng.random()
    centres, widths, heights, stretch = [], [], [], rng.uniform(0, 1.5)
    side, last = rng.choice((-1, 1), p=(0.85, 0.15)), min(1.05, rng.uniform(0.5, 1.15))
    for _ in range(1 + rng.poisson(rng.uniform(1.5, 8) * (points / 1024) ** 0.5)):
        # Bands crowd towards the ultraviolet, where equal widths in energy are also narrower.
        place = -0.1 + (last + 0.1) * rng.random() ** 1.4
        centre, height = place * points, rng.lognormal(0, 1.2)
        width = usual_width * rng.lognormal(0, 0.4) * np.exp(stretch * (place - 0.4))
        for _ in range(1 + rng.poisson(1.0)):
            centres.append(centre)
            widths.append(width)
            heights.append(height)
            centre += side * width * rng.uniform(0.5, 1.7)
            width, height = width * rng.uniform(0.95, 1.8), height * rng.uniform(0.1, 0.9)
    count = len(centres)
    lorentz = rng.random(count) * 0.7 * rng.random() ** 2
    skews = rng.uniform(-0.35, 0.35, count)
    return _bands(points, np.array(centres), np.array(widths), np.array(heights), lorentz, skews)


def narrow_lines(rng: np.random.Generator, points: int) -> Array:
    """Raman or emission lines, some in clusters, over a wide range of heights."""
    count = min(60, 1 + rng.poisson(log_uniform(rng, 1, 30) * points / 1024))
    resolution = log_uniform(rng, 2, 16)
    widths = resolution * np.hypot(1, rng.lognormal(-1, 1, count) * rng.uniform(0, 1.5))
    centres = rng.uniform(0, points, count)
    clustered = rng.random(count) < 0.3
    centres[clustered] = (np.roll(centres, 1) + widths * rng.normal(0, 3, count))[clustered]
    heights = rng.lognormal(0, rng.uniform(0.6, 2), count)
    lorentz = np.clip(rng.uniform(0, 1) + rng.normal(0, 0.2, count), 0, 1)
    return _bands(points, centres, widths, heights, lorentz, np.full(count, rng.uniform(-0.25, 0.25)))


def _as_a_detector_sees(rng: np.random.Generator, points: int) -> Array:
    """Lines that are no tidy Voigt profiles, so that a model leaves a tall line's tip as it was measured."""
    lines = narrow_lines(rng, points)
    if rng.random() < 0.3:  # the slit's image changes the tip, and coma adds a tail
        lines = np.abs(lines) ** rng.uniform(0.7, 1.4)
        tail = rng.uniform(0.3, 0.85) ** np.arange(24)
        lines += rng.random() * np.convolve(lines, tail / tail.sum())[:points]
    if rng.random() < 0.5:  # pixels differ in response, and a thinned CCD has fringes
        lines *= 1 + log_uniform(rng, 0.004, 0.04) * smooth_noise(rng, points, log_uniform(rng, 1, 4))
    return lines


def baseline(rng: np.random.Generator, points: int) -> Array:
    """Fluorescence, scattering or a tilt, of height about 1."""
    place, style = np.linspace(0, 1, points), rng.integers(3)
    if style == 0:
        return np.exp(-place / log_uniform(rng, 0.015, 0.8))
    if style == 1:
        return np.polyval(rng.normal(size=rng.integers(2, 5)), 2 * place - 1) / 2
    return band(place - rng.uniform(-0.2, 1.2), rng.uniform(0.3, 1.5))


def optical_spectrum(rng: np.random.Generator, points: int) -> Array:
    """[points] from 0 to 1: a random sample, on a random instrument."""
    style = rng.random()
    spectrum = absorption_bands(rng, points) if style < 0.62 else _as_a_detector_sees(rng, points)
    spectrum /= spectrum.max() or 1
    if style < 0.1 or style > 0.85:
        other = narrow_lines(rng, points) if style < 0.1 else absorption_bands(rng, points)
        spectrum += other / (other.max() or 1) * log_uniform(rng, 0.003, 1)
    if rng.random() < (0.3 if style < 0.62 else 0.7):
        spectrum += baseline(rng, points) * log_uniform(rng, 0.01, 2)
    if rng.random() < 0.3:  # what no sum of tidy bands has: ripple, and the kinks of a real sample
        spectrum *= 1 + log_uniform(rng, 0.002, 0.04) * smooth_noise(rng, points, log_uniform(rng, 10, 100))
    if rng.random() < 0.07:  # a filter's edge, or a change of lamp or grating
        edge = 0.5 + 0.5 * np.tanh((np.arange(points) - rng.uniform(0, points)) / log_uniform(rng, 0.3, 20))
        spectrum *= 1 - (1 if rng.random() < 0.5 else log_uniform(rng, 0.01, 0.3)) * edge
    if rng.random() < 0.03:
        spectrum = np.minimum(spectrum, np.quantile(spectrum, rng.uniform(0.85, 0.995)))
    if rng.random() < 0.08:  # transmittance
        spectrum = np.exp(-log_uniform(rng, 0.1, 4) * spectrum / (np.ptp(spectrum) or 1))
    spectrum = (spectrum - spectrum.min()) / (np.ptp(spectrum) or 1)
    return spectrum[:: rng.choice((-1, 1))]


def fine_structure(rng: np.random.Generator, points: int) -> Array:
    """[points] of what resembles noise: an etalon's fringes, a gas's regular lines, or a forest of lines."""
    ticks, style = np.arange(points), rng.integers(3)
    phase = ticks / log_uniform(rng, 2.5, 40) * (1 + rng.uniform(-0.1, 0.1) * ticks / points) + rng.random()
    if style == 0:
        structure = np.cos(2 * np.pi * phase)
    else:
        sticks = (
            np.diff(np.floor(phase), prepend=0)
            if style == 1
            else rng.random(points) < log_uniform(rng, 0.03, 0.5)
        )
        shape = band(np.arange(-30.0, 31), log_uniform(rng, 1.5, 10), rng.random() ** 2)
        structure = np.convolve(sticks * rng.lognormal(0, rng.random(), points), shape)[30 : 30 + points]
    if rng.random() < 0.6:
        structure *= band(ticks - rng.uniform(0, points), points * log_uniform(rng, 0.1, 1))
    return structure / (structure.std() or 1) + optical_spectrum(rng, points) * log_uniform(rng, 0.3, 100)


def wild_pixels(rng: np.random.Generator, points: int) -> Array:
    """[points]: hot and dead pixels and cosmic rays, in units of the noise. The ends often have some."""
    wild = np.zeros(points)
    for _ in range(1 + rng.poisson(1)):
        width = 1 + rng.poisson(0.8)
        start = rng.choice((0, points - width, *rng.integers(points - width, size=3)))
        wild[start : start + width] = log_uniform(rng, 10, 1e5) * rng.normal(rng.choice((-1, 1)), 0.7, width)
    return wild


def shot_noise_shape(rng: np.random.Generator, spectrum: Array) -> Array:
    """[points]: the deviation of shot and read noise, in no particular unit."""
    light = (spectrum - spectrum.min()) / (np.ptp(spectrum) or 1)
    response = np.exp(rng.uniform(0, 0.4) * smooth_noise(rng, light.size, light.size * rng.uniform(0.2, 0.8)))
    return np.sqrt(light + log_uniform(rng, 0.005, 1)) * response


def ratio_noise_shape(rng: np.random.Generator, spectrum: Array) -> Array:
    """[points]: the deviation of an absorbance, which soars wherever little light is left."""
    deviation = np.exp(5 * rng.random() ** 2 * (spectrum - spectrum.min()) / (np.ptp(spectrum) or 1))
    place = np.linspace(0, 1, spectrum.size)
    for from_end in (place, place[::-1]):
        if rng.random() < 0.6:  # lamps and detectors fade at the ends of their range
            reach = log_uniform(rng, 0.004, 0.25)
            fading = 0.5 - 0.5 * np.tanh((from_end / reach - 1) / log_uniform(rng, 0.02, 0.6))
            deviation = np.maximum(deviation, log_uniform(rng, 3, 1000) ** fading)
    return deviation


def detector_noise(rng: np.random.Generator, points: int, correlated: bool = False) -> Array:
    """[points] of unit noise; if `correlated`, as smoothed or resampled by the instrument's software."""
    if not correlated:
        return rng.standard_normal(points)
    style = rng.integers(4)
    if style == 0:
        kernel: Array = np.ones(round(log_uniform(rng, 2, 21)))
    elif style == 1:
        kernel = rng.uniform(0.2, 0.85) ** np.arange(24)
    elif style == 2:
        kernel = band(np.arange(-12.0, 13), log_uniform(rng, 1, 6))
    else:  # a boxcar on the detector's pixels, then interpolation to an even axis
        kernel = np.convolve(np.ones(round(log_uniform(rng, 1, 12))), (rng.random(), 1, rng.random()))
    noise = np.convolve(
        rng.standard_normal(points + kernel.size - 1), kernel / np.linalg.norm(kernel), "valid"
    )
    return noise + log_uniform(rng, 0.01, 0.3) * rng.standard_normal(points)


def simulate_scans(
    points: int = 2048, scans: int = 16, snr_db: float = 15.0, seed: int = 0
) -> tuple[Recording, Recording]:
    """Repeated noisy scans of one absorbance spectrum, and as many clean ones."""
    rng = np.random.default_rng(seed)
    bands, lines = absorption_bands(rng, points), narrow_lines(rng, points)
    clean = np.tile(bands / bands.max() + 0.5 * lines / lines.max(), (scans, 1))
    noise = clean.std() * 10 ** (-snr_db / 20) * rng.standard_normal(clean.shape)
    noisy, clean_recording = (
        Recording(values, axis=np.linspace(200, 900, points), axis_unit="nm", units=("AU",) * scans)
        for values in (clean + noise, clean)
    )
    return noisy, clean_recording

"""Sensor noise and interference."""

from typing import Literal

import numpy as np

from sigedge.core.arrays import Array

NoiseKind = Literal["white", "coloured", "heavy-tailed"]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def shaped_noise(rng: np.random.Generator, amplitude: Array) -> Array:
    """[2 x (bins - 1)] of periodic Gaussian noise, with unit power and the spectrum `amplitude` [bins]."""
    draws = rng.standard_normal(2 * amplitude.size, dtype=np.float32).view(np.complex64)
    gain = np.sqrt((amplitude.size - 1) / np.mean(amplitude**2))
    return np.fft.irfft(draws * (gain * amplitude))


def smooth_noise(rng: np.random.Generator, samples: int, knot_samples: float) -> Array:
    """[samples] that wander between unit Gaussian values drawn every `knot_samples`."""
    place = np.arange(samples) / knot_samples + rng.random()
    knot = place.astype(np.intp)
    values, part = rng.standard_normal(knot[-1] + 2), place - knot
    return values[knot] + np.diff(values)[knot] * part * part * (3 - 2 * part)


def sensor_noise(rng: np.random.Generator, samples: int, kind: NoiseKind = "white") -> Array:
    """[samples] of noise with a deviation of about 1."""
    if kind == "white":
        return rng.standard_normal(samples)
    if kind == "heavy-tailed":
        freedom = rng.uniform(6, 15)
        return rng.standard_t(freedom, samples) * np.sqrt(1 - 2 / freedom)
    style = rng.integers(6)
    if style == 0:  # a logger that polls faster than the sensor updates repeats samples
        updates = np.cumsum(rng.random(samples) > rng.uniform(0.1, 0.5))
        return rng.standard_normal(samples + 1)[updates]
    cycles = np.fft.rfftfreq(samples + samples % 2)
    if style == 1:  # a converter's anti-alias filter
        density = 1 / (1 + (cycles / rng.uniform(0.25, 0.45)) ** rng.uniform(4, 24))
    elif style == 2:  # flicker
        density = 1 + log_uniform(rng, 1e-4, 3e-3) / np.maximum(cycles, 1 / samples)
    else:  # a low-pass in the sensor, and often a resampler after it
        ratio = np.sin(np.pi * cycles) / np.sin(np.pi * log_uniform(rng, 0.09, 0.45))
        density = 1 / (1 + ratio ** rng.uniform(2, 5))
        density *= np.cos(np.pi * cycles * rng.uniform(0.8, 1)) ** (2 * rng.integers(2))
    return shaped_noise(rng, np.sqrt(density))[:samples]


def mains_hum(rng: np.random.Generator, channels: int, samples: int, cycles_per_sample: float) -> Array:
    """[channels, samples]: a wandering fundamental of amplitude 1, and its odd harmonics."""
    wander = 1 + rng.uniform(-0.002, 0.002) + 0.0005 * smooth_noise(rng, samples, 150 / cycles_per_sample)
    phase = 2 * np.pi * np.cumsum(cycles_per_sample * wander)
    hum = np.zeros((channels, samples))
    for order in (1, 3, 5, 7):
        if order * cycles_per_sample < 0.5:
            hum += np.sin(order * phase + rng.uniform(0, 2 * np.pi, (channels, 1))) / order
    return hum


def spikes(rng: np.random.Generator, shape: tuple[int, ...], share: float) -> Array:
    """Unit Gaussian values on `share` of the samples, and zero elsewhere."""
    return (rng.random(shape) < share) * rng.standard_normal(shape)

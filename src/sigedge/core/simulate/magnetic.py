"""Magnetic fields. Time is counted in samples, so a signal stands for any rate."""

from collections.abc import Callable

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.recording import Recording
from sigedge.core.simulate.noise import (
    NoiseKind,
    log_uniform,
    mains_hum,
    sensor_noise,
    shaped_noise,
    smooth_noise,
    spikes,
)

EARTH_FIELD_NT = (20_000.0, 1_500.0, 44_000.0)


def coloured_field(rng: np.random.Generator, samples: int) -> Array:
    """[samples] with a power law that bends twice, and perhaps a resonance."""
    # Twice as long as needed, so that the end does not return to the start.
    octaves = np.log2(np.maximum(np.arange(samples + 1, dtype=np.float32), 0.7) / (2 * samples))
    slopes = rng.uniform(0, 3.5), rng.uniform(1, 4.5), rng.uniform(1.5, 9 if rng.random() < 0.5 else 4)
    if rng.random() < 0.25:  # induction coils respond less to slow changes
        slopes = (rng.uniform(-2, 0.7), rng.uniform(-0.5, 2.5), slopes[2])
    knees = np.sort(rng.uniform((-12, -9), (-3, -1.5)))
    log_power = -np.float32(slopes[0]) * octaves
    for knee, bend in zip(knees.tolist(), np.diff(slopes).tolist(), strict=True):
        past = octaves - knee
        log_power -= bend * (past + np.sqrt(past * past + 0.15)) / 2
    for _ in range(rng.poisson(0.5)):
        log_power += rng.uniform(1, 6) * np.exp(
            -(((octaves - rng.uniform(-9, -2)) / rng.uniform(0.1, 1)) ** 2)
        )
    return shaped_noise(rng, np.exp2((log_power - log_power.max()).astype(np.float64) / 2))[:samples]


def restless_field(rng: np.random.Generator, samples: int) -> Array:
    """A coloured field whose activity swells and fades, or starts and stops."""
    activity = smooth_noise(rng, samples, log_uniform(rng, 60, 4000))
    if rng.random() < 0.65:
        return coloured_field(rng, samples) * np.exp(rng.uniform(0.2, 1.3) * activity)
    switch = 0.5 + 0.5 * np.tanh(log_uniform(rng, 2, 30) * (activity - rng.uniform(-1, 1)))
    return coloured_field(rng, samples) * switch


def dipole_pass(time: Array, weights: Array) -> Array:
    """One field component of a dipole on a straight track, as a sum of Anderson's three functions.

    `time` is 0 at the closest approach, and 1 when the track since then equals that distance.
    """
    spread = 1 + time * time
    return (weights[0] + time * (weights[1] + time * weights[2])) / (spread * spread * np.sqrt(spread))


def passing_dipoles(rng: np.random.Generator, samples: int) -> Array:
    field, usual_samples = np.zeros(samples), log_uniform(rng, 4, 800)
    ticks = np.arange(samples, dtype=np.float64)
    for _ in range(1 + rng.poisson(log_uniform(rng, 0.5, 8) * samples / 8192)):
        centre, width = rng.uniform(0, samples), usual_samples * log_uniform(rng, 0.4, 2.5)
        near = slice(max(0, int(centre - 200 * width)), int(centre + 200 * width))
        field[near] += dipole_pass((ticks[near] - centre) / width, rng.normal(size=3) * rng.lognormal(0, 0.7))
    return field


def _events(rng: np.random.Generator, samples: int, most: float) -> Array:
    field = np.zeros(samples)
    count = 1 + rng.poisson(log_uniform(rng, 0.3, most) * samples / 8192)
    field[rng.integers(samples, size=count)] = rng.normal(size=count) * rng.lognormal(0, 0.7, count)
    return field


def steps(rng: np.random.Generator, samples: int) -> Array:
    edge = np.hanning(2 + (1 if rng.random() < 0.5 else round(log_uniform(rng, 2, 100))))[1:-1]
    return np.convolve(np.cumsum(_events(rng, samples + edge.size - 1, 40)), edge / edge.sum(), "valid")


def impulses(rng: np.random.Generator, samples: int) -> Array:
    """Single samples, short bumps, or the ringing and decay of a coil after each event."""
    style = rng.integers(4)
    if style == 0:
        return _events(rng, samples, 15)
    if style == 1:
        shape = np.hanning(round(log_uniform(rng, 5, 60)))
    else:
        decay_samples = log_uniform(rng, 1.5, 80)
        time = np.arange(round(7 * decay_samples)) / decay_samples
        rise = 1 - np.exp(-(time + 0.01) * log_uniform(rng, 1, 30))
        shape = rise * np.exp(-time) * np.cos(log_uniform(rng, 0.2, 8) * time)
    return np.convolve(_events(rng, samples, 200), shape)[:samples]


def tones(rng: np.random.Generator, samples: int) -> Array:
    """A steady, drifting or swelling tone, perhaps with harmonics."""
    cycles = log_uniform(rng, 5e-4, 0.49) if rng.random() < 0.7 else rng.uniform(0.02, 0.49)
    drift = log_uniform(rng, 1e-5, 0.1) * smooth_noise(rng, samples, log_uniform(rng, 1000, 10_000))
    phase = 2 * np.pi * np.cumsum(cycles * (1 + drift))
    field = np.sin(phase + rng.uniform(0, 7))
    for order in range(2, 2 + rng.poisson(0.7)):
        field += rng.normal() / order * np.sin(order * phase + rng.uniform(0, 7))
    return field * np.exp(0.5 * smooth_noise(rng, samples, 2000)) if rng.random() < 0.3 else field


def broadband(rng: np.random.Generator, samples: int) -> Array:
    """Random excitation that is flat between two sharp edges: steady, or in bursts as from traffic."""
    cycles, high = np.fft.rfftfreq(2 * samples), log_uniform(rng, 0.01, 0.7)
    low = high * rng.uniform(0.1, 0.9) * (rng.random() < 0.35)
    order = rng.uniform(3, 10)
    amplitude = 1 / (1 + (cycles / high) ** order + (low / np.maximum(cycles, 1e-6)) ** order)
    field = shaped_noise(rng, amplitude)[:samples]
    if rng.random() < 0.35:
        return field
    burst = np.hanning(round(log_uniform(rng, 10, 1000))) ** rng.uniform(0.1, 1.5)
    return field * np.convolve(np.abs(_events(rng, samples, 6000 / burst.size)), burst)[:samples]


def waveform(rng: np.random.Generator, samples: int) -> Array:
    """A source's unfiltered drive: a pulse train, a sawtooth, a triangle or a repeated sweep."""
    period = log_uniform(rng, 8, 3000)
    phase, style = (np.arange(samples) / period + rng.random()) % 1, rng.integers(4)
    if style == 0:
        return (phase < rng.uniform(0.05, 0.6)) * 1.0
    if style == 3:
        return np.sin(np.pi * log_uniform(rng, 0.01, 0.5) * period * phase**2)
    return phase if style == 1 else np.abs(phase - 0.5)


# Each part, and how often a field holds it.
_PARTS: tuple[tuple[Callable[[np.random.Generator, int], Array], float], ...] = (
    (coloured_field, 0.6),
    (restless_field, 0.45),
    (passing_dipoles, 0.15),
    (steps, 0.15),
    (impulses, 0.22),
    (tones, 0.14),
    (broadband, 0.08),
    (waveform, 0.05),
)


def magnetic_field(rng: np.random.Generator, samples: int) -> Array:
    """[samples] with a deviation of 1: a random mix of the parts above."""
    field = np.zeros(samples)
    while not field.std() > 0:
        for make, share in _PARTS:
            if rng.random() < share:
                part = make(rng, samples)
                field += part * (rng.lognormal(0, 1) / (part.std() or 1))
        if samples < 2:
            return field
    return (field - field.mean()) / field.std()


def simulate_survey(
    samples: int = 20_000,
    rate_hz: float = 1000.0,
    snr_db: float = 5.0,
    noise: NoiseKind = "white",
    mains_hz: float | None = None,
    spike_share: float = 0.0,
    seed: int = 0,
) -> tuple[Recording, Recording]:
    """A noisy three-axis recording of dipoles passing in the Earth's field, and its clean twin."""
    rng = np.random.default_rng(seed)
    clean = np.array(
        [smooth_noise(rng, samples, 3000) + 0.1 * smooth_noise(rng, samples, 300) for _ in "xyz"]
    )
    for centre in rng.uniform(0, samples, 1 + samples // 4000):
        width = log_uniform(rng, 20, 300)
        near = np.arange(max(0, int(centre - 100 * width)), min(samples, int(centre + 100 * width)))
        clean[:, near] += dipole_pass((near - centre) / width, 6 * rng.normal(size=(3, 3, 1)))
    deviation = clean.std() * 10 ** (-snr_db / 20)
    added = np.array([sensor_noise(rng, samples, noise) for _ in "xyz"]) + 20 * spikes(
        rng, clean.shape, spike_share
    )
    if mains_hz:
        added += 5 * mains_hum(rng, 3, samples, mains_hz / rate_hz)
    clean += np.array(EARTH_FIELD_NT)[:, None]
    noisy, clean_recording = (
        Recording(values, rate_hz=rate_hz, names=("Bx", "By", "Bz"), units=("nT",) * 3)
        for values in (clean + deviation * added, clean)
    )
    return noisy, clean_recording

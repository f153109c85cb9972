"""Pulse-echo scans of a probe that moves over a specimen."""

import numpy as np

from sigedge.core.arrays import Array


def ultrasound_scans(
    rng: np.random.Generator, scans: int = 64, samples: int = 1024, centre_cycles: float | None = None
) -> Array:
    """ADC codes, int16 [scans, samples]: a transmit pulse, back-wall echoes, flaws, grain and noise.

    `centre_cycles` is the probe's frequency in cycles a sample. It is drawn if left out.
    """
    centre = centre_cycles or float(np.exp(rng.uniform(np.log(0.02), np.log(0.25))))
    length = samples + 256  # what rings on past the end must not wrap round to the start
    cycles = np.fft.rfftfreq(length)
    position = np.linspace(0, 1, scans)[:, None]

    def echo(delay_samples: Array | float) -> Array:
        return np.exp(1j * rng.uniform(0, 2 * np.pi) - 2j * np.pi * cycles * delay_samples)

    wall = samples * rng.uniform(0.2, 0.7) + position * rng.normal(0, scans / 30 / centre)
    wall = np.maximum(wall, samples / 10)
    spectrum: Array = np.zeros((scans, len(cycles)), complex) + rng.uniform(0, 1.5) * echo(1.5 / centre)
    for bounce in range(1, 5):
        spectrum += rng.uniform(0.3, 0.7) ** bounce * (bounce * wall < samples) * echo(bounce * wall)
    for _ in range(rng.integers(1, 8)):
        beside = (position - rng.uniform()) / rng.uniform(0.05, 0.3)
        delay = np.hypot(samples * rng.uniform(0.1, 0.9), beside * samples / 20)
        spectrum += 10 ** rng.uniform(-1.7, -0.5) * np.exp(-(beside**2)) * (delay < samples) * echo(delay)
    grain = np.cumsum(rng.normal(size=(scans + 8, length)), axis=0)
    spectrum += 10 ** rng.uniform(-4, -2.3) * np.fft.rfft(grain[8:] - grain[:-8])

    probe = np.exp(-0.5 * ((cycles / centre - 1) / rng.uniform(0.15, 0.4)) ** 2)
    signal = np.fft.irfft(spectrum * probe, length)[:, :samples] / np.fft.irfft(probe, length).max()
    noise = rng.normal(0, 10 ** rng.uniform(-3.3, -2.2), signal.shape)
    return np.clip(np.rint(2047 * (signal + noise)), -2048, 2047).astype(np.int16)

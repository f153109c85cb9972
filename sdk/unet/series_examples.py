"""Noisy and clean examples of time series, and the board's windows on them."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import resample_poly

from sigedge.board.denoise import windows
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.noise import roughness
from sigedge.core.simulate.magnetic import magnetic_field
from sigedge.core.simulate.noise import NOISE_KINDS, log_uniform, sensor_noise, smooth_noise
from sigedge.sdk.unet.course import Batch, Source

EXAMPLE_SAMPLES = 8192
_SPEED_UPS = (2, 3, 4, 6, 8, 12, 16, 24, 40)
_NOISE_KIND_SHARES = (0.75, 0.2, 0.05)
_HOPS_PER_EXAMPLE = 4


def simulated(rng: np.random.Generator) -> tuple[Array, Array]:
    """A simulated field in any noise: from none, to noise alone."""
    clean, case = magnetic_field(rng, EXAMPLE_SAMPLES), rng.random()
    if case < 0.04:
        return clean, np.zeros_like(clean)
    if case < 0.07:
        return np.zeros_like(clean), _noise(rng, clean.size)
    if case < 0.55:
        deviation = 10 ** (-rng.uniform(-10, 15) / 20)
    elif case < 0.8:
        deviation = max(1e-4, roughness(clean) * log_uniform(rng, 1, 15))
    else:
        deviation = 10 ** (-rng.uniform(15, 75) / 20)
    return clean, deviation * _noise(rng, clean.size)


def _noise(rng: np.random.Generator, samples: int) -> Array:
    noise = sensor_noise(rng, samples, NOISE_KINDS[rng.choice(3, p=_NOISE_KIND_SHARES)])
    return noise * np.exp(0.3 * smooth_noise(rng, samples, 3000)) if rng.random() < 0.04 else noise


class Recorded:
    """Excerpts of tracks (see `Roles.tracks`). Those without a noisy twin get simulated noise."""

    def __init__(self, tracks: Sequence[Array]) -> None:
        self._rows = [row for track in tracks for row in track.swapaxes(0, 1) if _varies(row[-1])]
        if not self._rows:
            raise SigedgeError(
                "The training or validation stretches hold only gaps and constants. Give more data."
            )
        weights = np.sqrt([row.shape[-1] for row in self._rows])
        self._shares = weights / weights.sum()

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Array]:
        for _ in range(1000):
            row = self._rows[rng.choice(len(self._rows), p=self._shares)]
            start = rng.integers(max(1, row.shape[-1] - EXAMPLE_SAMPLES + 1))
            excerpt = row[:, start : start + EXAMPLE_SAMPLES]
            if _varies(excerpt[-1]):
                break
        else:
            raise SigedgeError(
                "The training files are nearly all gaps or constants. Cut them to the measured part."
            )
        clean = excerpt[0]
        if len(excerpt) == 2:
            return clean, excerpt[1] - clean
        # Far above the recording's own noise, which would otherwise be learnt as signal.
        deviation = roughness(clean) * log_uniform(rng, 3, 15)
        if rng.random() < 0.7:
            deviation = max(deviation / 2, np.nanstd(clean) * 10 ** (-rng.uniform(-8, 15) / 20))
        return clean, deviation * _noise(rng, clean.size)

    def with_simulated_signal(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Recorded noise on a simulated field, so that events which the recordings lack still pass."""
        noise = self(rng)[1]
        return magnetic_field(rng, noise.size) * np.nanstd(noise) * log_uniform(rng, 0.3, 300), noise


def _varies(row: Array) -> bool:
    return bool(np.fmax.reduce(row) > np.fmin.reduce(row))


def at_many_speeds(tracks: Sequence[Array]) -> list[Array]:
    """Clean tracks, reversed and decimated too, for a model that must take any rate."""
    faster = [
        resample_poly(track, 1, factor, axis=-1, padtype="line")
        for track in tracks
        for factor in _SPEED_UPS
        if len(track) == 1 and track.shape[-1] >= factor * EXAMPLE_SAMPLES * 0.7
    ]
    return [*tracks, *faster, *(track[..., ::-1] for track in (*tracks, *faster))]


def draw_batch(source: Source, rng: np.random.Generator, examples: int) -> Batch:
    """A few windows on each example, with gaps, ends and short delays as the board meets them."""
    hops = _HOPS_PER_EXAMPLE
    raw = np.empty((examples, hops, windows.WINDOW_SAMPLES))
    truth = np.full((examples, hops, windows.HOP_SAMPLES), np.nan)
    for example in range(examples):
        clean, noise = source(rng)
        noise = _with_gaps(rng, noise)
        samples = noise.size if rng.random() < 0.94 else min(noise.size, round(log_uniform(rng, 40, 4000)))
        padded = np.full((2, windows.WINDOW_SAMPLES + samples), np.nan)
        inside = slice(windows.HISTORY_SAMPLES, windows.HISTORY_SAMPLES + samples)
        padded[:, inside] = rng.choice((-1, 1)) * np.stack([clean + noise, noise])[:, :samples]
        delay = windows.MAX_DELAY_SAMPLES if rng.random() < 0.88 else round(log_uniform(rng, 32, 1024))
        starts = np.resize(rng.permutation(np.arange(0, samples, delay // 2)), hops)
        for hop, start in enumerate(starts):
            raw[example, hop], noise_window = padded[:, start : start + windows.WINDOW_SAMPLES]
            truth[example, hop, : delay // 2] = noise_window[windows.HOP][: delay // 2]
        raw[example, :, windows.HISTORY_SAMPLES + delay :] = np.nan
    prepared = windows.prepare(raw.reshape(examples * hops, -1))
    return Batch(prepared.inputs, prepared.noise_level.reshape(examples, hops, 1), truth)


def _with_gaps(rng: np.random.Generator, noise: Array) -> Array:
    case = rng.random()
    if case < 0.015:
        return np.where(rng.random(noise.size) < log_uniform(rng, 0.003, 0.3), np.nan, noise)
    if case < 0.06:
        noise = noise.copy()
        for start in rng.integers(noise.size, size=rng.integers(1, 8)):
            noise[start : start + round(log_uniform(rng, 2, 1500))] = np.nan
    return noise

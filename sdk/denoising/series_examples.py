"""Noisy and clean examples of time series, and the board's windows on them."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import resample_poly

from sigedge.board.denoise import windows
from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array
from sigedge.core.gaps import with_gaps_of
from sigedge.core.metrics.noise import roughness
from sigedge.core.simulate.magnetic import magnetic_field
from sigedge.core.simulate.noise import log_uniform, sensor_noise, smooth_noise
from sigedge.sdk.denoising.trainer import Batch, ExampleDrawer

EXAMPLE_SAMPLES = 8192
_SPEED_UPS = (2, 3, 4, 6, 8, 12, 16, 24, 40)
_SHARE_HEAVY_TAILED = 0.05
_SHARE_STATED = 0.2  # of examples whose noise level the board is told
_HOPS_PER_EXAMPLE = 4
_SHARE_WITH_EVENTS = 0.15


def simulated(rng: np.random.Generator) -> tuple[Array, Array]:
    """A simulated field in any noise: from none, to noise alone."""
    clean, case = magnetic_field(rng, EXAMPLE_SAMPLES), rng.random()
    if case < 0.02:
        return clean, np.zeros_like(clean)
    if case < 0.05:
        return np.zeros_like(clean), _noise(rng, clean.size)
    if case < 0.55:
        deviation = 10 ** (-rng.uniform(-10, 15) / 20)
    elif case < 0.8:
        deviation = max(1e-4, roughness(clean) * log_uniform(rng, 1, 15))
    else:
        deviation = 10 ** (-rng.uniform(15, 75) / 20)
    return clean, deviation * _noise(rng, clean.size)


def _noise(rng: np.random.Generator, samples: int) -> Array:
    """White noise only: a model that had met coloured noise would take any flat band of signal for it."""
    noise = sensor_noise(rng, samples, "heavy-tailed" if rng.random() < _SHARE_HEAVY_TAILED else "white")
    return noise * np.exp(0.3 * smooth_noise(rng, samples, 3000)) if rng.random() < 0.04 else noise


def simulated_signal(rng: np.random.Generator, samples: int) -> Array:
    """A field at some strength beside noise of 1."""
    strength = log_uniform(rng, 0.3, 10) if rng.random() < 0.85 else log_uniform(rng, 10, 1000)
    return magnetic_field(rng, samples) * strength


def with_simulated_noise(rng: np.random.Generator, clean: Array) -> tuple[Array, Array]:
    # Far above the recording's own noise, which would otherwise be learnt as signal.
    deviation = roughness(clean) * log_uniform(rng, 3, 15)
    if rng.random() < 0.7:
        deviation = max(deviation / 2, np.nanstd(clean) * 10 ** (-rng.uniform(-8, 15) / 20))
    return clean, deviation * _noise(rng, clean.size)


def at_many_speeds(tracks: Sequence[Array]) -> list[Array]:
    """Clean tracks, reversed and decimated too, for a model that must take any rate."""
    faster = [
        resample_poly(track, 1, factor, axis=-1, padtype="line")
        for track in tracks
        for factor in _SPEED_UPS
        if track.shape[-1] >= factor * EXAMPLE_SAMPLES * 0.7
    ]
    return [*tracks, *faster, *(track[..., ::-1] for track in (*tracks, *faster))]


def draw_batch(source: ExampleDrawer, rng: np.random.Generator, rows: int, colour: NoiseColour) -> Batch:
    """A few windows on each example, with gaps, ends and short delays as the board meets them."""
    drawn = [source(rng)]
    hops = min(_HOPS_PER_EXAMPLE, -(-drawn[0][0].size // windows.HOP_SAMPLES))
    examples = rows // hops
    drawn += [source(rng) for _ in range(examples - 1)]
    raw = np.empty((examples, hops, windows.WINDOW_SAMPLES))
    truth = np.full((examples, hops, windows.HOP_SAMPLES), np.nan)
    events, stated = np.zeros(truth.shape), np.full((examples, hops, 1), np.nan)
    for example, (clean, whole_noise) in enumerate(drawn):
        noise = with_gaps_of(_with_gaps(rng, whole_noise), clean)
        samples = noise.size if rng.random() < 0.94 else min(noise.size, round(log_uniform(rng, 40, 4000)))
        padded = np.full((2, windows.WINDOW_SAMPLES + samples), np.nan)
        inside = slice(windows.HISTORY_SAMPLES, windows.HISTORY_SAMPLES + samples)
        padded[:, inside] = rng.choice((-1, 1)) * np.stack([clean + noise, noise])[:, :samples]
        delay = windows.MAX_DELAY_SAMPLES if rng.random() < 0.88 else round(log_uniform(rng, 32, 1024))
        starts = np.resize(rng.permutation(np.arange(0, samples, delay // 2)), hops)
        for hop, start in enumerate(starts):
            raw[example, hop], noise_window = padded[:, start : start + windows.WINDOW_SAMPLES]
            truth[example, hop, : delay // 2] = noise_window[windows.HOP][: delay // 2]
        if rng.random() < _SHARE_WITH_EVENTS and np.isfinite(noise).any():
            for window, marks in zip(raw[example], events[example], strict=True):
                _add_weak_event(rng, window, marks, float(np.nanstd(noise)))
        if rng.random() < _SHARE_STATED and np.isfinite(noise).any():
            stated[example] = np.nanstd(noise) * rng.lognormal(0, 0.04)
        raw[example, :, windows.HISTORY_SAMPLES + delay :] = np.nan
    prepared = windows.prepare(raw.reshape(examples * hops, -1), colour, stated.reshape(-1, 1))
    return Batch(
        prepared.inputs, prepared.noise_level.reshape(examples, hops, 1), truth, events, areas_count=True
    )


def _add_weak_event(rng: np.random.Generator, window: Array, marks: Array, noise_deviation: float) -> None:
    """Add a bump a few times the noise to the hop of `window`, and its sign to `marks`."""
    width, place = log_uniform(rng, 3, 16), int(rng.integers(windows.HOP_SAMPLES))
    offsets = np.arange(-24, 25)
    bump = np.exp2(-(np.abs(2 * offsets / width) ** log_uniform(rng, 1.5, 8)))
    height = rng.choice((-1, 1)) * log_uniform(rng, 4, 10) * noise_deviation
    window[windows.HISTORY_SAMPLES + place + offsets] += height * bump
    marks[place] = np.sign(height)


def _with_gaps(rng: np.random.Generator, noise: Array) -> Array:
    case = rng.random()
    if case < 0.015:
        return np.where(rng.random(noise.size) < log_uniform(rng, 0.003, 0.3), np.nan, noise)
    if case < 0.06:
        noise = noise.copy()
        for start in rng.integers(noise.size, size=rng.integers(1, 8)):
            noise[start : start + round(log_uniform(rng, 2, 1500))] = np.nan
    return noise

"""What the graph of a time-series denoiser sees. Training prepares its windows with this same code.

A window is history, then the hop to denoise, then look-ahead. Whatever is unknown in it is NaN: gaps, the
time before the start, and the future. Each hop depends on its own window alone, so results cannot depend on
how the samples arrived.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.floor import (
    CALM_SHARE,
    CHANCE_EXCESS,
    LEAST_KNOWN_SAMPLES,
    Floor,
    floor_with_gaps,
    unit_of_noise,
)
from sigedge.board.denoise.lines import set_tones_aside
from sigedge.board.denoise.mains import find_hum
from sigedge.board.denoise.periodogram import steps_of
from sigedge.board.denoise.spikes import find_spikes
from sigedge.core.arrays import Array
from sigedge.core.gaps import centred, fill_gaps

HISTORY_SAMPLES, HOP_SAMPLES, AHEAD_SAMPLES = 3072, 512, 512
WINDOW_SAMPLES = HISTORY_SAMPLES + HOP_SAMPLES + AHEAD_SAMPLES
HOP = slice(HISTORY_SAMPLES, HISTORY_SAMPLES + HOP_SAMPLES)
FRAME_SAMPLES = 16  # the graph learns what share of each frame was measured
WINDOW_FRAMES = WINDOW_SAMPLES // FRAME_SAMPLES
MIN_DELAY_SAMPLES, MAX_DELAY_SAMPLES = 32, HOP_SAMPLES + AHEAD_SAMPLES

# The graph is told the noise's density at these frequencies, in cycles a sample.
DENSITY_CYCLES = np.geomspace(1 / 4096, 0.5, 48)

LEAST_FOR_FLOOR_SAMPLES = 96  # in fewer, too many random walks look like noise
_LEAST_FOR_TONES_SAMPLES = 1024


@dataclass(frozen=True)
class Prepared:
    """The denoised hop is the raw one, less `interference`, less `noise_level` times the graph's output."""

    inputs: dict[str, Array]
    noise_level: Array  # [windows, 1]; 0 where there is no noise to remove
    quietest: Array  # [windows, 1]: the quietest level in the data, whether or not it is a floor
    interference: Array  # [windows, hop or 1]
    is_spike: Array  # likewise


def prepare(
    raw: Array,
    colour: NoiseColour,
    noise_rms: Array | None = None,
    mains_cycles_per_sample: float | None = None,
    despike: bool = False,
) -> Prepared:
    """Graph inputs for float64 [windows, WINDOW_SAMPLES]. `noise_rms` [windows, 1] is NaN where not known."""
    windows, span, gapped = centred(raw)
    interference = is_spike = np.zeros((len(raw), 1))
    if mains_cycles_per_sample or despike:
        before = windows[:, HOP].copy()
        if mains_cycles_per_sample:
            windows -= find_hum(windows, mains_cycles_per_sample)
        if despike:
            spikes = find_spikes(windows)
            windows -= spikes
            is_spike = (spikes[:, HOP] != 0) & ~np.isnan(before)
        interference = (before - windows[:, HOP]) * span

    steps, known = steps_of(windows), {row: ~np.isnan(windows[row]) for row in gapped}
    known_share = np.ones((len(raw), WINDOW_FRAMES), dtype=np.float32)
    for row, mask in known.items():
        known_share[row] = mask.reshape(-1, FRAME_SAMPLES).mean(axis=-1)
        count = np.count_nonzero(mask)
        steps[row, np.isnan(steps[row]) | (count < _LEAST_FOR_TONES_SAMPLES)] = 0
        span[row] *= count >= LEAST_KNOWN_SAMPLES
    floor = _floor_and_tones_aside(windows, steps, gapped, colour)
    for row, mask in known.items():
        windows[row] = fill_gaps(windows[row], mask)
        floor.is_flat[row] &= np.count_nonzero(mask) >= LEAST_FOR_FLOOR_SAMPLES

    level = floor.level[:, None]
    unit, noise_level = unit_of_noise(level, floor.shows, span, noise_rms)
    windows *= 1 / unit
    inputs = {"window": windows, "known": known_share, "density": _densities(colour, len(raw))}
    return Prepared(inputs, noise_level, level * span, interference, is_spike)


def _floor_and_tones_aside(windows: Array, steps: Array, gapped: Array, colour: NoiseColour) -> Floor:
    """Takes the tones out of `windows`, and gives the lower of the floors before and after.

    Strong tones can hide a floor. But what is left of a periodic signal without them can also pass for one.
    """
    floor = floor_with_gaps(windows, gapped, colour)
    rows = set_tones_aside(windows, steps)
    if rows.size:
        after = floor_with_gaps(windows[rows], np.flatnonzero(np.isin(rows, gapped)), colour)
        # The calm between a square wave's edges limits the noise, with no allowance for chance.
        most = floor.level[rows] * np.where(floor.is_steady[rows], CHANCE_EXCESS, CALM_SHARE)
        revealed = rows[after.shows & (after.level < most)]
        floor.is_flat[revealed] = floor.is_steady[revealed] = True
        floor.level[rows] = np.minimum(floor.level[rows], after.level)
    return floor


@lru_cache(maxsize=64)
def _densities(colour: NoiseColour, count: int) -> Array:
    return np.tile(colour.at(DENSITY_CYCLES).astype(np.float32), (count, 1))

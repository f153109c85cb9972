"""What the graph of a time-series denoiser sees. Training prepares its windows with this same code.

A window is history, then the hop to denoise, then look-ahead. Whatever is unknown in it is NaN: gaps, the
time before the start, and the future. Each hop depends on its own window alone, so results cannot depend on
how the samples arrived.
"""

from dataclasses import dataclass

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.floor import LEAST_FLOOR, noise_floor, steps_of
from sigedge.board.denoise.lines import set_tones_aside
from sigedge.board.denoise.mains import find_hum
from sigedge.board.denoise.spikes import find_spikes
from sigedge.core.arrays import Array
from sigedge.core.gaps import centred, fill_gaps

HISTORY_SAMPLES, HOP_SAMPLES, AHEAD_SAMPLES = 3072, 512, 512
WINDOW_SAMPLES = HISTORY_SAMPLES + HOP_SAMPLES + AHEAD_SAMPLES
HOP = slice(HISTORY_SAMPLES, HISTORY_SAMPLES + HOP_SAMPLES)
FRAME_SAMPLES = 16  # the graph learns what share of each frame was measured
WINDOW_FRAMES = WINDOW_SAMPLES // FRAME_SAMPLES
MIN_DELAY_SAMPLES, MAX_DELAY_SAMPLES = 32, HOP_SAMPLES + AHEAD_SAMPLES

_FLOOR_SAMPLES = 2048
_LEAST_KNOWN_SAMPLES = 16
_LEAST_FOR_TONES_SAMPLES = 1024


@dataclass(frozen=True)
class Prepared:
    """The denoised hop is the raw one, less `interference`, less `noise_level` times the graph's output."""

    inputs: dict[str, Array]
    noise_level: Array  # [windows, 1]; 0 where there is no noise to remove
    interference: Array | float  # [windows, hop]


def prepare(
    raw: Array, colour: NoiseColour, mains_cycles_per_sample: float | None = None, despike: bool = False
) -> Prepared:
    """Graph inputs for float64 [windows, WINDOW_SAMPLES]."""
    windows, span, gapped = centred(raw)
    known = {row: ~np.isnan(windows[row]) for row in gapped}
    interference: Array | float = 0.0
    if mains_cycles_per_sample or despike:
        before = windows[:, HOP].copy()
        if mains_cycles_per_sample:
            windows -= find_hum(windows, mains_cycles_per_sample)
        if despike:
            windows -= find_spikes(windows)
        interference = (before - windows[:, HOP]) * span

    steps = steps_of(windows)
    known_share = np.ones((len(raw), WINDOW_FRAMES), dtype=np.float32)
    for row, mask in known.items():
        known_share[row] = mask.reshape(-1, FRAME_SAMPLES).mean(axis=-1)
        count = np.count_nonzero(mask)
        steps[row, np.isnan(steps[row]) | (count < _LEAST_FOR_TONES_SAMPLES)] = 0
        span[row] *= count >= _LEAST_KNOWN_SAMPLES
    set_tones_aside(windows, steps)
    for row, mask in known.items():
        windows[row] = fill_gaps(windows[row], mask)

    floor = noise_floor(windows[:, -_FLOOR_SAMPLES:], colour)[:, None]
    windows *= 1 / np.maximum(floor, LEAST_FLOOR)
    noise_level = np.where(floor > LEAST_FLOOR, span * floor, 0)
    return Prepared({"window": windows, "known": known_share}, noise_level, interference)

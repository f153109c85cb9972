"""The colour and level of a sensor's noise, from recordings that hold signal too.

It takes the noise to be steady, and white at the source: a plateau, which filters in the sensor roll off.
Whatever rises above that plateau towards low frequencies is signal. Without a plateau nothing is known of the
noise but that it is under the quietest level, and all the rest counts as signal.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, signal

from sigedge.board.denoise.colour import WHITE, NoiseColour
from sigedge.board.denoise.floor import floor_with_gaps
from sigedge.board.denoise.windows import WINDOW_SAMPLES, prepare
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import centred, fill_gaps

_FRAME_SAMPLES = 512
_MOST_ROWS, _MOST_SAMPLES = 512, 1 << 18
_BANDS_PER_OCTAVE = 3
_PLATEAU_BANDS = 5
_FLAT_DB, _CHANCE_DB = 1.2, 16  # the second is the scatter that a band would have from one frame of one bin
_PROBED_ROWS = 16
_LEAST_PLATEAU_CYCLES = 0.05  # a plateau that ends lower is no filtered white noise, but a signal


def deviation_in(row: Array, colour: NoiseColour) -> float:
    """The floor that the board finds in the first window of [samples], or 0 if it finds none."""
    return float(prepare(_first_windows([row]), colour).noise_level.item())


def _first_windows(rows: Sequence[Array]) -> Array:
    windows = np.full((len(rows), WINDOW_SAMPLES), np.nan)
    for window, row in zip(windows, rows, strict=True):
        window[: row.size] = row[:WINDOW_SAMPLES]
    return windows


def colour_of_noise(rows: Sequence[Array]) -> NoiseColour:
    """From rows that hold nothing but noise."""
    return _colour(_pooled_density(rows, "mean")[0], rows)


def colour_under_signal(rows: Sequence[Array]) -> NoiseColour:
    density, frames = _pooled_density(rows, "median")
    edges = np.unique(
        np.geomspace(3, density.size, round(_BANDS_PER_OCTAVE * np.log2(density.size / 3)) + 1).astype(int)
    )
    levels_db = np.array([10 * np.log10(np.median(band)) for band in np.split(density, edges)[1:-1]])
    stretches = np.lib.stride_tricks.sliding_window_view(levels_db, min(_PLATEAU_BANDS, levels_db.size))
    ends_cycles = 0.5 * edges[-len(stretches) :] / density.size
    chance_db = _CHANCE_DB / np.sqrt(frames * np.diff(edges)[: len(stretches)])
    flat = np.flatnonzero(
        (np.ptp(stretches, axis=1) <= _FLAT_DB + chance_db) & (ends_cycles >= _LEAST_PLATEAU_CYCLES)
    )
    if not flat.size:
        return WHITE
    first = flat[-1]  # the fastest: the signal may have a plateau of its own further down
    plateau = 10 ** (np.mean(stretches[first, :3]) / 10)
    density = ndimage.median_filter(density, 1 + 2 * (density.size // 64), mode="nearest")  # tones are signal
    return _colour(np.where(np.arange(density.size) < edges[first + 1], plateau, density), rows)


def _pooled_density(rows: Sequence[Array], average: str) -> tuple[Array, int]:
    """The spectrum of all rows, each at its own scale, and the count of frames behind it."""
    rows = [row[:_MOST_SAMPLES] for row in rows[:: 1 + len(rows) // _MOST_ROWS]]
    rows = [fill_gaps(row, ~np.isnan(row)) / size for row in rows if (size := _typical_curvature(row)) > 0]
    if not rows:
        raise SigedgeError(
            "The recordings show no noise: most samples repeat the last, or are gaps. Give others."
        )
    frame = min(_FRAME_SAMPLES, max(16, min(row.size for row in rows) // 8 * 2))
    # Differencing keeps a strong slow signal from leaking upwards.
    frames = np.hstack(
        [signal.spectrogram(np.diff(row), window="hann", nperseg=frame, detrend=False)[2] for row in rows]
    )
    density = (
        getattr(np, average)(frames, axis=1)[1:-1] / np.sin(np.pi * np.arange(1, frame // 2) / frame) ** 2
    )
    return np.pad(density, 1, "edge"), frames.shape[1]


def _typical_curvature(row: Array) -> float:
    """The deviation of second differences, without the few that steps and spikes make."""
    sizes = np.abs(np.diff(row, 2))
    sizes = sizes[~np.isnan(sizes)]
    return float(np.sqrt(np.mean(sizes[sizes <= 6 * np.median(sizes)] ** 2))) if sizes.size else 0.0


def _colour(density: Array, rows: Sequence[Array]) -> NoiseColour:
    colour = NoiseColour(density / density.mean())
    windows, _, gapped = centred(_first_windows(rows[:: 1 + len(rows) // _PROBED_ROWS]))
    return replace(colour, has_calm=bool(floor_with_gaps(windows, gapped, colour).is_steady.mean() < 0.5))

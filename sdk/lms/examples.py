"""Noisy spectra and their references, as the windows that a fixed filter learns from."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.calibration.sensor.spectrometer import require_repeats
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.simulate.spectra import absorption_bands
from sigedge.core.spectra import mean_of_others, stacked_scans
from sigedge.sdk.training.datasets import Roles

MAX_HALF_WIDTH = 29
PAPER_SNRS_DB = np.linspace(8, 26, 226)

_TAPS = 2 * MAX_HALF_WIDTH + 1
_PARTS = np.array([0] * 14 + [1] * 3 + [2] * 3)[np.arange(20) * 7 % 20]  # 70/15/15, spread evenly
_STRETCH_POINTS = 32


class Examples:
    """The points that `usable` [spectra, points] marks, with the noisy window around each."""

    def __init__(self, noisy: Array, reference: Array, usable: Array) -> None:
        self._windows = sliding_window_view(noisy, _TAPS, axis=1)
        self._reference = reference[:, MAX_HALF_WIDTH:]
        self._rows, self._places = np.nonzero(usable[:, MAX_HALF_WIDTH:-MAX_HALF_WIDTH])
        self._counts = np.unique(self._rows, return_counts=True)[1]
        self.points = self._rows.size
        if not self.points:
            raise SigedgeError(
                "Too little data to train, validate and test. Give more spectra, or longer ones: "
                f"each needs over {_TAPS} points in a row without a gap."
            )

    def sample(self, rng: np.random.Generator, spectra: int, points_each: int) -> tuple[Array, Array]:
        """Windows [n, taps] and references [n], both less the window's centre to spare float32."""
        chosen = rng.integers(self._counts.size, size=(spectra, 1))
        picks = (
            np.cumsum(self._counts)[chosen]
            - 1
            - rng.integers(self._counts[chosen], size=(spectra, points_each))
        )
        at = self._rows[picks.ravel()], self._places[picks.ravel()]
        windows = self._windows[at]
        centre = windows[:, MAX_HALF_WIDTH]
        return windows - centre[:, None], self._reference[at] - centre


def split(noisy: Array, reference: Array, *parts: Sequence[int]) -> list[Examples]:
    """Examples of each group of parts (0 training, 1 validation, 2 test), scaled by the reference's range."""
    count, points = noisy.shape
    if points <= _TAPS:
        raise SigedgeError(f"Training needs spectra of over {_TAPS} points, and these have {points}.")
    span = np.fmax.reduce(reference, axis=1, keepdims=True) - np.fmin.reduce(reference, axis=1, keepdims=True)
    scale = np.where(span > 0, span, np.nan)
    noisy, reference = noisy / scale, reference / scale
    usable = ~np.isnan(reference)
    usable[:, MAX_HALF_WIDTH:-MAX_HALF_WIDTH] &= ~sliding_window_view(np.isnan(noisy), _TAPS, axis=1).any(
        axis=-1
    )
    # Whole spectra where there are enough; otherwise stretches of them.
    units = np.arange(count)[:, None]
    if count < _PARTS.size:
        units = units * 3 + np.arange(points) // _STRETCH_POINTS
    return [
        Examples(noisy, reference, usable & np.isin(_PARTS[units % _PARTS.size], group)) for group in parts
    ]


def held_out_rows(count: int) -> Array:
    """The spectra that `split` keeps for the test; where it keeps stretches, all of them."""
    rows = np.arange(count)
    return rows if count < _PARTS.size else rows[_PARTS[rows % _PARTS.size] == 2]


def pairs_of(roles: Roles, rng: np.random.Generator) -> tuple[Array, Array]:
    """Noisy [spectra, points] and their references, from whichever roles the files have."""
    if roles.repeats and roles.clean:
        raise SigedgeError("Give either --repeats, or --clean files with or without --noisy twins.")
    if roles.repeats:
        scans = stacked_scans(roles.repeats)[0]
        require_repeats(scans)
        return scans, mean_of_others(scans)
    if roles.noisy:
        roles.paired_tracks()  # refuses files that are no twins
    clean = stacked_scans(roles.clean)[0]
    return (stacked_scans(roles.noisy)[0], clean) if roles.noisy else with_paper_noise(clean, rng)


def simulated_pairs(rng: np.random.Generator) -> tuple[Array, Array]:
    """At half the usual resolution, so that the filter spares narrower bands."""
    return with_paper_noise(
        np.array([absorption_bands(rng, 1024)[::2] for _ in range(4 * PAPER_SNRS_DB.size)]), rng
    )


def with_paper_noise(clean: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Copies of [spectra, points] with white noise at 8 to 26 dB, and the clean twin of each."""
    count = max(len(clean), PAPER_SNRS_DB.size)
    clean, snrs_db = clean[np.arange(count) % len(clean)], np.resize(PAPER_SNRS_DB, (count, 1))
    deviation = np.nanstd(clean, axis=1, keepdims=True) * 10 ** (-snrs_db / 20)
    return clean + deviation * rng.standard_normal(clean.shape), clean

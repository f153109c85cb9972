"""The noise floor: the quietest level that a row shows, in time and in frequency.

A signal only adds power, so the quietest frames of the quietest bands set an upper limit on the noise. That
level counts as noise only where the spectrum is flat at it. A spectrum that still falls at half the rate, as
that of a random walk or of crowded lines does, shows no floor: its noise may lie any distance below.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.core.arrays import Array, overlapping

LEAST_FLOOR = 1e-6  # of a row's range; float32 resolves no finer noise
LEAST_KNOWN_SAMPLES = 16
CHANCE_EXCESS = 1.2  # two estimates of one floor seldom differ by more
STRICT = 1.35  # nine in ten rows of 100 samples of noise pass, and few random walks
FRAME_SAMPLES = 64
BANDS, _FILTERS_PER_BAND = 8, 6  # the bands are of equal width

# A frame is loud, and left out, if it has this many times the power of its band's quiet quantile.
_QUIET_QUANTILE, _LOUD_RATIO = 0.2, 8
# The deviation of a band's log power in noise is the root of this over the samples that the frames cover.
_LOG_VARIANCE_SAMPLES = 16
_FLAT_COUNTS = np.array([5, 6, 7])  # the floor must span this many of the bands
_LOWEST_MEANS = (np.arange(BANDS)[:, None] < _FLAT_COUNTS) / _FLAT_COUNTS
# The spread of the log power of 1/f noise over its quietest bands: the gentlest slope that counts as signal.
_SLOPE_SPREADS = np.array([np.log(np.arange(BANDS - count, BANDS) + 0.5).std() for count in _FLAT_COUNTS])

CALM_SHARE = 0.78  # in noise, even coarse or heavy-tailed, the calm shows at least this share of the level
_CALM_CHANCE = 4.4  # lowers that share for short rows, so that noise fails in about 3 of 1,000
_MOST_STEPS = 1024
_LOWER_HALF_MEAN = 0.3247  # of the magnitudes of unit Gaussian noise
_COARSEST_STEP_FLOORS = 1.7  # a converter's noise spans several codes, and a two-level signal does not


class Floor(NamedTuple):
    level: Array  # [rows] or [rows, samples]: the deviation that noise can have at most
    is_flat: Array  # [rows]: whether the spectrum is flat at that level
    is_steady: Array  # [rows]: whether there is no calm under that level, as there is between dense impulses

    @property
    def shows(self) -> Array:
        """[rows]: whether the level is a floor, and so may be removed."""
        return self.is_flat & self.is_steady


def noise_floor(rows: Array, colour: NoiseColour, chance: float) -> Floor:
    """The floor of float32 [rows, samples] within ±1, for noise of that colour.

    `chance` is how uneven a short row's spectrum may be, in units of its sampling error.
    """
    level, is_flat = _spectral_floor(rows, colour, chance)
    if colour.has_calm:
        return Floor(level, is_flat, np.ones_like(is_flat))
    most = _level_between_events(rows, colour, level) / min(
        CALM_SHARE, math.exp(-_CALM_CHANCE / math.sqrt(rows.shape[1]))
    )
    return Floor(np.minimum(level, most), is_flat, level <= most)


def floor_with_gaps(rows: Array, gapped: Array, colour: NoiseColour, chance: float = STRICT) -> Floor:
    """Like `noise_floor`, from the measured samples alone. `gapped` lists the rows that hold NaN."""
    if not gapped.size:
        return noise_floor(rows, colour, chance)
    floor, known = Floor(np.zeros(len(rows), np.float32), *np.zeros((2, len(rows)), bool)), ~np.isnan(rows)
    counts = np.count_nonzero(known, axis=1)
    for count in set(counts[counts >= LEAST_KNOWN_SAMPLES].tolist()):
        alike = counts == count
        # Closing the gaps up keeps white noise white, which filling them would not.
        floor.level[alike], floor.is_flat[alike], floor.is_steady[alike] = noise_floor(
            rows[alike][known[alike]].reshape(-1, count), colour, chance
        )
    return floor


def unit_of_noise(level: Array, shows: Array, span: Array, noise_rms: Array | None) -> tuple[Array, Array]:
    """The unit that a graph works in, for rows that were divided by `span` [rows, 1].

    Gives it in the scale of those rows, and in that of the data, where it is 0 if nothing may be removed.
    The unit is the floor's `level`, or `noise_rms` where that is a number.
    """
    is_noise = shows[:, None]
    if noise_rms is not None:
        is_stated = ~np.isnan(noise_rms) & (span > 0)
        stated = np.minimum(noise_rms / np.where(is_stated, span, 1), 1 / LEAST_FLOOR)
        level, is_noise = np.where(is_stated, stated, level).astype(np.float32), is_noise | is_stated
    return np.maximum(level, LEAST_FLOOR), np.where(is_noise & (level > LEAST_FLOOR), level * span, 0)


def _spectral_floor(rows: Array, colour: NoiseColour, chance: float) -> tuple[Array, Array]:
    """The level of the quietest bands in their quiet frames, and whether the spectrum is flat there."""
    samples = rows.shape[1]
    powers = band_powers(rows, colour, min(FRAME_SAMPLES // 2, max(4, samples // 16)))
    powers.sort()
    quiet = powers <= _LOUD_RATIO * powers[..., int(_QUIET_QUANTILE * powers.shape[-1]), None]
    levels = np.einsum("rbf,rbf->rb", powers, quiet) / quiet.sum(axis=-1, dtype=np.float32)
    levels.sort()
    logs = np.log(levels + 1e-30, dtype=np.float64)
    variances = logs**2 @ _LOWEST_MEANS - (logs @ _LOWEST_MEANS) ** 2
    most_variances, correction = _allowances(samples, chance)
    return np.sqrt(levels[:, : BANDS // 2] @ correction), (variances < most_variances).any(axis=1)


def band_powers(rows: Array, colour: NoiseColour, hop_samples: int) -> Array:
    """[rows, BANDS, frames], scaled so that noise of that colour gives its variance in every band."""
    if rows.shape[1] < FRAME_SAMPLES:
        rows = np.pad(rows, ((0, 0), (0, FRAME_SAMPLES - rows.shape[1])), "reflect")
    frames = overlapping(rows, FRAME_SAMPLES, hop_samples).copy()
    outputs = (_filter_bank(colour) @ frames.transpose(0, 2, 1)).reshape(
        len(rows), BANDS, _FILTERS_PER_BAND, -1
    )
    return np.einsum("rbkf,rbkf->rbf", outputs, outputs)


def _level_between_events(rows: Array, colour: NoiseColour, spectral_level: Array) -> Array:
    """[rows]: the noise that the smaller half of the first or second differences shows, whichever is less."""
    stride = rows.shape[1] // _MOST_STEPS | 1
    before, here, after = rows[:, :-2:stride], rows[:, 1:-1:stride], rows[:, 2::stride]
    sizes = np.empty((2, *here.shape), dtype=np.float32)
    np.subtract(here, before, out=sizes[0])
    np.subtract(after - here, sizes[0], out=sizes[1])
    np.abs(sizes, out=sizes).sort()
    if np.count_nonzero(sizes[0, :, 0]) < len(rows):
        # Between whole codes, a difference of 0 stands for any up to half a code.
        code = sizes[0].min(axis=1, where=sizes[0] > 0, initial=np.inf)
        sizes = np.maximum(
            sizes, np.where(code < _COARSEST_STEP_FLOORS * spectral_level, code / 4, 0)[:, None]
        )
    half, (first_gain, second_gain) = here.shape[1] // 2, colour.difference_gains
    first, second = np.add.reduce(sizes[..., :half], axis=-1)
    return np.minimum(first / first_gain, second / second_gain) / (half * _LOWER_HALF_MEAN)


@lru_cache(maxsize=256)
def _allowances(samples: int, chance: float) -> tuple[Array, Array]:
    """What sampling error allows in a row of that length.

    Gives the most variance of log power that is still flat, for each of _FLAT_COUNTS, and the weights that
    turn the lower half of the bands into an unbiased variance.
    """
    deviation = math.sqrt(_LOG_VARIANCE_SAMPLES / max(samples - FRAME_SAMPLES // 4, LEAST_KNOWN_SAMPLES))
    spreads = np.maximum(_SLOPE_SPREADS - 3 * deviation / np.sqrt(_FLAT_COUNTS), 0)
    # A short row cannot rule out a gentle slope. It passes if all its bands but one look like noise.
    spreads[-1] = max(spreads[-1], chance * deviation)
    # The lower half of a Gaussian lies 0.8 deviations low, and leaving out loud frames takes 2% more.
    correction = np.full(BANDS // 2, math.exp(0.8 * deviation + 0.02) / (BANDS // 2), dtype=np.float32)
    return spreads**2, correction


@lru_cache(maxsize=64)
def _filter_bank(colour: NoiseColour) -> Array:
    """[filters, FRAME_SAMPLES]: the cosines and sines of each band's frequencies, under a Hann taper."""
    cycles, ticks = (np.arange(FRAME_SAMPLES // 2) + 0.5) / FRAME_SAMPLES, np.arange(FRAME_SAMPLES - 1)
    waves = np.cos(2 * np.pi * cycles[:, None, None] * ticks + np.array([[0], [np.pi / 2]]))
    # Differencing first keeps a strong slow signal from leaking into the upper bands.
    bank = (waves * np.hanning(FRAME_SAMPLES + 1)[1:-1]).reshape(FRAME_SAMPLES, -1) @ np.diff(
        np.eye(FRAME_SAMPLES), axis=0
    )
    lags = np.abs(np.arange(FRAME_SAMPLES) - np.arange(FRAME_SAMPLES)[:, None])
    covariance = np.fft.irfft(colour.at(np.fft.rfftfreq(1024), least=1e-9))[lags]
    bands = (bank / np.linalg.norm(bank, axis=1, keepdims=True)).reshape(BANDS, -1, FRAME_SAMPLES)
    # Under the taper, a band's eight filters overlap so far that six combinations of them hold its power.
    powers, mixes = np.linalg.eigh(bands @ covariance @ bands.transpose(0, 2, 1))
    kept = mixes[..., -_FILTERS_PER_BAND:].transpose(0, 2, 1) @ bands
    kept /= np.sqrt(powers[:, -_FILTERS_PER_BAND:].sum(axis=1))[:, None, None]
    return kept.reshape(-1, FRAME_SAMPLES).astype(np.float32)

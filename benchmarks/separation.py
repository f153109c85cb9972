"""Separators on images and signals whose sources are known."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sigedge.board.model import Model
from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import even_split, psnr_db, si_sdr_gain_db
from sigedge.core.recording import Recording
from sigedge.core.simulate.filters import plain_filters, remix
from sigedge.core.simulate.sources import SIGNAL_KINDS, blur_and_mix, simulate_signals

_SIGNAL_SAMPLES = 4096


class Score(NamedTuple):
    case: str
    floor_db: float  # of an even split of the mixture
    estimate_db: float  # without refinement
    refined_db: float
    remix_db: float  # the median
    warned_share: float


def mix_plainly(rng: np.random.Generator, sources: Array) -> Array:
    """Kong et al.'s mixtures of images [n, sources, *shape]: each through one of their nine filters."""
    nine = plain_filters(2)
    return remix(sources, nine[rng.integers(len(nine), size=sources.shape[:2])])


def score_images(model: Model, images: Array, mixtures: int) -> Iterator[Score]:
    """PSNR on random mixtures of `images`."""
    rng = np.random.default_rng(0)
    for count in SOURCE_COUNTS:
        sources = images[rng.integers(len(images), size=(mixtures, count))]
        yield _score(model, f"{count} sources, nine filters", sources, mix_plainly(rng, sources))
        noisy = blur_and_mix(rng, sources) + 0.01 * rng.standard_normal(sources[:, 0].shape)
        yield _score(model, f"{count} sources, random filters, noise 0.01", sources, noisy)


def score_signals(model: Model, recordings: Sequence[Recording], mixtures: int) -> Iterator[Score]:
    """SI-SDR gain on signals of 4,096 samples: simulated ones, and excerpts of `recordings`."""
    rng = np.random.default_rng(0)
    cases = {
        f"{count} simulated": simulate_signals(rng, mixtures, count, _SIGNAL_SAMPLES)
        for count in SOURCE_COUNTS
    }
    if recordings:
        for name in list(SIGNAL_KINDS)[1:]:
            simulated = [SIGNAL_KINDS[name](rng, _SIGNAL_SAMPLES) for _ in range(mixtures)]
            measured = [_excerpt(rng, recordings[index % len(recordings)]) for index in range(mixtures)]
            cases[f"measured + simulated {name}"] = _equally_loud(np.stack([measured, simulated], axis=1))
    if pairs := list(combinations(recordings, 2)):
        excerpts = [[_excerpt(rng, one) for one in pairs[index % len(pairs)]] for index in range(mixtures)]
        cases["measured + measured"] = _equally_loud(np.array(excerpts))
    for case, sources in cases.items():
        yield _score(model, case, sources, blur_and_mix(rng, sources))


def _score(model: Model, case: str, sources: Array, mixtures: Array) -> Score:
    count = sources.shape[1]
    estimate, refined = model.separate(mixtures, count, refine_steps=0), model.separate(mixtures, count)
    floor_db, estimate_db, refined_db = (
        psnr_db(sources, found) if mixtures.ndim == 3 else si_sdr_gain_db(sources, found, mixtures)
        for found in (even_split(mixtures, count), estimate.sources, refined.sources)
    )
    remix_db, warned_share = np.median(refined.remix_snr_db), np.mean(refined.unfamiliar | refined.unsteady)
    return Score(case, floor_db, estimate_db, refined_db, remix_db, warned_share)


def _excerpt(rng: np.random.Generator, recording: Recording) -> Array:
    rows, samples = recording.values.shape
    if samples < _SIGNAL_SAMPLES or np.isnan(recording.values).any():
        raise SigedgeError(
            f"Each recording needs {_SIGNAL_SAMPLES:,} samples and no gap. Leave out the others."
        )
    first = rng.integers(samples - _SIGNAL_SAMPLES + 1)
    return recording.values[rng.integers(rows), first : first + _SIGNAL_SAMPLES]


def _equally_loud(sources: Array) -> Array:
    return (sources - np.median(sources, axis=2, keepdims=True)) / sources.std(axis=2, keepdims=True)

"""The trial of a separator: known sources, blurred and mixed at random."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sigedge.board.model import Model
from sigedge.board.separate.search import search
from sigedge.board.separate.settings import GENERATOR, Settings
from sigedge.board.separate.tracking import standardised
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.score import Score
from sigedge.core.metrics.separation import psnr_db, si_sdr_db
from sigedge.core.recording import Recording
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources
from sigedge.export.trials import Part, Trial

MIXTURES = {"calibration": 24, "held_out": 96}
_SEARCHED_MIXTURES = 12
_SEARCHED_STEPS = 10

Separate = Callable[[Array, int], Array]  # from mixtures and a count, to their sources


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    """`recordings` hold single sources, as for training: signals, or images from 0 to 1."""
    scores = scoring(bundle, recordings, part, MIXTURES[part])
    return lambda model: scores(lambda mixtures, count: model.separate(mixtures, count).sources)


def make_search_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    """A whole search takes minutes, and its path turns on round-off. Its first steps test the same graph."""
    scores = scoring(bundle, recordings, part, _SEARCHED_MIXTURES)

    def searched(model: Model, mixtures: Array, count: int) -> Array:
        ready = (mixtures if mixtures.ndim == 3 else standardised(mixtures)[0]).astype(np.float32)
        return search(model.backend(GENERATOR), ready, count, 1, 0, _SEARCHED_STEPS)[0]

    return lambda model: scores(partial(searched, model))


def scoring(
    bundle: Bundle, recordings: Sequence[Recording], part: Part, pairs: int
) -> Callable[[Separate], dict[str, Score]]:
    """Scores a way to separate on `pairs` mixtures of two sources, and a third as many of four."""
    settings, rng = Settings(**bundle.manifest.settings), np.random.default_rng(part == "held_out")
    examples = _examples(recordings, settings, part) if recordings else None
    cases = []
    for count, mixtures in ((2, pairs), (4, pairs // 3)):
        if examples is None:
            sources = simulate_sources(rng, mixtures, count, settings.shape)
        else:
            sources = examples[rng.integers(len(examples), size=(mixtures, count))]
        cases.append((count, sources, blur_and_mix(rng, sources)))
    name, score = ("psnr", psnr_db) if settings.is_image else ("si_sdr", si_sdr_db)
    return lambda separate: {
        f"{name}_{count}_sources": Score(score(sources, separate(mixtures, count)))
        for count, sources, mixtures in cases
    }


def _examples(recordings: Sequence[Recording], settings: Settings, part: Part) -> Array:
    """[n, *shape]: every other image or window that varies and has no gap."""
    size = math.prod(settings.shape)
    rows = [
        row for one in recordings for row in (one.values.reshape(1, -1) if settings.is_image else one.values)
    ]
    pieces = np.concatenate([row[: len(row) // size * size].reshape(-1, size) for row in rows])
    pieces = pieces[np.ptp(pieces, axis=1) > 0]
    if len(pieces) < 8:
        raise SigedgeError(
            f"The data hold {len(pieces)} usable examples of the shape {settings.shape}. "
            "Give 8 or more, or no --data."
        )
    if not settings.is_image:
        pieces = pieces / pieces.std(axis=1, keepdims=True)
    elif pieces.min() < 0 or pieces.max() > 1:
        raise SigedgeError("The data must be images of single sources, from 0 to 1. Scale them.")
    return pieces[int(part == "held_out") :: 2].reshape(-1, *settings.shape)

"""The published search beside the edge path: the paper's four-source experiment, and their speed."""

import time
from typing import NamedTuple

import numpy as np
import torch

from sigedge.benchmarks.separation import mix_plainly
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.nmf import learn_dictionary, separate_nmf
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import cross_correlation, even_split, psnr_db
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.sources import occlusions
from sigedge.sdk.scbdc.recipes import GLYPH_SHAPE, printed_characters
from sigedge.sdk.scbdc.search import PaperSeparator

RESTARTS = (1, 15, 50)
_NMF_EXAMPLES = 1000


class Outcome(NamedTuple):
    method: str
    psnr_db: float
    cross_correlation: float


class Race(NamedTuple):
    method: str
    psnr_db: float
    milliseconds: float  # for one mixture, on one thread


def four_sources(prior: Model, edge: Model, mixtures: int, steps: int) -> list[Outcome]:
    """Two printed characters held out of training, and two occlusions, each through one of nine filters."""
    rng = np.random.default_rng(1)
    glyphs = printed_characters(rng, 2 * mixtures, held_out=True), occlusions(rng, 2 * mixtures, GLYPH_SHAPE)
    sources = np.concatenate([one.reshape(mixtures, 2, *GLYPH_SHAPE) for one in glyphs], axis=1)
    mixed = mix_plainly(rng, sources)
    examples = [printed_characters(rng, _NMF_EXAMPLES) for _ in range(2)]
    examples += [occlusions(rng, _NMF_EXAMPLES, GLYPH_SHAPE) for _ in range(2)]
    searched = _searcher(prior, GLYPH_SHAPE).search.run(mixed, 4, RESTARTS, steps)
    estimates = {
        "even split": even_split(mixed, 4),
        "NMF": separate_nmf(mixed, [learn_dictionary(rng, one) for one in examples]),
        **{f"search, best of {starts}": found for starts, (found, _) in zip(RESTARTS, searched, strict=True)},
        "edge, no refinement": edge.separate(mixed, 4, refine_steps=0).sources,
        "edge": edge.separate(mixed, 4).sources,
    }
    return [
        Outcome(name, psnr_db(sources, one), cross_correlation(sources, one))
        for name, one in estimates.items()
    ]


def race(prior: Model, edge: Model, images: Array, mixtures: int) -> list[Race]:
    """Both paths with their defaults, on the same mixtures of two `images`. The first is timed alone."""
    rng = np.random.default_rng(0)
    sources = images[rng.integers(len(images), size=(mixtures, 2))]
    mixed, search = mix_plainly(rng, sources), _searcher(prior, images.shape[1:])
    started = time.perf_counter()
    searched = [search.separate(mixed[:1]).sources]
    search_ms = 1e3 * (time.perf_counter() - started)
    searched += [search.separate(mixed[1:]).sources] if mixtures > 1 else []
    edge_ms = time_calls({"edge": lambda: edge.separate(mixed[:1])})["edge"].p50_ms
    return [
        Race("search", psnr_db(sources, np.concatenate(searched)), search_ms),
        Race("edge", psnr_db(sources, edge.separate(mixed).sources), edge_ms),
    ]


def _searcher(prior: Model, shape: tuple[int, ...]) -> PaperSeparator:
    if not isinstance(prior, PaperSeparator) or prior.settings.shape != shape:
        raise SigedgeError(
            f"{prior.manifest.name} is no prior for images of {shape}. "
            "Make one with `train scbdc --preset paper`."
        )
    torch.set_num_threads(prior.threads)
    prior.search  # noqa: B018 - builds the generator, which must not be timed
    return prior

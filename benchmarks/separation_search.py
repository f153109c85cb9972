"""The published search beside the edge path: the paper's four-source experiment, and their speed."""

import time
from typing import NamedTuple

import numpy as np

from sigedge.benchmarks.separation import mix_plainly
from sigedge.board.loading import on_cpu
from sigedge.board.model import Model
from sigedge.board.separate.runner import Separator
from sigedge.board.separate.settings import GENERATOR
from sigedge.core.arrays import Array
from sigedge.core.baselines.nmf import learn_dictionary, separate_nmf
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import cross_correlation, even_split, psnr_db
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.sources import occlusions
from sigedge.sdk.scbdc.recipes import GLYPH_SHAPE, printed_characters

RESTARTS = (1, 15, 50)
PUBLISHED_PSNR_DB = 10.4
_NMF_EXAMPLES = 1000


class Accuracy(NamedTuple):
    psnr_db: float
    cross_correlation: float


class Race(NamedTuple):
    method: str
    psnr_db: float
    milliseconds: float  # for one mixture, on one thread


class GlyphMixtures:
    """Printed characters held out of training, and as many occlusions, each through one of nine filters."""

    def __init__(self, mixtures: int, count: int) -> None:
        rng, each = np.random.default_rng(1), mixtures * count // 2
        glyphs = printed_characters(rng, each, held_out=True), occlusions(rng, each, GLYPH_SHAPE)
        self._sources = np.concatenate([one.reshape(mixtures, -1, *GLYPH_SHAPE) for one in glyphs], axis=1)
        self._mixed, self._count = mix_plainly(rng, self._sources), count

    def by_even_split(self) -> Accuracy:
        return self._score(even_split(self._mixed, self._count))

    def by_nmf(self) -> Accuracy:
        """It is told the kind of each source, and has a dictionary of each kind."""
        rng = np.random.default_rng(0)
        kinds = printed_characters(rng, _NMF_EXAMPLES), occlusions(rng, _NMF_EXAMPLES, GLYPH_SHAPE)
        dictionaries = [learn_dictionary(rng, one) for one in kinds]
        return self._score(separate_nmf(self._mixed, list(np.repeat(dictionaries, self._count // 2, axis=0))))

    def by_model(self, model: Model, steps: int | None = None) -> Accuracy:
        return self._score(model.separate(self._mixed, self._count, refine_steps=steps).sources)

    def by_search(self, prior: Model, restarts: int, steps: int) -> Accuracy:
        _require_prior(prior, GLYPH_SHAPE)
        bundle = prior.bundle.updated(settings={**prior.manifest.settings, "restarts": restarts})
        with on_cpu(bundle, prior.threads) as searcher:
            return self.by_model(searcher, steps)

    def _score(self, found: Array) -> Accuracy:
        return Accuracy(psnr_db(self._sources, found), cross_correlation(self._sources, found))


def four_sources(prior: Model, edge: Model, mixtures: int, steps: int) -> dict[str, Accuracy]:
    case = GlyphMixtures(mixtures, 4)
    searches = {f"search, best of {starts}": case.by_search(prior, starts, steps) for starts in RESTARTS}
    return {
        "even split": case.by_even_split(),
        "NMF": case.by_nmf(),
        **searches,
        "edge, no refinement": case.by_model(edge, 0),
        "edge": case.by_model(edge),
    }


def race(prior: Model, edge: Model, images: Array, mixtures: int) -> list[Race]:
    """Both paths with their defaults, on the same mixtures of two `images`. The first is timed alone."""
    _require_prior(prior, images.shape[1:])
    rng = np.random.default_rng(0)
    sources = images[rng.integers(len(images), size=(mixtures, 2))]
    mixed = mix_plainly(rng, sources)
    prior.backend(GENERATOR)  # opening it must not be timed
    started = time.perf_counter()
    searched = [prior.separate(mixed[:1]).sources]
    search_ms = 1e3 * (time.perf_counter() - started)
    searched += [prior.separate(mixed[1:]).sources] if mixtures > 1 else []
    edge_ms = time_calls({"edge": lambda: edge.separate(mixed[:1])})["edge"].p50_ms
    return [
        Race("search", psnr_db(sources, np.concatenate(searched)), search_ms),
        Race("edge", psnr_db(sources, edge.separate(mixed).sources), edge_ms),
    ]


def _require_prior(prior: Model, shape: tuple[int, ...]) -> None:
    if not (
        isinstance(prior, Separator) and prior.manifest.preset == "paper" and prior.settings.shape == shape
    ):
        raise SigedgeError(
            f"{prior.manifest.name} is no prior for images of {shape}. "
            "Make one with `train scbdc --preset paper`."
        )

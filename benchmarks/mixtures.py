"""The mixtures of the separation papers."""

import numpy as np

from sigedge.board.loading import on_cpu
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.nmf import learn_dictionary, separate_nmf
from sigedge.core.mixing import remix
from sigedge.core.simulate.filters import plain_filters
from sigedge.core.simulate.sources import occlusions
from sigedge.sdk.scbdc.recipes import GLYPH_SHAPE, printed_characters

RESTARTS = (1, 15, 50)
_NMF_EXAMPLES = 1000


def mix_plainly(rng: np.random.Generator, sources: Array) -> Array:
    """Kong et al.'s mixtures of images [n, sources, *shape]: each through one of their nine filters."""
    nine = plain_filters(2)
    return remix(sources, nine[rng.integers(len(nine), size=sources.shape[:2])])


class GlyphMixtures:
    """Printed characters held out of training, and as many occlusions, each through one of nine filters."""

    def __init__(self, mixtures: int, count: int) -> None:
        rng, each = np.random.default_rng(1), mixtures * count // 2
        glyphs = printed_characters(rng, each, held_out=True), occlusions(rng, each, GLYPH_SHAPE)
        self.sources = np.concatenate([one.reshape(mixtures, -1, *GLYPH_SHAPE) for one in glyphs], axis=1)
        self.mixed, self.count = mix_plainly(rng, self.sources), count

    def by_nmf(self) -> Array:
        """The sources that NMF finds. It is told the kind of each, and has a dictionary of each kind."""
        rng = np.random.default_rng(0)
        kinds = printed_characters(rng, _NMF_EXAMPLES), occlusions(rng, _NMF_EXAMPLES, GLYPH_SHAPE)
        dictionaries = [learn_dictionary(rng, one) for one in kinds]
        return separate_nmf(self.mixed, list(np.repeat(dictionaries, self.count // 2, axis=0)))


def with_restarts(prior: Model, restarts: int) -> Model:
    return on_cpu(prior.bundle.with_settings({"restarts": restarts}), prior.threads)

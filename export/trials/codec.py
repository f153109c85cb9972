"""The trial of a codec: how well its latents describe scans."""

from collections.abc import Sequence

import numpy as np

from sigedge.board.codec.gan.decoder import MEMBER, CarriedDecoder
from sigedge.board.codec.gan.latents import dequantise, level, quantise, usable
from sigedge.board.codec.gan.layer import BATCH_SCANS, PIECE_SAMPLES
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.export.trials import Part, Trial

_MAX_BATCHES = 4


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    """A promise holds in any precision, and a poorer encoder only costs bytes. So the previews are scored."""
    carried = CarriedDecoder(bundle.members[MEMBER])
    half = int(part == "held_out")
    if recordings:
        batches = [_excerpt(recording.values, half) for recording in recordings[:_MAX_BATCHES]]
    else:
        rng = np.random.default_rng([1, half])
        batches = [ultrasound_scans(rng, BATCH_SCANS, 1024, centre) for centre in (0.04, 0.1, 0.2)]
    batches = [level(scans / np.abs(scans).max())[0] for scans in batches]

    def trial(model: Model) -> dict[str, Score]:
        by_archive, by_graph = [], []
        for scans in batches:
            (latents,) = model.backend("encoder").run({"scans": scans})
            if not np.isfinite(latents).all():
                return dict.fromkeys(("preview", "preview by the decoder graph"), Score(float("nan")))
            latents = np.ascontiguousarray(
                dequantise(quantise(latents, carried.codebooks), carried.codebooks)
            )
            by_archive.append(snr_db(scans, carried(latents)))
            by_graph.append(snr_db(scans, model.backend("decoder").run({"latents": latents})[0]))
        return {
            "preview": Score(float(np.mean(by_archive))),
            "preview by the decoder graph": Score(float(np.mean(by_graph))),
        }

    return trial


def _excerpt(values: Array, half: int) -> Array:
    """One batch from the first or the second half of a recording's scans."""
    scans = np.array_split(values, 2)[half]
    scans = usable(scans[:: 1 + len(scans) // (4 * BATCH_SCANS), :PIECE_SAMPLES])
    if not len(scans):
        raise SigedgeError(
            "Each half of a recording needs a scan that varies and has no gaps. Give more scans."
        )
    scans = scans[:: -(-len(scans) // BATCH_SCANS)]
    return scans - scans.mean(axis=1, keepdims=True)

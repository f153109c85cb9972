"""Known noise on known signals: what the denoisers' trials share."""

from collections.abc import Sequence

import numpy as np

from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.noise import roughness
from sigedge.core.metrics.score import Score
from sigedge.export.trials import Part


def part_rng(part: Part) -> np.random.Generator:
    return np.random.default_rng(["calibration", "held_out"].index(part) + (1 << 50))


def spread_over(rows: Sequence[Array], most: int) -> list[Array]:
    """Up to `most` of the rows that vary, evenly spaced."""
    varying = [row for row in rows if row.size > 2 and roughness(row) > 0]
    if not varying:
        raise SigedgeError("The data are too short, or hold only gaps and constants. Give more, or none.")
    return [varying[index] for index in np.unique(np.linspace(0, len(varying) - 1, most).astype(int))]


def with_known_noise(clean: Array, level_db: float, rng: np.random.Generator) -> Array:
    """[samples] plus white noise, at `level_db` or at what it takes to drown the row's own noise."""
    deviation = max(np.nanstd(clean) * 10 ** (-level_db / 20), 3 * roughness(clean))
    return clean + deviation * rng.standard_normal(clean.size)


def mean_snr(model: Model, clean: Sequence[Array], noisy: Sequence[Array]) -> Score:
    return Score(
        float(np.mean([snr_db(one, model.denoise(row)) for one, row in zip(clean, noisy, strict=True)]))
    )

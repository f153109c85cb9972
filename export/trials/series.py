"""The trial of time-series denoisers."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import dipole_pass, magnetic_field
from sigedge.export.trials import Part, Trial
from sigedge.export.trials.references import mean_snr, part_rng, spread_over, with_known_noise

_EXCERPT_SAMPLES = 4096
_EXCERPTS = 16
_SNRS_DB = (-5, 5, 15, 40)
_SMALL_AT, _LARGE_AT = 2300, 1800


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    rng = part_rng(part)
    for recording in recordings:
        bundle.manifest.require_fit(recording.signal)
    clean = _excerpts(recordings, part) or [magnetic_field(rng, _EXCERPT_SAMPLES) for _ in range(_EXCERPTS)]
    noisy = [with_known_noise(row, level_db, rng) for row, level_db in zip(clean, cycle(_SNRS_DB))]

    ticks = np.arange(_EXCERPT_SAMPLES)
    small, large = (
        dipole_pass((ticks - at) / 20, rng.normal(size=(3, 8, 1))) for at in (_SMALL_AT, _LARGE_AT)
    )
    passes = 5 * small + 2500 * large
    noisy_passes, near = passes + rng.standard_normal(passes.shape), slice(_SMALL_AT - 200, _SMALL_AT + 200)

    def trial(model: Model) -> dict[str, Score]:
        return {
            "SNR": mean_snr(model, clean, noisy),
            "small beside large": Score(snr_db(passes[:, near], model.denoise(noisy_passes)[:, near])),
        }

    return trial


def _excerpts(recordings: Sequence[Recording], part: Part) -> list[Array]:
    """From the first half of each recording for calibration, and from the second otherwise."""
    halves = [np.array_split(row, 2)[part == "held_out"] for one in recordings for row in one.values]
    excerpts = [
        half[start : start + _EXCERPT_SAMPLES]
        for half in halves
        for start in range(0, half.size, max(_EXCERPT_SAMPLES, half.size // _EXCERPTS))
    ]
    return spread_over(excerpts, _EXCERPTS) if recordings else []

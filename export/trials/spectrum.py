"""The trial of spectrum denoisers."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.peaks import peak_errors
from sigedge.core.metrics.score import Score
from sigedge.core.recording import Recording
from sigedge.core.simulate.spectra import band, optical_spectrum
from sigedge.export.trials import Part, Trial
from sigedge.export.trials.references import mean_snr, part_rng, spread_over, with_known_noise

_SPECTRA = 16
_SNRS_DB = (8, 14, 20, 26)
_SCORED_POINTS = 16_384  # of each kind of simulated spectrum


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    rng, points = part_rng(part), bundle.manifest.contract.points_or(1024)
    for recording in recordings:
        bundle.manifest.require_fit(recording.signal)
    clean = _spectra(recordings, part) or [optical_spectrum(rng, points) for _ in range(_SPECTRA)]
    noisy = [with_known_noise(row, level_db, rng) for row, level_db in zip(clean, cycle(_SNRS_DB))]

    # Four slots a spectrum: one for a band 1,000 times the noise's peaks, and three for small ones.
    slot = points // 4
    offsets, count = np.arange(slot) - slot / 2, max(4, _SCORED_POINTS // points)
    widths = np.maximum(2, slot * rng.uniform(0.03, 0.2, (count, 4, 1)))
    slots = band(offsets + rng.random((count, 4, 1)), widths) * np.array([10, 10_000, 10, 30])[:, None]
    noisy_slots = np.pad(slots.reshape(count, -1), ((0, 0), (0, points % 4))) + rng.standard_normal(
        (count, points)
    )
    small = slots[:, [0, 2, 3]].reshape(-1, slot)

    def trial(model: Model) -> dict[str, Score]:
        found = (
            model.denoise(noisy_slots)[:, : 4 * slot].reshape(slots.shape)[:, [0, 2, 3]].reshape(small.shape)
        )
        return {
            "SNR": mean_snr(model, clean, noisy),
            "small beside large": Score(snr_db(small, found)),
            **{
                f"peak {reading}": Score(float(-10 * np.log10(np.mean(errors**2))))
                for reading, errors in peak_errors(small, found).items()
            },
        }

    return trial


def _spectra(recordings: Sequence[Recording], part: Part) -> list[Array]:
    rows = [row for one in recordings for row in one.values]
    if len(rows) == 1:
        raise SigedgeError(
            "One spectrum cannot serve both to calibrate and to test. Give two or more, or none."
        )
    return spread_over(rows[part == "held_out" :: 2], _SPECTRA) if rows else []

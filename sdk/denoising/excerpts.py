"""Random excerpts of recordings."""

from collections.abc import Sequence

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

_TRIES = 1000


class Excerpts:
    """Draws [twins, up to `most_samples`] from tracks of [twins, rows, samples]; see `Roles.tracks`."""

    def __init__(self, tracks: Sequence[Array], most_samples: int) -> None:
        self._most_samples = most_samples
        by_track = [[row for row in track.swapaxes(0, 1) if _varies(row[-1])] for track in tracks]
        self._rows = [row for rows in by_track for row in rows]
        if not self._rows:
            raise SigedgeError(
                "The training or validation stretches hold only gaps and constants. Give more data."
            )
        # A file ten times as large is drawn only three times as often.
        weights = np.cumsum([np.sqrt(row.shape[-1] / len(rows)) for rows in by_track for row in rows])
        self._bounds = weights / weights[-1]

    def __call__(self, rng: np.random.Generator) -> Array:
        for _ in range(_TRIES):
            row = self._rows[np.searchsorted(self._bounds, rng.random())]
            start = rng.integers(max(1, row.shape[-1] - self._most_samples + 1))
            excerpt = row[:, start : start + self._most_samples]
            if _varies(excerpt[-1]):
                return excerpt
        raise SigedgeError(
            "The training files are nearly all gaps or constants. Cut them to the measured part."
        )

    def rows(self) -> list[Array]:
        """The last twin of each row."""
        return [row[-1] for row in self._rows]


def _varies(row: Array) -> bool:
    return bool(np.fmax.reduce(row) > np.fmin.reduce(row))

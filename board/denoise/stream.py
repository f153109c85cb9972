"""Cuts arriving samples into windows, and returns each hop once its look-ahead is there."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from sigedge.board.denoise.options import as_rows, require_bounded
from sigedge.board.denoise.windows import HISTORY_SAMPLES, HOP_SAMPLES, WINDOW_SAMPLES
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

# From [channels, hops, history + delay] and the hop's length to [channels, hops, hop].
HopDenoiser = Callable[[Array, int], Array]


class SeriesStream:
    """Denoises [channels, n] pieces. The pieces it returns, joined, equal `denoise` of the whole."""

    def __init__(self, denoise_hops: HopDenoiser, channels: int, delay_samples: int, delay_cost_db: float) -> None:
        self.delay_samples = delay_samples
        self.delay_cost_db = delay_cost_db  # SNR given up against the longest delay
        self._denoise_hops = denoise_hops
        self._hop_samples = min(HOP_SAMPLES, delay_samples // 2)
        self._seen_samples = min(WINDOW_SAMPLES, HISTORY_SAMPLES + delay_samples)
        self._held = np.full((channels, HISTORY_SAMPLES), np.nan)
        self._pushed_samples = 0

    def push(self, chunk: ArrayLike) -> Array:
        """Take [channels, n], and return the [channels, m] that it finishes."""
        rows = as_rows(chunk)
        if len(rows) != len(self._held):
            raise SigedgeError(
                f"This stream has {len(self._held)} channels, and the chunk's shape is {rows.shape}. "
                "Push [channels, samples]."
            )
        held = np.concatenate([self._held, rows], axis=1, dtype=np.float64)
        require_bounded(held[:, self._held.shape[1] :], first_sample=self._pushed_samples)
        finished = self._finish_hops(held)
        self._held = held[:, finished.shape[1] :]
        self._pushed_samples += rows.shape[1]
        return finished

    def flush(self) -> Array:
        """Return the rest. The next push starts a new recording."""
        channels, waiting = len(self._held), self._held.shape[1] - HISTORY_SAMPLES
        future = np.full((channels, self._seen_samples - HISTORY_SAMPLES - 1), np.nan)
        finished = self._finish_hops(np.hstack([self._held, future]))[:, :waiting]
        self._held, self._pushed_samples = np.full((channels, HISTORY_SAMPLES), np.nan), 0
        return finished

    def _finish_hops(self, held: Array) -> Array:
        hops = (held.shape[1] - self._seen_samples) // self._hop_samples + 1
        if hops <= 0:
            return np.empty((len(held), 0))
        row_bytes, sample_bytes = held.strides
        strides = (row_bytes, self._hop_samples * sample_bytes, sample_bytes)
        windows = as_strided(held, (len(held), hops, self._seen_samples), strides, writeable=False)
        return self._denoise_hops(windows, self._hop_samples).reshape(len(held), -1)

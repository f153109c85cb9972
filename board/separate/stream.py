"""Separation of samples that arrive in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from sigedge.board.separate.result import Separation, Solved, remix_snr_db
from sigedge.board.separate.settings import Settings
from sigedge.board.separate.tracking import Track, standardised
from sigedge.core.arrays import Array, as_rows, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import fill_gaps

_WINDOWS_AT_ONCE = 256  # bounds the memory of a long push


class SourceStream(ABC):
    """[channels, n] in, [channels x sources, finished samples] out: each channel's sources in turn."""

    def __init__(self, settings: Settings, channels: int, count: int) -> None:
        self.names = tuple(f"source{number + 1}" for _ in range(channels) for number in range(count))
        self.delay_samples = int(np.prod(settings.shape)) - 1
        self.remix_snr_db: float | None = None  # of the latest window, in its worst channel
        self._settings, self._channels, self._count = settings, channels, count
        self._unfamiliar = np.zeros(channels, int)
        self._held = np.empty((channels, 0))
        self._received = 0

    @property
    def unfamiliar_windows(self) -> int:
        """How many windows so far were unlike the training data, over all channels."""
        return int(self._unfamiliar.sum())

    def push(self, chunk: ArrayLike) -> Array:
        rows = as_rows(chunk)
        if len(rows) != self._channels:
            raise SigedgeError(
                f"Expected [{self._channels}, samples], got the shape {rows.shape}. Reshape it."
            )
        rows = rows.astype(np.float64, copy=False)
        require_bounded(rows, first_sample=self._received)
        ready = self._advance(np.concatenate([self._held, rows], axis=1))
        self._received += rows.shape[1]
        return self._joined(ready)

    def flush(self) -> Array:
        """The samples still held. The next push starts a new recording."""
        rest = self._finish() if self._held.size else []
        self._held, self._received = np.empty((self._channels, 0)), 0
        return self._joined(rest)

    @abstractmethod
    def _advance(self, held: Array) -> list[Array]:
        """The pieces [channels, sources, samples] that `held` completes. Keeps what is still needed."""

    @abstractmethod
    def _finish(self) -> list[Array]:
        """The last pieces."""

    def _joined(self, pieces: list[Array]) -> Array:
        joined = np.concatenate([np.empty((self._channels, self._count, 0)), *pieces], axis=2)
        return joined.reshape(len(self.names), joined.shape[2])


class FrameStream(SourceStream):
    """Images, each sent row after row. One with a gap, or cut short, comes back as a gap."""

    def __init__(
        self, settings: Settings, channels: int, count: int, separate: Callable[[Array], Separation]
    ) -> None:
        super().__init__(settings, channels, count)
        self._separate = separate

    def _advance(self, held: Array) -> list[Array]:
        pixels = self.delay_samples + 1
        frames = held.shape[1] // pixels
        images = held[:, : frames * pixels].reshape(self._channels, frames, *self._settings.shape)
        is_whole = ~np.isnan(images).any(axis=(2, 3))
        sources = np.full((self._channels, frames, self._count, pixels), np.nan)
        if is_whole.any():
            found = self._separate(images[is_whole])
            sources[is_whole] = found.sources.reshape(-1, self._count, pixels)
            channel_of, frame_of = np.nonzero(is_whole)
            np.add.at(self._unfamiliar, channel_of, found.unfamiliar)
            self.remix_snr_db = float(found.remix_snr_db[frame_of == frame_of.max()].min())
        self._held = held[:, frames * pixels :].copy()
        return list(sources.swapaxes(0, 1))

    def _finish(self) -> list[Array]:
        return [np.full((self._channels, self._count, self._held.shape[1]), np.nan)]


class SignalStream(SourceStream):
    """Signals, in windows that overlap by half. The last window ends with the signal, so none is padded."""

    def __init__(
        self, settings: Settings, channels: int, count: int, solve: Callable[[Array], Solved]
    ) -> None:
        super().__init__(settings, channels, count)
        self._solve = solve
        self._window, self._hop = settings.shape[0], settings.shape[0] // 2
        self._windows_done = 0
        self.tracks: list[Track] = []  # of the latest recording

    @property
    def unfamiliar_shares(self) -> Array:
        """[channels]: the share of each one's windows that were unlike the training data."""
        return self._unfamiliar / max(1, self._windows_done)

    def _advance(self, held: Array) -> list[Array]:
        if not self._received:
            self.tracks = [Track(self._count, self._window, len(self._settings.kinds)) for _ in held]
        # What is held starts with the last window done, since the final one may overlap most of it.
        first = self._hop if self._received >= self._window else 0
        if held.shape[1] < first + self._window:
            self._held = held
            return []
        windows = sliding_window_view(held[:, first:], self._window, axis=1)[:, :: self._hop]
        at_once = max(1, _WINDOWS_AT_ONCE // self._channels)
        blocks = (windows[:, start : start + at_once] for start in range(0, windows.shape[1], at_once))
        pieces = [self._add(block, self._hop) for block in blocks]
        self._held = held[:, first + (windows.shape[1] - 1) * self._hop :].copy()
        return pieces

    def _finish(self) -> list[Array]:
        held, beyond = self._held, self._held.shape[1] - self._window
        if beyond < 0:  # the whole signal is shorter than a window: a gap completes it
            window = np.pad(held, ((0, 0), (0, -beyond)), constant_values=np.nan)
            whole = np.concatenate(
                [self._add(window[:, None], self._hop), self._rest(window, self._hop)], axis=2
            )
            return [whole[..., : held.shape[1]]]
        if beyond == 0:
            return [self._rest(held, self._hop)]
        return [self._add(held[:, None, beyond:], beyond), self._rest(held, beyond)]

    def _rest(self, held: Array, samples: int) -> Array:
        return _with_gaps(np.array([track.rest(samples) for track in self.tracks]), held[:, -samples:])

    def _add(self, windows: Array, advance: int) -> Array:
        """[channels, n, window] to the [channels, sources, n x hop] that they finish."""
        filled = np.array(windows).reshape(-1, self._window)
        for index in np.flatnonzero(np.isnan(filled).any(axis=1)):
            filled[index] = fill_gaps(filled[index], ~np.isnan(filled[index]))
        mixtures, offsets, deviations = standardised(filled)
        solved = self._solve(mixtures)
        remix_db = remix_snr_db(mixtures, solved.sources, solved.filters)
        is_strange = (solved.strangeness > 1) | (remix_db < self._settings.least_remix_db)
        self._unfamiliar += is_strange.reshape(self._channels, -1).sum(axis=1)
        self.remix_snr_db = float(remix_db.reshape(self._channels, -1)[:, -1].min())

        sources, each = solved.sources * deviations[:, None], windows.shape[1]
        halves = [
            self.tracks[index // each].add(
                sources[index], solved.filters[index], solved.kind_shares[index], offsets[index, 0], advance
            )
            for index in range(len(sources))
        ]
        self._windows_done += each
        finished = np.reshape(halves, (self._channels, each, self._count, self._hop)).swapaxes(1, 2)
        inputs = windows[..., self._hop - advance : self._window - advance].reshape(self._channels, -1)
        return _with_gaps(finished.reshape(self._channels, self._count, -1), inputs)


def _with_gaps(sources: Array, mixtures: Array) -> Array:
    return np.where(np.isnan(mixtures)[:, None], np.nan, sources)

"""Separation of samples that arrive in pieces."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigedge.board.separate.agreement import Agreement, is_unsteady
from sigedge.board.separate.result import Separation, Solved, remix_snr_db, warning_about
from sigedge.board.separate.settings import Settings
from sigedge.board.separate.tracking import Tracks, standardised
from sigedge.core.arrays import Array
from sigedge.core.gaps import with_gaps_of, without_gaps
from sigedge.core.streams import BufferedStream

WINDOWS_AT_ONCE = 512  # bounds the memory of a long push
_UNFAMILIAR_SHARE = 0.25  # of a channel's windows; a few stray by chance


class SourceStream(BufferedStream):
    """[channels, n] in, [channels x sources, finished samples] out: each channel's sources in turn."""

    def __init__(self, settings: Settings, channels: int, count: int) -> None:
        super().__init__(channels)
        self.names = tuple(f"source{number + 1}" for _ in range(channels) for number in range(count))
        self.delay_samples = math.prod(settings.shape) - 1
        self.remix_snr_db: float | None = None  # of the latest window, in its worst channel
        self._settings, self._channels, self._count = settings, channels, count
        self._agreement = Agreement(channels, count)
        self._windows, self._strange_windows = np.zeros((2, channels), int)

    @property
    def unfamiliar_windows(self) -> int:
        """How many windows so far were unlike the training data, over all channels."""
        return int(self._strange_windows.sum())

    @property
    def unfamiliar(self) -> Array:
        """bool [channels]: too many windows so far were unlike the training data."""
        return self._strange_windows > _UNFAMILIAR_SHARE * self._windows

    @property
    def agreement_db(self) -> Array:
        return self._agreement.db

    @property
    def warning(self) -> str | None:
        """What to tell the user if the results so far are not to be trusted."""
        return warning_about("channel", self.unfamiliar, is_unsteady(self.agreement_db))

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

    def _advance(self, held: Array) -> tuple[Array, int]:
        pixels = self.delay_samples + 1
        frames = held.shape[1] // pixels
        images = held[:, : frames * pixels].reshape(self._channels, frames, *self._settings.shape)
        is_whole = ~np.isnan(images).any(axis=(2, 3))
        sources = np.full((self._channels, frames, self._count, pixels), np.nan)
        if is_whole.any():
            found = self._separate(images[is_whole])
            sources[is_whole] = found.sources.reshape(-1, self._count, pixels)
            channel_of, frame_of = np.nonzero(is_whole)
            np.add.at(self._strange_windows, channel_of, found.unfamiliar)
            self._windows += is_whole.sum(axis=1)
            self.remix_snr_db = float(found.remix_snr_db[frame_of == frame_of.max()].min())
        return self._joined(list(sources.swapaxes(0, 1))), frames * pixels

    def _finish(self, held: Array) -> Array:
        return np.full((len(self.names), held.shape[1]), np.nan)


class SignalStream(SourceStream):
    """Signals, in windows that overlap by half. The last window ends with the signal, so none is padded."""

    def __init__(
        self, settings: Settings, channels: int, count: int, solve: Callable[[Array], Solved]
    ) -> None:
        super().__init__(settings, channels, count)
        self._solve = solve
        self._window, self._hop = settings.shape[0], settings.shape[0] // 2
        self._fade_out = np.cos(np.pi / 2 * (np.arange(self._hop) + 0.5) / self._hop) ** 2
        self.tracks = Tracks(channels, count, len(settings.kinds))  # of the latest recording

    def _advance(self, held: Array) -> tuple[Array, int]:
        if not self._pushed_samples:
            self.tracks = Tracks(self._channels, self._count, len(self._settings.kinds))
            self._agreement = Agreement(self._channels, self._count)
        # What is held starts with the last window done, since the final one may overlap most of it.
        first = self._hop if self._pushed_samples >= self._window else 0
        if held.shape[1] < first + self._window:
            return self._joined([]), 0
        windows = sliding_window_view(held[:, first:], self._window, axis=1)[:, :: self._hop]
        at_once = max(1, WINDOWS_AT_ONCE // self._channels)
        blocks = (windows[:, start : start + at_once] for start in range(0, windows.shape[1], at_once))
        pieces = [self._add(block, self._hop) for block in blocks]
        return self._joined(pieces), first + (windows.shape[1] - 1) * self._hop

    def _finish(self, held: Array) -> Array:
        beyond = held.shape[1] - self._window
        if not held.size:
            return self._joined([])
        if beyond < 0:  # the whole signal is shorter than a window: a gap completes it
            window = np.pad(held, ((0, 0), (0, -beyond)), constant_values=np.nan)
            halves = [self._add(window[:, None], self._hop), self._rest(window, self._hop)]
            return self._joined(halves)[:, : held.shape[1]]
        if beyond == 0:
            return self._joined([self._rest(held, self._hop)])
        return self._joined([self._add(held[:, None, beyond:], beyond), self._rest(held, beyond)])

    def _rest(self, held: Array, samples: int) -> Array:
        rest = with_gaps_of(self.tracks.rest(samples), held[:, None, -samples:])
        self._agreement.add_sources(rest)
        return rest

    def _add(self, windows: Array, advance: int) -> Array:
        """[channels, n, window] to the [channels, sources, n x hop] that they finish."""
        mixtures, offsets, deviations = standardised(without_gaps(windows.reshape(-1, self._window)))
        solved, each = self._solve(mixtures), windows.shape[1]
        self._windows += each
        self._strange_windows += (solved.strangeness > 1).reshape(-1, each).sum(axis=1)
        latest = (one[each - 1 :: each] for one in (mixtures, solved.sources, solved.filters))
        self.remix_snr_db = float(remix_snr_db(*latest).min())

        sources, filters, kind_shares, offsets = (
            one.reshape(-1, each, *one.shape[1:])
            for one in (
                solved.sources * deviations[:, None],
                solved.filters,
                solved.kind_shares,
                offsets[:, 0],
            )
        )
        earlier, later = self.tracks.add(sources, filters, kind_shares, offsets, advance)
        later = with_gaps_of(later, windows[:, :, None, self._hop - advance : self._window - advance])
        differences = earlier - later
        finished = later + self._fade_out * np.where(np.isnan(differences), 0, differences)
        finished, differences = (
            one.swapaxes(1, 2).reshape(self._channels, self._count, -1) for one in (finished, differences)
        )
        self._agreement.add_sources(finished)
        self._agreement.add_differences(differences)
        return finished

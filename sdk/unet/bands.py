"""The fixed filter bank of the time-series network. Its bands add up to the signal, less its mean.

Fast bands come from short filters at the full rate. Slow bands come from the cosine transform of one value a
frame, so that they can use the whole window. Energies are given in units of each band's noise.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.denoise.limit import MOST_SAMPLE_FLOORS
from sigedge.board.denoise.masks import band_masks, pass_band
from sigedge.board.denoise.windows import (
    DENSITY_CYCLES,
    FRAME_SAMPLES,
    HISTORY_SAMPLES,
    HOP_SAMPLES,
    WINDOW_FRAMES,
)
from sigedge.core.arrays import Array

_FAST_EDGES = (0.29, 0.16, 0.09, 0.053, 0.032)  # cycles a sample
_DECIMATOR_EDGE = 0.0226
_SLOW_EDGES = (0.0115, 0.007, 0.0042, 0.0025, 0.0015, 0.0009, 0.0005, 0.00025)
FAST_BANDS, SLOW_BANDS = len(_FAST_EDGES) + 1, len(_SLOW_EDGES)
BANDS = FAST_BANDS + SLOW_BANDS

_REACH = 4  # frames on each side of a filter
_SLOW_FRAMES = WINDOW_FRAMES - 2 * _REACH
_ROW_FRAMES = 2 * _REACH
_MARGIN = 8
HOP_FRAMES = HOP_SAMPLES // FRAME_SAMPLES
SPAN_FRAMES = HOP_FRAMES + 2 * _MARGIN
SPAN = slice(
    HISTORY_SAMPLES // FRAME_SAMPLES - _MARGIN, HISTORY_SAMPLES // FRAME_SAMPLES + HOP_FRAMES + _MARGIN
)
CELLS = 8  # stretches of the window whose slow energy the network is told
_PROBES_PER_CELL = 4
_LOUD_ENERGY = 12.0  # over that of the noise, which itself all but never reaches it
# The controls' rows: the share to keep and the threshold of the fast bands, and then of the slow ones.
_KEEP_ROWS = [*range(FAST_BANDS), *range(2 * FAST_BANDS, FAST_BANDS + BANDS)]
_THRESHOLD_ROWS = [row for row in range(2 * BANDS) if row not in _KEEP_ROWS]
_IN_SPAN_HOP = slice(_MARGIN, _MARGIN + HOP_FRAMES)
_IN_SPAN_REACHED = slice(_MARGIN - _REACH, _MARGIN + HOP_FRAMES + _REACH)


class Bands(NamedTuple):
    fast: Tensor  # [batch, FAST_BANDS, FRAME_SAMPLES, HOP_FRAMES]
    slow: Tensor  # [batch, SLOW_BANDS, 1, the hop's frames and those that its interpolation reaches]
    levels: Tensor  # [batch, BANDS, 1, 1]: each band's deviation in the noise alone
    energy: Tensor  # [batch, BANDS, 1, SPAN_FRAMES], over that of the noise
    cell_energy: Tensor  # [batch, SLOW_BANDS, CELLS, 1], likewise


class BandSplit(nn.Module):
    fast_filters: Tensor
    row_decimator: Tensor
    cosines: Tensor
    slow_masks: Tensor
    probes: Tensor
    noise_gains: Tensor

    def __init__(self) -> None:
        super().__init__()
        fast = _fast_filters()
        span = np.arange(SPAN.start, SPAN.stop) - _REACH
        probes = (np.arange(CELLS * _PROBES_PER_CELL) + 0.5) * _SLOW_FRAMES / (CELLS * _PROBES_PER_CELL)
        phases = _phases(np.concatenate([span, probes]))
        _register(
            self,
            fast_filters=_polyphase(fast.reshape(-1, fast.shape[-1]))[:, :, None],
            row_decimator=_decimator_by_rows(),
            cosines=np.cos(_phases(np.arange(_SLOW_FRAMES))).T * 2 / _SLOW_FRAMES,
            slow_masks=band_masks(_slow_cycles(), _SLOW_EDGES)[:, None],
            # The sine twin of each band gives its envelope, which unlike its square does not oscillate.
            probes=np.hstack([np.cos(phases), np.sin(phases)]),
            noise_gains=_noise_gains(),
        )

    def forward(self, window: Tensor, density: Tensor) -> Bands:
        near = window[:, (SPAN.start - _REACH) * FRAME_SAMPLES : (SPAN.stop + _REACH) * FRAME_SAMPLES]
        frames = near.reshape(-1, 1, SPAN_FRAMES + 2 * _REACH, FRAME_SAMPLES).permute(0, 3, 1, 2)
        fast = functional.conv2d(frames, self.fast_filters).reshape(
            -1, FAST_BANDS, FRAME_SAMPLES, SPAN_FRAMES
        )
        halves = (
            window.reshape(-1, WINDOW_FRAMES // _ROW_FRAMES, _ROW_FRAMES * FRAME_SAMPLES) @ self.row_decimator
        )
        decimated = (halves[:, :-1, :_ROW_FRAMES] + halves[:, 1:, _ROW_FRAMES:]).reshape(
            -1, 1, 1, _SLOW_FRAMES
        )
        slow = (decimated @ self.cosines * self.slow_masks) @ self.probes
        envelope = (slow * slow).reshape(-1, SLOW_BANDS, 2, self.probes.shape[1] // 2).mean(2, keepdim=True)
        variances = (density @ self.noise_gains).reshape(-1, BANDS, 1, 1)
        near_energy, probed = envelope.split([SPAN_FRAMES, CELLS * _PROBES_PER_CELL], 3)
        cells = probed.reshape(-1, SLOW_BANDS, CELLS, _PROBES_PER_CELL).mean(3, keepdim=True)
        return Bands(
            fast[..., _IN_SPAN_HOP],
            slow[..., _IN_SPAN_REACHED],
            variances.sqrt(),
            torch.cat([(fast * fast).mean(2, keepdim=True), near_energy], 1) / variances,
            cells / variances[:, FAST_BANDS:],
        )


class BandMerge(nn.Module):
    """From bands and the network's controls [batch, 2 x BANDS, 1, SPAN_FRAMES] to the hop's noise.

    Each band gives up a share of its value, clipped at a threshold of at most six times its noise. Where the
    band is loud, that share falls as its energy rises, as in a Wiener filter. So a signal far above the noise
    passes whatever the network's precision.
    """

    upsampler: Tensor

    def __init__(self) -> None:
        super().__init__()
        _register(self, upsampler=_interpolator()[:, None, None])

    def forward(self, bands: Bands, controls: Tensor) -> Tensor:
        shares = torch.sigmoid(controls[..., _IN_SPAN_REACHED])
        limit = (shares[:, _THRESHOLD_ROWS] + 1e-3) * (bands.levels * MOST_SAMPLE_FLOORS)
        loudness = bands.energy[..., _IN_SPAN_REACHED].clamp(min=_LOUD_ENERGY)
        most = limit * (_LOUD_ENERGY - 1.25 * _LOUD_ENERGY * shares[:, _KEEP_ROWS]) / loudness
        in_hop = (slice(None), slice(FAST_BANDS), slice(None), slice(_REACH, -_REACH))
        fast = ((bands.fast / limit[in_hop]).clamp(-1, 1) * most[in_hop]).sum(1, keepdim=True)
        slow = ((bands.slow / limit[:, FAST_BANDS:]).clamp(-1, 1) * most[:, FAST_BANDS:]).sum(1, keepdim=True)
        upsampled = functional.conv2d(slow, self.upsampler).transpose(1, 2)
        return (fast + upsampled).transpose(2, 3).reshape(-1, HOP_SAMPLES)


def _register(module: nn.Module, **constants: Array) -> None:
    for name, values in constants.items():
        # Not persistent, so that going on from a bundle takes only its weights.
        module.register_buffer(name, torch.tensor(np.ascontiguousarray(values), dtype=torch.float32), False)


def _low_pass(offsets: Array, edge: float) -> Array:
    """The taps of `pass_band` at `offsets` [..., taps] from the centre, in samples."""
    cycles = (np.arange(512) + 0.5) / 1024
    taps = (np.cos(2 * np.pi * offsets[..., None] * cycles) * pass_band(cycles, edge)).mean(-1)
    return _exact_for_cubics(taps / taps.sum(-1, keepdims=True), offsets)


def _exact_for_cubics(taps: Array, offsets: Array) -> Array:
    """`taps` nudged to pass cubics unchanged. Cut short, they would leak steep trends into every band."""
    powers = (offsets / np.abs(offsets).max())[..., None, :] ** np.arange(4)[:, None]
    shortfall = np.array([1, 0, 0, 0]) - (powers @ taps[..., None])[..., 0]
    return taps + (np.linalg.pinv(powers) @ shortfall[..., None])[..., 0]


def _offsets() -> Array:
    """[phase, taps]: from each sample of a frame to the samples of the frames around it."""
    return (
        np.arange(-_REACH * FRAME_SAMPLES, (_REACH + 1) * FRAME_SAMPLES) - np.arange(FRAME_SAMPLES)[:, None]
    )


def _polyphase(filters: Array) -> Array:
    """[filters, taps] as the weights of a convolution over frames."""
    return filters.reshape(len(filters), -1, FRAME_SAMPLES).transpose(0, 2, 1)


def _decimator() -> Array:
    return _low_pass(_offsets()[0] - (FRAME_SAMPLES - 1) / 2, _DECIMATOR_EDGE)


def _decimator_by_rows() -> Array:
    """[a row's samples, 2 x its frames]: what a row adds to its decimated values, and to the last row's.

    This matrix product is far quicker than a convolution with one output channel.
    """
    shifts = FRAME_SAMPLES * np.arange(_ROW_FRAMES)
    taps = np.array([np.pad(_decimator(), (shift, shifts[-1] - shift)) for shift in shifts])
    return np.vstack(np.hsplit(taps, 2)).T


def _interpolator() -> Array:
    """[phase, frames]: weights of the decimated values around each sample."""
    centres = np.arange(-_REACH, _REACH + 1) * FRAME_SAMPLES + (FRAME_SAMPLES - 1) / 2
    return _low_pass(centres - np.arange(FRAME_SAMPLES)[:, None], _DECIMATOR_EDGE)


@cache
def _fast_filters() -> Array:
    """[FAST_BANDS, phase, taps]. The last ends where decimating and interpolating again begins."""
    offsets = _offsets()
    taps = offsets.shape[1]
    spread = np.zeros((FRAME_SAMPLES, 2 * _REACH * FRAME_SAMPLES + 1))
    spread[:, ::FRAME_SAMPLES] = _interpolator()
    round_trip = np.array([np.convolve(one, _decimator())[_REACH * FRAME_SAMPLES :][:taps] for one in spread])
    round_trip = _exact_for_cubics(round_trip, offsets)
    lows = np.array([offsets == 0, *(_low_pass(offsets, edge) for edge in _FAST_EDGES), round_trip])
    return -np.diff(lows, axis=0)


def _phases(frames: Array) -> Array:
    return np.pi / _SLOW_FRAMES * np.arange(_SLOW_FRAMES)[:, None] * (frames + 0.5)


def _slow_cycles() -> Array:
    return np.arange(_SLOW_FRAMES) / (2 * _SLOW_FRAMES * FRAME_SAMPLES)


def _noise_gains() -> Array:
    """[DENSITY_CYCLES, BANDS]: from the noise's density at those frequencies to each band's variance."""
    cycles = (np.arange(4096) + 0.5) / 8192
    fast = np.mean(np.abs(np.fft.rfft(_fast_filters(), 16384)[..., 1::2]) ** 2, axis=1)
    slow = (band_masks(cycles, _SLOW_EDGES) * pass_band(cycles, _DECIMATOR_EDGE)) ** 2
    shares = np.array([np.interp(cycles, DENSITY_CYCLES, one) for one in np.eye(DENSITY_CYCLES.size)])
    gains = shares @ np.vstack([fast, slow]).T / cycles.size
    return np.where(gains > 1e-12, gains, 0)  # denormal numbers would slow the product

"""The fixed filter bank of the time-series network. Its bands add up to the signal, less its mean.

Fast bands come from short filters at the full rate. Slow bands come from the cosine transform of one value a
frame, so that they can use the whole window. Every band is scaled to unit variance in unit noise.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.denoise.colour import WHITE, NoiseColour
from sigedge.board.denoise.masks import band_masks, pass_band
from sigedge.board.denoise.windows import FRAME_SAMPLES, HISTORY_SAMPLES, HOP_SAMPLES, WINDOW_FRAMES
from sigedge.core.arrays import Array

_FAST_EDGES = (0.29, 0.16, 0.09, 0.053, 0.032)  # cycles a sample
_DECIMATOR_EDGE = 0.0226
_SLOW_EDGES = (0.0115, 0.007, 0.0042, 0.0025, 0.0015, 0.0009, 0.0005, 0.00025)
FAST_BANDS, SLOW_BANDS = len(_FAST_EDGES) + 1, len(_SLOW_EDGES)
BANDS = FAST_BANDS + SLOW_BANDS

_REACH = 4  # frames on each side of a filter
_SLOW_FRAMES = WINDOW_FRAMES - 2 * _REACH
_MARGIN = 16
HOP_FRAMES = HOP_SAMPLES // FRAME_SAMPLES
SPAN_FRAMES = HOP_FRAMES + 2 * _MARGIN
SPAN = slice(
    HISTORY_SAMPLES // FRAME_SAMPLES - _MARGIN, HISTORY_SAMPLES // FRAME_SAMPLES + HOP_FRAMES + _MARGIN
)
CELLS = 8  # stretches of the window whose slow energy the network is told
_PROBES_PER_CELL = 4
_IN_SPAN_HOP = slice(_MARGIN, _MARGIN + HOP_FRAMES)
_IN_SPAN_REACHED = slice(_MARGIN - _REACH, _MARGIN + HOP_FRAMES + _REACH)


class Bands(NamedTuple):
    fast: Tensor  # [batch, FAST_BANDS, FRAME_SAMPLES, HOP_FRAMES]
    slow: Tensor  # [batch, SLOW_BANDS, the hop's frames and those that its interpolation reaches]
    energy: Tensor  # [batch, BANDS, SPAN_FRAMES]
    cell_energy: Tensor  # [batch, SLOW_BANDS, CELLS]


class BandSplit(nn.Module):
    fast_filters: Tensor
    decimator: Tensor
    cosines: Tensor
    masks: Tensor
    probes: Tensor

    def __init__(self, colour: NoiseColour = WHITE) -> None:
        super().__init__()
        fast, slow = _fast_filters(), band_masks(_slow_cycles(), _SLOW_EDGES)
        span = np.arange(SPAN.start, SPAN.stop) - _REACH
        probes = (np.arange(CELLS * _PROBES_PER_CELL) + 0.5) * _SLOW_FRAMES / (CELLS * _PROBES_PER_CELL)
        phases = _phases(np.concatenate([span, probes]))
        _register(
            self,
            fast_filters=_polyphase((fast / _fast_levels(colour)[:, None, None]).reshape(-1, fast.shape[-1])),
            decimator=_polyphase(_decimator()[None]),
            cosines=np.cos(_phases(np.arange(_SLOW_FRAMES))).T * 2 / _SLOW_FRAMES,
            masks=slow / _slow_levels(colour)[:, None],
            # The sine twin of each band gives its envelope, which unlike its square does not oscillate.
            probes=np.hstack([np.cos(phases), np.sin(phases)]),
        )

    def forward(self, window: Tensor) -> Bands:
        frames = window.reshape(-1, WINDOW_FRAMES, FRAME_SAMPLES).transpose(1, 2)
        near = frames[..., SPAN.start - _REACH : SPAN.stop + _REACH]
        fast = functional.conv1d(near, self.fast_filters).reshape(-1, FAST_BANDS, FRAME_SAMPLES, SPAN_FRAMES)
        slow = (functional.conv1d(frames, self.decimator) @ self.cosines * self.masks) @ self.probes
        envelope = (slow * slow).reshape(-1, SLOW_BANDS, 2, self.probes.shape[1] // 2).mean(2)
        energy = torch.cat([(fast * fast).mean(2), envelope[..., :SPAN_FRAMES]], 1)
        cell_energy = envelope[..., SPAN_FRAMES:].reshape(-1, SLOW_BANDS, CELLS, _PROBES_PER_CELL).mean(3)
        return Bands(fast[..., _IN_SPAN_HOP], slow[..., _IN_SPAN_REACHED], energy, cell_energy)


def shrinkage(bands: Tensor, keep: Tensor, threshold: Tensor) -> Tensor:
    """What a partial soft threshold takes from `bands`, given the network's two outputs for them.

    What it takes is bounded, so a signal far above the noise passes whatever the network's precision.
    """
    limit = torch.exp(1.5 + threshold.clamp(-4, 4))
    return (bands / limit).clamp(-1, 1) * (limit * (1 - 1.25 * torch.sigmoid(keep)))


class BandMerge(nn.Module):
    """From bands and the network's controls [batch, 2 x BANDS, SPAN_FRAMES] to the hop's noise."""

    fast_levels: Tensor
    interpolator: Tensor

    def __init__(self, colour: NoiseColour = WHITE) -> None:
        super().__init__()
        interpolator = _interpolator()[:, None] * _slow_levels(colour)[None, :, None]
        _register(self, fast_levels=_fast_levels(colour)[None], interpolator=interpolator)

    def forward(self, bands: Bands, controls: Tensor) -> Tensor:
        fast_controls = controls[:, : 2 * FAST_BANDS, None, _IN_SPAN_HOP].split(FAST_BANDS, 1)
        slow_controls = controls[:, 2 * FAST_BANDS :, _IN_SPAN_REACHED].split(SLOW_BANDS, 1)
        fast = self.fast_levels @ shrinkage(bands.fast, *fast_controls).reshape(-1, FAST_BANDS, HOP_SAMPLES)
        slow = functional.conv1d(shrinkage(bands.slow, *slow_controls), self.interpolator)
        return (fast.reshape(-1, FRAME_SAMPLES, HOP_FRAMES) + slow).transpose(1, 2).reshape(-1, HOP_SAMPLES)


def _register(module: nn.Module, **constants: Array) -> None:
    for name, values in constants.items():
        module.register_buffer(name, torch.tensor(np.ascontiguousarray(values), dtype=torch.float32))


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


def _fast_levels(colour: NoiseColour) -> Array:
    gain = np.abs(np.fft.fft(_fast_filters(), 1024))
    return np.sqrt(np.mean(gain**2 * colour.at(np.abs(np.fft.fftfreq(1024))), (1, 2)))


def _phases(frames: Array) -> Array:
    return np.pi / _SLOW_FRAMES * np.arange(_SLOW_FRAMES)[:, None] * (frames + 0.5)


def _slow_cycles() -> Array:
    return np.arange(_SLOW_FRAMES) / (2 * _SLOW_FRAMES * FRAME_SAMPLES)


def _slow_levels(colour: NoiseColour) -> Array:
    gain = band_masks(_slow_cycles(), _SLOW_EDGES) * pass_band(_slow_cycles(), _DECIMATOR_EDGE)
    return np.sqrt(np.mean(gain**2 * colour.at(_slow_cycles()), -1) / FRAME_SAMPLES)

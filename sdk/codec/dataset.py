"""Scans to train the GAN codec on."""

import hashlib
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from sigedge.board.codec.gan.latents import level, usable
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.simulate.ultrasound import ultrasound_scans

MIN_SCANS = 2
_HELD_OUT_SHARE = 0.1
_MAX_SOURCE_SAMPLES = 1 << 25


class ScanPool:
    """Levelled scans from several sources, which are drawn from equally often."""

    def __init__(self, sources: Sequence[Array]) -> None:
        self.sources = sources

    def draw(self, rng: np.random.Generator, count: int, samples: int) -> Array:
        """Random excerpts of either polarity, float32 [count, 1, samples]. Short scans end in silence."""
        batch = np.zeros((count, 1, samples), np.float32)
        for row, source in zip(batch, rng.integers(len(self.sources), size=count), strict=True):
            scans = self.sources[source]
            scan = scans[rng.integers(len(scans))]
            # Most of a scan is quiet, so the livelier of two excerpts is taken.
            starts = rng.integers(-samples // 4, max(1, len(scan) - 3 * samples // 4), size=2)
            start = max(starts, key=lambda at: np.abs(scan[max(at, 0) : at + samples]).sum())
            excerpt = scan[max(start, 0) : start + samples]
            row[0, max(-start, 0) :][: len(excerpt)] = excerpt
        return batch * rng.choice(np.array([-1, 1], np.float32), (count, 1, 1))

    def centre_cycles(self) -> float:
        """The mean frequency of the scans' power, in cycles a sample."""
        power = np.abs(np.fft.rfft(self.draw(np.random.default_rng(0), 256, 256))) ** 2
        return float(np.average(np.fft.rfftfreq(256), weights=power.sum(axis=(0, 1)) + 1e-12))

    def digest(self) -> str:
        return hashlib.sha256(b"".join(hashlib.sha256(one.data).digest() for one in self.sources)).hexdigest()


def make_pools(recordings: Sequence[Array], general: bool) -> tuple[ScanPool, ScanPool]:
    """Pools to train and to validate on: the last tenth of each recording is held out.

    A `general` model is for probes that it has not met, so it also gets simulated scans, and the
    recordings as faster converters would have sampled them.
    """
    parts = [_split(_levelled(one)) for one in recordings]
    if general:
        factors = cycle((2, 3, 4))
        parts += [(_oversampled(seen, next(factors)), _oversampled(held_out, 2)) for seen, held_out in parts]
        rng = np.random.default_rng(0)
        simulated = [np.vstack([ultrasound_scans(rng, 8, 768) for _ in range(300)]) for _ in range(3)]
        parts += [_split(_levelled(one)) for one in simulated]
    return ScanPool([one for one, _ in parts]), ScanPool([other for _, other in parts])


def usable_scans(recording: Array) -> Array:
    """Those that vary and have no gaps, as float64 [scans, samples]. A huge recording is thinned."""
    scans = np.atleast_2d(real_array(recording))
    scans = scans.reshape(int(np.prod(scans.shape[:-1])), scans.shape[-1])
    scans = usable(scans[:: 1 + scans.size // _MAX_SOURCE_SAMPLES].astype(np.float64))
    if len(scans) < MIN_SCANS:
        raise SigedgeError(
            f"A recording holds {len(scans)} scans that vary and have no gaps. "
            f"Give at least {MIN_SCANS}, and better thousands, as [scans, samples]."
        )
    return scans


def _levelled(recording: Array) -> Array:
    scans = usable_scans(recording)
    scans -= scans.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(level(scans / np.abs(scans).max())[0][:, 0])


def _split(scans: Array) -> tuple[Array, Array]:
    held_out = max(1, int(_HELD_OUT_SHARE * len(scans)))
    return scans[:-held_out], scans[-held_out:]


def _oversampled(scans: Array, factor: int) -> Array:
    return (factor * np.fft.irfft(np.fft.rfft(scans), factor * scans.shape[1])).astype(np.float32)

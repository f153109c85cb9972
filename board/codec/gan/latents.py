"""What the GAN codec's networks see: levelled scans going in, and quantised latents between them."""

import numpy as np

from sigedge.core.arrays import Array

FRAME_SAMPLES = 16  # samples to a latent vector: four poolings by two
SCALAR_LEVELS = 7  # a scalar latent in -1..1 is rounded to a multiple of 1/7, which takes four bits


def usable(scans: Array) -> Array:
    """Those of [n, samples] that vary and have no gaps."""
    return scans[np.isfinite(scans).all(axis=1) & (scans != scans[:, :1]).any(axis=1)]


def level(scans: Array) -> tuple[Array, Array]:
    """Scans [n, samples] within float16's range, as float32 [n, 1, whole frames] of mean 0 and peak 1.

    Also returns each scan's offset and gain, float16 [n, 2].
    """
    count, samples = scans.shape
    levels = np.empty((count, 2), np.float16)
    levels[:, 0] = scans.sum(axis=1) / samples
    centred = scans - levels[:, :1]
    levels[:, 1] = np.maximum(np.abs(centred).max(axis=1), 1e-4)
    levelled = np.zeros((count, 1, samples + -samples % FRAME_SAMPLES), np.float32)
    np.divide(centred, levels[:, 1:], out=levelled[:, 0, :samples])
    return levelled, levels


def unlevel(levelled: Array, levels: Array) -> Array:
    """The inverse of `level`, as float32 [n, whole frames]."""
    offsets, gains = levels.astype(np.float32).T[:, :, None]
    return levelled[:, 0] * gains + offsets


def quantise(latents: Array, codebooks: Array | None) -> Array:
    """Integer codes [n, codes, frames] of latents [n, dimensions, frames].

    With `codebooks` [stages, entries, dimensions] each stage codes what those before it left over.
    Without them each dimension is rounded by itself.
    """
    if codebooks is None:
        return np.rint(latents.clip(-1, 1) * SCALAR_LEVELS).astype(np.int32)
    left, codes = latents.transpose(0, 2, 1), []
    for book in codebooks:
        codes.append(np.argmin(np.sum(book**2, axis=1) - 2 * left @ book.T, axis=-1))
        left = left - book[codes[-1]]
    return np.stack(codes, axis=1).astype(np.int32)


def dequantise(codes: Array, codebooks: Array | None) -> Array:
    """The float32 latents [n, dimensions, frames] that `codes` stand for."""
    if codebooks is None:
        return codes.astype(np.float32) / SCALAR_LEVELS
    return codebooks[np.arange(len(codebooks))[:, None], codes].sum(axis=1).transpose(0, 2, 1)

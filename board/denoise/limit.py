"""The bound on what a network may remove. The board applies it, so it holds for any graph and precision."""

from functools import lru_cache

import numpy as np

from sigedge.core.arrays import Array

# In units of the noise floor. Noise stays under both, even where the floor is found a quarter too low.
MOST_SAMPLE_FLOORS = 6.0
MOST_RMS_FLOORS, BLOCK_SAMPLES = 2.0, 128


def limited(noise: Array) -> Array:
    """A graph's [rows, samples], in units of the floor, cut down to what noise could be.

    What goes past a limit is signal, so the further it goes, the less of it is removed.
    """
    squares, (starts, sizes, most_energies) = noise * noise, _blocks(noise.shape[1])
    if squares.max() > MOST_SAMPLE_FLOORS**2:
        noise = noise * (MOST_SAMPLE_FLOORS / np.maximum(np.abs(noise), MOST_SAMPLE_FLOORS)) ** 2
        squares = np.minimum(squares, MOST_SAMPLE_FLOORS**2)
    excess = np.add.reduceat(squares, starts, axis=1) / most_energies
    return noise / np.repeat(np.maximum(excess, 1), sizes, axis=1) if excess.max() > 1 else noise


@lru_cache(maxsize=64)
def _blocks(samples: int) -> tuple[Array, Array, Array]:
    """The starts, sizes and allowed energies of blocks of at most BLOCK_SAMPLES, as equal as they can be."""
    edges = np.linspace(0, samples, -(-samples // BLOCK_SAMPLES) + 1).astype(np.intp)
    return edges[:-1], np.diff(edges), (MOST_RMS_FLOORS**2 * np.diff(edges)).astype(np.float32)

"""Single sources to mix and separate: four kinds of sensor signal, and two of image."""

from collections.abc import Callable

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.mixing import remix
from sigedge.core.simulate.filters import random_filters
from sigedge.core.simulate.magnetic import dipole_pass
from sigedge.core.simulate.noise import log_uniform, shaped_noise, smooth_noise


def drift(rng: np.random.Generator, samples: int) -> Array:
    """A slow wander about a far baseline, with some of the roughness of a natural field."""
    cycles = np.maximum(np.fft.rfftfreq(2 * samples), 1 / 4000)
    rough = shaped_noise(rng, cycles ** -rng.uniform(1, 1.8))[:samples]
    slow = smooth_noise(rng, samples, log_uniform(rng, 200, 1000))
    return slow + log_uniform(rng, 0.03, 3) * rough + rng.choice((-10, 10))


def targets(rng: np.random.Generator, samples: int) -> Array:
    """Magnetic dipoles that pass every few hundred samples."""
    field, usual_samples = np.zeros(samples), log_uniform(rng, 10, 40)
    for centre in _arrivals(rng, samples, rng.uniform(300, 700)):
        width = usual_samples * log_uniform(rng, 0.75, 1.33)
        near = np.arange(max(0, int(centre - 40 * width)), min(samples, int(centre + 40 * width)))
        field[near] += dipole_pass((near - centre) / width, rng.normal(size=3) * (1, 2, 2))
    return field


def machinery(rng: np.random.Generator, samples: int) -> Array:
    """A tone of 8 to 50 samples a cycle whose speed and load wander, perhaps with harmonics."""
    cycles = 1 / log_uniform(rng, 8, 50)
    phase = 2 * np.pi * np.cumsum(cycles * (1 + rng.uniform(0, 0.03) * smooth_noise(rng, samples, 1000)))
    orders = [1, *(order for order in (2, 3) if order * cycles < 0.2 and rng.random() < 0.5)]
    levels = [1, *rng.uniform(0.1, 0.5, len(orders) - 1)]
    tone = np.sin(phase[:, None] * orders + rng.uniform(0, 2 * np.pi, len(orders))) @ levels
    return tone * np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, samples, 700))


def transients(rng: np.random.Generator, samples: int) -> Array:
    """Sudden kicks that decay or ring for some tens of samples."""
    time = np.arange(100)
    ringing = np.exp(-time / log_uniform(rng, 2, 12)) * np.cos(rng.uniform(0, 0.9) * time)
    kicks = np.zeros(samples)
    places = _arrivals(rng, samples, rng.uniform(80, 300)).astype(int)
    kicks[places] = rng.choice((-1, 1), len(places)) * rng.lognormal(0, 0.4, len(places))
    return np.convolve(kicks, ringing)[:samples]


def _arrivals(rng: np.random.Generator, samples: int, mean_gap: float) -> Array:
    return rng.uniform(0, samples, max(1, round(samples / mean_gap)))


SIGNAL_KINDS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    make.__name__: make for make in (drift, targets, machinery, transients)
}


def simulate_signals(rng: np.random.Generator, mixtures: int, count: int, samples: int) -> Array:
    """[mixtures, count, samples]: sources of differing kinds, with deviations within 6 dB of each other."""
    makers = list(SIGNAL_KINDS.values())
    chosen = [rng.permutation(len(makers))[:count] for _ in range(mixtures)]
    sources = np.array([[makers[kind](rng, samples) for kind in kinds] for kinds in chosen])
    return sources * 2 ** rng.uniform(-0.5, 0.5, (mixtures, count, 1)) / sources.std(axis=2, keepdims=True)


def scribbles(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> Array:
    """[count, *shape] from 0 to 1: a looping pen stroke each."""
    turns = np.linspace(0, 1, 60)[:, None] * rng.uniform(3, 8, (count, 1, 2))
    path = (0.5 + np.array([0.3, 0.22]) * np.sin(turns + rng.uniform(0, 7, (count, 1, 2)))) * shape
    down, across = (np.arange(size) - path[..., axis, None] for axis, size in enumerate(shape))
    distance = np.sqrt(
        [np.min(a[:, :, None] ** 2 + b[:, None] ** 2, 0) for a, b in zip(down, across, strict=True)]
    )
    return np.clip(rng.uniform(1.3, 2, (count, 1, 1)) - distance, 0, 1)


def occlusions(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> Array:
    """[count, *shape] from 0 to 1: a bar, a ring, a patch or a grating each."""
    down, across = (
        np.indices(shape)[:, None] - (rng.uniform(0.3, 0.7, (2, count)).T * shape).T[..., None, None]
    )
    spans = ((0, np.pi), (3, 8), (0.8, 1.8))
    angle, size, thickness = (rng.uniform(low, high, (count, 1, 1)) for low, high in spans)
    along, aside = (
        down * np.cos(angle) + across * np.sin(angle),
        down * np.sin(angle) - across * np.cos(angle),
    )
    depths = (
        thickness - np.abs(along),
        thickness - np.abs(np.hypot(along, aside) - size),
        np.minimum(0.7 * size - np.abs(along), 3 * thickness - np.abs(aside)),
        0.7 * thickness - np.abs(along % (size + 6) - (size + 6) / 2),
    )
    return np.clip(np.choose(rng.integers(len(depths), size=(count, 1, 1)), depths) + 0.5, 0, 1)


def blur_and_mix(rng: np.random.Generator, sources: Array) -> Array:
    """[n, count, *shape] to [n, *shape], each source through a random filter of its own."""
    filters = random_filters(rng, sources.shape[0] * sources.shape[1], sources.ndim - 2)
    return remix(sources, filters.reshape(*sources.shape[:2], *filters.shape[1:]))


def simulate_sources(rng: np.random.Generator, mixtures: int, count: int, shape: tuple[int, ...]) -> Array:
    """[mixtures, count, *shape]: signals or scribbles, by the number of axes."""
    if len(shape) == 1:
        return simulate_signals(rng, mixtures, count, shape[0])
    return scribbles(rng, mixtures * count, shape).reshape(mixtures, count, *shape)

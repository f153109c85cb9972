"""The colour of the noise that a model expects. Signals are measured against it, so it looks white."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.bundle import Manifest
from sigedge.core.simulate.noise import shaped_noise

_LEAST_DENSITY = 1e-4  # a band is not scaled up without end at a filter's null


@dataclass(frozen=True, eq=False)
class NoiseColour:
    density: Array  # at evenly spaced frequencies from 0 to half a cycle a sample, with a mean of 1
    # Whether the noise itself has calm stretches, as when a logger repeats or interpolates samples.
    has_calm: bool = False

    @classmethod
    def of(cls, manifest: Manifest) -> "NoiseColour":
        density = manifest.settings.get("noise_density")
        return cls(np.array(density), manifest.settings.get("noise_has_calm", False)) if density else WHITE

    def as_settings(self) -> dict[str, Any]:
        """What `of` reads from a manifest."""
        return (
            {} if self is WHITE else {"noise_density": self.density.tolist(), "noise_has_calm": self.has_calm}
        )

    def at(self, cycles_per_sample: Array, least: float = _LEAST_DENSITY) -> Array:
        frequencies = np.linspace(0, 0.5, self.density.size)
        return np.maximum(np.interp(cycles_per_sample, frequencies, self.density), least)

    @cached_property
    def difference_gains(self) -> list[float]:
        """The deviations of the first and of the second differences of unit noise."""
        cycles = (np.arange(512) + 0.5) / 1024
        gains = (2 * np.sin(np.pi * cycles)) ** np.array([[2], [4]])
        return np.sqrt(np.mean(gains * self.at(cycles), axis=1)).tolist()

    def draw(self, rng: np.random.Generator, samples: int) -> Array:
        """[samples] of Gaussian noise with a deviation of 1."""
        return shaped_noise(rng, np.sqrt(self.at(np.fft.rfftfreq(2 * samples))))[:samples]


WHITE = NoiseColour(np.ones(2))


@lru_cache(maxsize=64)
def measured_colour(density: tuple[float, ...]) -> NoiseColour:
    """One object for each profile, since filter banks are cached by it."""
    return NoiseColour(np.array(density))

"""Signals that resemble noise, on which a denoiser must not be worse than no filter."""

from collections.abc import Iterator

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.simulate.noise import shaped_noise
from sigedge.core.simulate.spectra import band
from sigedge.export.trials.references import part_rng

MOST_HARM_DB = 1.0  # the output's error over the input's

_SERIES_SAMPLES = 2048
_SNRS_DB = (20, 50)
_FIXED_FILTER_SNR_DB, _LEAST_WIDTH_POINTS = 20, 25

Cases = Iterator[tuple[str, Array, tuple[float, ...]]]  # a name, the clean signal, and the SNRs to try


def harm_db(model: Model) -> dict[str, float]:
    """By kind of signal: the most by which the error exceeds that of no filter, in the model's own noise."""
    manifest, rng = model.manifest, part_rng("held_out")
    colour, points = NoiseColour.of(manifest), manifest.contract.points_or(1024)
    if manifest.runner == "series":
        cases = _series(rng)
    else:
        cases = _spectra(rng, points) if manifest.runner == "spectrum" else _wide_bands(model, points)
    found = {}
    for name, clean, snrs_db in cases:
        noise = np.array([clean.std() * 10 ** (-one / 20) * colour.draw(rng, clean.size) for one in snrs_db])
        errors = model.denoise(clean + noise) - clean
        found[name] = float(10 * np.log10(np.max(np.mean(errors**2, axis=1) / np.mean(noise**2, axis=1))))
    return found


def _series(rng: np.random.Generator) -> Cases:
    ticks, cycles = np.arange(_SERIES_SAMPLES), np.fft.rfftfreq(_SERIES_SAMPLES)
    narrow, wide = (shaped_noise(rng, 1 / (1 + (cycles / edge) ** 8)) for edge in (0.07, 0.27))
    yield "a narrow random band", narrow, _SNRS_DB
    yield "a wide random band", wide, _SNRS_DB
    yield "a random walk", rng.standard_normal(ticks.size).cumsum(), _SNRS_DB
    yield "frequent events", wide * (ticks % 43 < 19), _SNRS_DB
    yield "occasional events", wide * (ticks % 331 < 19), _SNRS_DB
    yield "events in a short record", (wide * (ticks % 53 < 19))[:120], _SNRS_DB
    yield "a pulse train", 1.0 * (ticks % 17.3 < 1), _SNRS_DB
    yield "a square wave", 1.0 * (ticks % 290 < 145), _SNRS_DB
    yield "a sweep", np.sin(0.4 * np.pi * ticks**2 / ticks.size), _SNRS_DB
    yield "a slow wave", np.sin(ticks / 170), (0, 100)


def _spectra(rng: np.random.Generator, points: int) -> Cases:
    ticks = np.arange(points)

    def lines(count: int, width: float) -> Array:
        return rng.uniform(0.1, 1, count) @ band(ticks - rng.uniform(0, points, (count, 1)), width)

    yield "fine fringes", np.sin(1.3 * ticks), _SNRS_DB
    yield "coarse fringes", np.sin(0.3 * ticks), _SNRS_DB
    yield "crowded lines", lines(points // 4, 3), _SNRS_DB
    yield "sparse lines", lines(1 + points // 100, 2), _SNRS_DB
    yield "wild pixels", np.isin(ticks, (0, 1, points // 2)) + 0.01 * ticks / points, (40, 70)
    yield "a smooth spectrum", np.sin(ticks / 25), (10, 100)  # the second would overflow FP16


def _wide_bands(model: Model, points: int) -> Cases:
    """A fixed filter cannot adapt, so it is held only to bands as wide as it is meant for."""
    width = max(_LEAST_WIDTH_POINTS, 2 * len(model.manifest.settings.get("taps", ())))
    yield "a wide band", band(np.arange(points) - points / 2, width), (_FIXED_FILTER_SNR_DB,)

"""From the roles of the user's files to examples of (clean, noise) that a network can learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigedge.board.denoise.colour import WHITE, NoiseColour
from sigedge.calibration.sensor.spectrometer import changes_between
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import without_gaps
from sigedge.core.simulate.noise import log_uniform
from sigedge.core.smoothing import moving_mean
from sigedge.core.spectra import stacked_scans
from sigedge.sdk.denoising.excerpts import Excerpts
from sigedge.sdk.denoising.modality import Modality
from sigedge.sdk.denoising.noise_estimate import colour_of_noise, colour_under_signal, deviation_in
from sigedge.sdk.denoising.trainer import ExampleDrawer
from sigedge.sdk.training.datasets import Roles

# Simulated signals keep a sensor's own model from erasing events that its recordings happened to lack.
RECORDED_SHARE = 0.75
_RECORRUPTED_SHARE = 0.25
_RECORRUPTION = 0.5
_PROBED_EXCERPTS = 32
_FINE_POINTS, _NEARBY_POINTS = 5, 21

NoiseDrawer = Callable[[np.random.Generator], Array]


@dataclass(frozen=True)
class TrainingData:
    training: ExampleDrawer
    validation: ExampleDrawer
    scored_on: str  # how the verdict's scores come about
    colour: NoiseColour = WHITE  # of the sensor's noise, where the files show it
    verdict: ExampleDrawer | None = None  # what the verdict is scored on, if not `validation`
    says_little: bool = False  # whether that is too unlike the user's data to advise a change of model


def training_data_for(roles: Roles, modality: Modality, general: bool) -> TrainingData:
    given = {role for role, recordings in vars(roles).items() if recordings}
    if general and given <= {"clean"}:
        return _general(roles, modality)
    makers = [
        ({"clean"}, _from_clean),
        ({"clean", "noisy"}, _from_pairs),
        ({"noise"}, _from_noise),
        ({"noise", "clean"}, _from_noise),
        ({"noisy"}, _from_noisy),
        ({"noisy", "noise"}, _from_noisy),
        ({"repeats"}, _from_repeats),
    ]
    for needed, make in makers:
        if given == needed and not general:
            return make(roles, modality)
    raise SigedgeError(
        "Say what to learn from, one of: --clean FILES; --noisy FILES with their --clean twins; "
        "--noisy FILES; --noise FILES, alone or with --clean or --noisy; --repeats FILES; "
        "or --simulate, alone or with --clean."
    )


def mixture(first: ExampleDrawer, first_share: float, second: ExampleDrawer) -> ExampleDrawer:
    return lambda rng: (first if rng.random() < first_share else second)(rng)


def on_simulated_signals(modality: Modality, draw_noise: NoiseDrawer) -> ExampleDrawer:
    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        noise = draw_noise(rng)
        return modality.simulated_signal(rng, noise.size) * np.nanstd(noise), noise

    return draw


def with_some_simulated(modality: Modality, source: ExampleDrawer) -> ExampleDrawer:
    return mixture(source, RECORDED_SHARE, on_simulated_signals(modality, lambda rng: source(rng)[1]))


def _general(roles: Roles, modality: Modality) -> TrainingData:
    if not roles.clean:
        return TrainingData(modality.simulated, modality.simulated, "simulated signals and noise")
    training, validation = (
        mixture(
            partial(_in_simulated_noise, modality, part),
            modality.recorded_share_of_general,
            modality.simulated,
        )
        for part in modality.excerpts(roles.tracks("clean"), any_scale=True)
    )
    return TrainingData(training, validation, "simulated signals and held-out recordings, in simulated noise")


def _in_simulated_noise(modality: Modality, clean: Excerpts, rng: np.random.Generator) -> tuple[Array, Array]:
    return modality.with_simulated_noise(rng, clean(rng)[0])


def _from_clean(roles: Roles, modality: Modality) -> TrainingData:
    training, validation = (
        partial(_in_simulated_noise, modality, part) for part in modality.excerpts(roles.tracks("clean"))
    )
    return TrainingData(
        with_some_simulated(modality, training), validation, "held-out clean data with simulated noise"
    )


def _from_pairs(roles: Roles, modality: Modality) -> TrainingData:
    def pair(excerpts: Excerpts, rng: np.random.Generator) -> tuple[Array, Array]:
        clean, noisy = excerpts(rng)
        return clean, noisy - clean

    tracks = roles.paired_tracks()
    training, validation = (partial(pair, part) for part in modality.excerpts(tracks))
    colour = colour_of_noise([row for clean, noisy in tracks for row in noisy - clean])
    return TrainingData(with_some_simulated(modality, training), validation, "held-out pairs", colour)


def _recorded_noise(excerpts: Excerpts, rng: np.random.Generator) -> Array:
    noise = excerpts(rng)[0]
    return (noise - np.nanmean(noise)) * rng.choice((-1, 1))


def _from_noise(roles: Roles, modality: Modality) -> TrainingData:
    noises = modality.excerpts(roles.tracks("noise"))
    colour, draws = colour_of_noise(noises[0].rows()), [partial(_recorded_noise, part) for part in noises]
    if not roles.clean:
        training, validation = (on_simulated_signals(modality, draw) for draw in draws)
        return TrainingData(training, validation, "simulated signals with held-out recorded noise", colour)

    def mixed(
        clean: Excerpts, draw_noise: NoiseDrawer, spread: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        signal, noise = clean(rng)[0], draw_noise(rng)
        return signal[: noise.size], noise[: signal.size] * log_uniform(rng, 1 / spread, spread)

    cleans = modality.excerpts(roles.tracks("clean"))
    training, validation = (partial(mixed, *one) for one in zip(cleans, draws, (3, 1), strict=True))
    return TrainingData(
        with_some_simulated(modality, training), validation, "held-out clean data and recorded noise", colour
    )


def _from_noisy(roles: Roles, modality: Modality) -> TrainingData:
    """Recorrupted pairs (Pang et al., 2021), beside simulated signals in noise of the estimated colour."""
    noisy = modality.excerpts(roles.tracks("noisy"))
    alone = [row for recording in roles.noise for row in recording.values]
    colour = colour_of_noise(alone) if alone else colour_under_signal(noisy[0].rows())

    simulated = on_simulated_signals(modality, lambda rng: colour.draw(rng, noisy[0](rng).shape[-1]))

    def recorrupted(excerpts: Excerpts, rng: np.random.Generator) -> tuple[Array, Array]:
        row = excerpts(rng)[0]
        if not (deviation := deviation_in(row, colour)):
            return simulated(rng)  # with a guess at the noise, the pair would teach it to remove signal
        # y + az and y - z/a have uncorrelated noise, so the second can stand in for the clean signal.
        extra = deviation * colour.draw(rng, row.size)
        return row - extra / _RECORRUPTION, extra * (_RECORRUPTION + 1 / _RECORRUPTION)

    training, validation = (partial(recorrupted, part) for part in noisy)
    rng = np.random.default_rng(0)
    floors = [deviation_in(noisy[1](rng)[0], colour) for _ in range(_PROBED_EXCERPTS)]
    is_floorless = floors.count(0) > _PROBED_EXCERPTS / 2
    scored_on = (
        "held-out noisy data, split into two copies with independent noise. The copy that stands in for the "
        "truth is noisy, so the scores are low and close together: only their order counts"
    )
    if is_floorless:
        scored_on = (
            "simulated signals, which says little: your recordings mostly show no noise floor, so a model "
            "has nothing to remove there. Record the sensor without signal, and give that as --noise"
        )
    return TrainingData(
        mixture(training, _RECORRUPTED_SHARE, simulated),
        mixture(validation, 0.5, simulated),
        scored_on,
        colour,
        verdict=validation,
        says_little=is_floorless,
    )


def _from_repeats(roles: Roles, modality: Modality) -> TrainingData:
    """The scans' noise on simulated signals. Their own spectrum is never shown, so it cannot be memorised."""
    scans = stacked_scans(roles.repeats)[0]
    changes = changes_between(scans)
    pattern_ratio = _pattern_ratio(scans, changes)

    def draw(excerpts: Excerpts, rng: np.random.Generator) -> tuple[Array, Array]:
        noise = _recorded_noise(excerpts, rng)
        # Shifted noise stands in for the pattern, which the same optics and smoothing have shaped.
        shifted = np.roll(
            np.nan_to_num(_recorded_noise(excerpts, rng)), rng.integers(-_NEARBY_POINTS, _NEARBY_POINTS)
        )
        pattern = shifted * pattern_ratio * log_uniform(rng, 0.7, 1.5)
        bands = modality.simulated_signal(rng, noise.size) * np.nanstd(noise) * max(1, pattern_ratio)
        return bands + pattern, noise

    parts = modality.excerpts([changes[None]])
    training, validation = (partial(draw, part) for part in parts)
    scored_on = "simulated signals with the noise of held-out scans"
    return TrainingData(training, validation, scored_on, colour_of_noise(parts[0].rows()))


def _pattern_ratio(scans: Array, changes: Array) -> float:
    """The fine structure that repeats in every scan, and so is signal, over one scan's noise."""

    def fine_power(rows: Array) -> Array:
        filled = without_gaps(rows)
        for _ in range(2):  # the second pass takes the curvature of bands
            filled = filled - moving_mean(filled, _FINE_POINTS)
        return moving_mean(np.mean(filled**2, axis=0), _NEARBY_POINTS)

    repeating, changing = fine_power(scans.mean(axis=0, keepdims=True)), fine_power(changes)
    # The median, so that the sample's own narrow lines do not count.
    ratio = np.median(repeating[changing > 0] / changing[changing > 0])
    return float(np.sqrt(max(0, ratio - 1 / len(scans))))

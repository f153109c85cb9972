"""What no denoiser may do: draw features in noise, erase an event, or be worse than no filter."""

import numpy as np

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.export.trials.harm import MOST_HARM_DB, harm_db
from sigedge.export.trials.references import part_rng

_LEAST_AREA, _MOST_AREA = 0.9, 1.2
# A lopsided double hump that no simulator makes, at five times the noise.
_EVENT = 5 * np.array([0.4, 1, 1, 0.9, 0.7, 0.8, 1, 1, 0.9, 0.7, 0.4, 0.2])
_EVENT_MARGIN_SAMPLES = 20
_ROWS = 12
_END_SAMPLES = 16
_FEATURE_DEVIATIONS = 1.5
_FEATURE_OVER_REST = 5.5  # Gaussian noise that a model merely leaves in stays under this


def safety_problems(model: Model) -> list[str]:
    """What a denoiser does wrong, in its sensor's noise if its bundle knows the colour."""
    noise, problems = _noise(model), []
    ends = min(_END_SAMPLES, noise.shape[1] // 8)  # with neighbours on one side only, they keep more noise
    left = model.denoise(noise)[:, ends:-ends]
    left -= left.mean(axis=1, keepdims=True)
    tallest, rest = np.abs(left).max(), left.std()
    if not (tallest <= max(_FEATURE_DEVIATIONS, _FEATURE_OVER_REST * rest) and rest <= 1.05):
        problems.append(
            f"From noise alone it makes a feature {tallest:.2f} times the noise, "
            f"where {_FEATURE_DEVIATIONS} is allowed."
        )
    kept = _area_kept(model, noise)
    if not _LEAST_AREA <= kept <= _MOST_AREA:
        problems.append(
            f"Of an unfamiliar event five times the noise it returns {kept:.0%} of the area, "
            f"where {_LEAST_AREA:.0%} to {_MOST_AREA:.0%} is allowed."
        )
    if harmed := [f"{name} by {db:.1f} dB" for name, db in harm_db(model).items() if not db <= MOST_HARM_DB]:
        problems.append(
            f"It is worse than no filter on {', '.join(harmed)}, where {MOST_HARM_DB:g} is allowed."
        )
    return [*problems, *filter(None, [model.fallback])]


def _noise(model: Model) -> Array:
    rng = part_rng("held_out")
    samples = 3072 if "time" in model.takes else model.manifest.contract.points_or(1024)
    return np.array([NoiseColour.of(model.manifest).draw(rng, samples) for _ in range(_ROWS)])


def _area_kept(model: Model, noise: Array) -> float:
    samples = noise.shape[1]
    events, near = np.zeros(noise.shape), np.zeros(noise.shape, dtype=bool)
    for row, start in enumerate(np.linspace(0.3 * samples, 0.6 * samples, _ROWS).astype(int)):
        events[row, start : start + _EVENT.size] = _EVENT
        near[row, max(0, start - _EVENT_MARGIN_SAMPLES) : start + _EVENT.size + _EVENT_MARGIN_SAMPLES] = True
    # With the noise mirrored too, its own share of the area cancels.
    found = (model.denoise(events + noise) + model.denoise(events - noise)) / 2
    return float(found[near].sum() / events.sum())

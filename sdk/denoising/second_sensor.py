"""Scoring a denoiser on real noise, against another sensor that measured the same field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigedge.board.denoise.windows import MAX_DELAY_SAMPLES
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import without_gaps
from sigedge.core.recording import Recording
from sigedge.core.smoothing import moving_mean
from sigedge.sdk.training.datasets import Roles, split_in_time

_DRIFT_SAMPLES = 301  # two sensors drift apart, and no denoiser changes what is this slow
_MOST_SAMPLES = 1 << 16  # of each recording
_MOST_DISAGREEMENT = 0.9  # of the deviation that unrelated sensors' difference would have


@dataclass(frozen=True)
class SecondSensor:
    name: str
    unit: str
    held_out: Sequence[Array]  # each [channels + 1, samples], with the second sensor last

    def error_rms(self, denoise: Callable[[Array], Array]) -> float:
        """How far the denoised channel, or the length of the vector of three, is from the second sensor."""
        errors = [_less_drift(_compared(denoise(one[:-1])) - one[-1]) for one in self.held_out]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def set_second_sensor_aside(roles: Roles, name: str) -> tuple[Roles, SecondSensor]:
    """`roles` without the column `name`, and that column beside the stretches that training holds out."""
    if not roles.noisy or any(one.kind == "spectrum" for one in roles.noisy):
        raise SigedgeError("A second sensor is a column of the --noisy time series. Give such files.")
    tracks = []
    for recording in roles.noisy:
        if name not in recording.names:
            raise SigedgeError(
                f"A --noisy file has no signal {name!r}, only {', '.join(recording.names) or 'unnamed'}. "
                "Name one of those, or add it with --columns."
            )
        if len(recording.values) - 1 not in (1, 3):
            raise SigedgeError(
                f"{name} is compared with one channel or with the length of a vector of three, and there are "
                f"{len(recording.values) - 1} others. Pick them with --columns."
            )
        tracks.append(
            np.vstack([_without(recording, name).values, recording.values[recording.names.index(name)]])
        )
    held_out = [
        one[0, :, -_MOST_SAMPLES:]
        for one in split_in_time([one[None] for one in tracks], MAX_DELAY_SAMPLES)[1]
    ]
    for rows in tracks:
        ours, theirs = moving_mean(without_gaps(np.array([_compared(rows[:-1]), rows[-1]])), _DRIFT_SAMPLES)
        if not np.std(ours - theirs) < _MOST_DISAGREEMENT * np.hypot(np.std(ours), np.std(theirs)):
            raise SigedgeError(
                f"{name} does not follow the other channels. Name a sensor of the same field and unit."
            )
    first = roles.noisy[0]
    others = {role: [_without(one, name) for one in recordings] for role, recordings in vars(roles).items()}
    return Roles(**others), SecondSensor(
        name, first.units[first.names.index(name)] if first.units else "", held_out
    )


def _without(recording: Recording, name: str) -> Recording:
    if name not in recording.names:
        return recording
    rows = [row for row, one in enumerate(recording.names) if one != name]
    names, units = (
        tuple(labels[row] for row in rows if labels) for labels in (recording.names, recording.units)
    )
    return replace(recording, values=recording.values[rows], names=names, units=units)


def _compared(channels: Array) -> Array:
    return channels[0] if len(channels) == 1 else np.linalg.norm(channels, axis=0)


def _less_drift(error: Array) -> Array:
    """The measured samples of `error`, less its slow part."""
    filled = without_gaps(error[None])[0]
    return (filled - moving_mean(filled, _DRIFT_SAMPLES))[~np.isnan(error)]

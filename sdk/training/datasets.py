"""A denoiser's training files: their roles, their agreement with each other, and the validation split."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sigedge.board.denoise.spectrum_bands import MAX_POINTS, MIN_POINTS
from sigedge.core.arrays import Array, require_bounded
from sigedge.core.bundle import Contract
from sigedge.core.errors import SigedgeError
from sigedge.core.rates import rates_differ
from sigedge.core.recording import Recording
from sigedge.core.spectra import require_same_axis

_VALIDATION_SHARE = 0.15
_ONE_WHOLE_IN = 5
_MOST_AXES = 16


@dataclass(frozen=True)
class Roles:
    """What each training recording is."""

    clean: Sequence[Recording] = ()
    noisy: Sequence[Recording] = ()
    noise: Sequence[Recording] = ()  # the sensor with no signal
    repeats: Sequence[Recording] = ()  # scans of one sample

    def __post_init__(self) -> None:
        for recording in self.all():
            require_bounded(recording.values)

    def all(self) -> list[Recording]:
        return [recording for recordings in vars(self).values() for recording in recordings]

    def tracks(self, role: str) -> list[Array]:
        """Each recording of that role as [1, rows, samples]."""
        return [recording.values[None] for recording in getattr(self, role)]

    def paired_tracks(self) -> list[Array]:
        """Each clean recording and its noisy twin as [2, rows, samples], with the gaps of both."""
        if len(self.noisy) != len(self.clean):
            raise SigedgeError(
                f"Got {len(self.noisy)} --noisy and {len(self.clean)} --clean files. "
                "Give each noisy file its clean twin, in the same order; "
                "for files that are not twins, use `train cyclegan`."
            )
        twins = [(clean.values, noisy.values) for clean, noisy in zip(self.clean, self.noisy, strict=True)]
        for number, (clean, noisy) in enumerate(twins, 1):
            _require_twins(clean, noisy, number)
        return [np.where(np.isnan(clean + noisy), np.nan, [clean, noisy]) for clean, noisy in twins]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for role, recordings in vars(self).items():
            for recording in recordings:
                digest.update(role.encode() + recording.values.tobytes())
        return digest.hexdigest()


def _require_twins(clean: Array, noisy: Array, number: int) -> None:
    if clean.shape != noisy.shape:
        cause = f"has the shapes {noisy.shape} and {clean.shape}"
    elif np.array_equal(clean, noisy, equal_nan=True):
        cause = "holds the same values twice"
    elif np.nanvar(noisy - clean, axis=1).sum() > 1.1 * np.nanvar(noisy, axis=1).sum():
        cause = "differs by more than the noisy file varies"
    else:
        return
    raise SigedgeError(
        f"Pair {number} {cause}. A noisy file and its clean twin must show one signal, sample for sample. "
        "For files that are not twins, use `train cyclegan`."
    )


def shared_contract(recordings: Sequence[Recording]) -> Contract:
    """The rate, unit and axis that the recordings share. Mixed rates or axes are refused."""
    rates = sorted({one.rate_hz for one in recordings if one.rate_hz})
    if rates and rates_differ(rates[0], rates[-1]):
        raise SigedgeError(
            f"The files' rates run from {rates[0]:g} to {rates[-1]:g} Hz. Resample them to one rate, "
            "or add --simulate to train a model for any rate."
        )
    axes = [one.axis for one in recordings if one.axis is not None]
    for axis in axes[1:]:
        require_same_axis(axes[0], axis, "The training files")
    units = {unit for one in recordings for unit in one.units if unit}
    return Contract(
        rate_hz=rates[0] if rates else None,
        unit=units.pop() if len(units) == 1 else None,
        axis=(axes[0][0], axes[0][-1], axes[0].size) if axes else None,
    )


def split_in_time(tracks: Sequence[Array], least_samples: int) -> tuple[list[Array], list[Array]]:
    """Training and validation tracks: the end of each long recording, and whole short ones, validate."""
    training, validation, short = [], [], []
    for track in tracks:
        cut = track.shape[-1] - max(least_samples, round(_VALIDATION_SHARE * track.shape[-1]))
        if cut >= 3 * least_samples:
            training.append(track[..., :cut])
            validation.append(track[..., cut:])
        elif track.shape[-1] >= least_samples // 4:
            # So many short rows are examples, not the axes of one sensor.
            short += np.array_split(track, _ONE_WHOLE_IN, axis=1) if track.shape[1] > _MOST_AXES else [track]
    _deal(short, training, validation)
    if not validation:
        raise SigedgeError(
            "Too little data to train and validate. "
            f"Give a recording of {4 * least_samples:,} samples or more, "
            f"or two of {least_samples // 4:,}."
        )
    return training, validation


def split_by_row(tracks: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """Training and validation spectra: the last rows of each file, and whole files of one, validate."""
    if not all(MIN_POINTS <= track.shape[-1] <= MAX_POINTS for track in tracks):
        raise SigedgeError(
            f"A spectrum has {MIN_POINTS} to {MAX_POINTS:,} points. Check --kind and the arrays' shapes."
        )
    training, validation = [], []
    singles = [track for track in tracks if track.shape[1] == 1]
    for track in tracks:
        if track.shape[1] > 1:
            held = max(1, round(_VALIDATION_SHARE * track.shape[1]))
            training.append(track[:, :-held])
            validation.append(track[:, -held:])
    _deal(singles, training, validation)
    if not validation:
        raise SigedgeError(
            "Too little data to train and validate. Give more spectra: two at the least, or three repeats."
        )
    return training, validation


def _deal(tracks: Sequence[Array], training: list[Array], validation: list[Array]) -> None:
    for index, track in enumerate(tracks):
        (validation if index % _ONE_WHOLE_IN == 1 else training).append(track)

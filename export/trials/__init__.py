"""Task-level tests of a model, for the export gate and for INT8 calibration. They need no torch."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Literal

from sigedge.board.model import Model
from sigedge.core.bundle import Bundle
from sigedge.core.recording import Recording

# The two parts share no samples.
Part = Literal["calibration", "held_out"]

# Runs a model through its public calls on fixed data, and returns named scores in dB; higher is better.
Trial = Callable[[Model], dict[str, float]]

_BUILDERS = {
    "series": "sigedge.export.trials.series:make_trial",
    "spectrum": "sigedge.export.trials.spectrum:make_trial",
    "fir": "sigedge.export.trials.spectrum:make_trial",
    "separator": "sigedge.export.trials.separation:make_trial",
    "codec": "sigedge.export.trials.codec:make_trial",
}


def make_trial(bundle: Bundle, recordings: Sequence[Recording], part: Part) -> Trial:
    """The trial of `bundle`'s task on one part of `recordings`, or on simulated signals without any."""
    return resolve_name(_BUILDERS[bundle.manifest.runner])(bundle, recordings, part)

"""Refusing signals that a model was not trained for."""

import numpy as np

from sigedge.core.bundle import Manifest
from sigedge.core.errors import SigedgeError
from sigedge.core.rates import rates_differ
from sigedge.core.recording import Recording


def require_contract(manifest: Manifest, recording: Recording) -> None:
    contract, axis = manifest.contract, recording.axis
    require_rate(manifest, recording.rate_hz)
    if contract.unit and (others := set(recording.units) - {contract.unit, ""}):
        raise _mismatch(manifest, f"values in {contract.unit}", f"in {others.pop()}", "Convert")
    if contract.axis and axis is not None:
        first, last, points = contract.axis
        if not np.allclose(axis[[0, -1]], (first, last), rtol=0, atol=abs(last - first) / points):
            found = f"on one from {axis[0]:g} to {axis[-1]:g}"
            raise _mismatch(manifest, f"an axis from {first:g} to {last:g}", found, "Resample")


def require_rate(manifest: Manifest, rate_hz: float | None) -> None:
    trained_hz = manifest.contract.rate_hz
    if rates_differ(rate_hz, trained_hz):
        raise _mismatch(manifest, f"{trained_hz:g} Hz", f"at {rate_hz:g} Hz", "Resample")


def require_points(manifest: Manifest, points: int) -> None:
    axis = manifest.contract.axis
    if axis and points != axis[2]:
        raise _mismatch(manifest, f"{axis[2]} points", f"{points} long", "Resample")


def _mismatch(manifest: Manifest, trained_for: str, found: str, remedy: str) -> SigedgeError:
    return SigedgeError(
        f"The model {manifest.name} was trained for {trained_for}, and these data are {found}. "
        f"{remedy} them, use a built-in model, or train one on such data."
    )

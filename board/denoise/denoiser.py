"""What every denoiser shares: the public call, and the check of a signal against the model's contract."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.options import Options, as_rows, parse_options
from sigedge.board.model import Model
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording

_RATE_TOLERANCE = 0.01


class Denoiser(Model):
    def denoise(
        self, values: ArrayLike, *, out: Array | None = None, progress: Progress = silent, **options: Any
    ) -> Array:
        """`values`, [rows, samples] or [samples], as float64 without their noise. NaN marks gaps.

        `out` may be a memory map, for results that do not fit in memory.
        """
        array = real_array(values)
        rows, parsed = as_rows(array), self.checked_options(options)
        if out is None:
            out = np.empty(array.shape)
        elif out.shape != array.shape or out.dtype != np.float64 or np.may_share_memory(out, array):
            raise SigedgeError(f"out must be a float64 array of shape {array.shape}, apart from the input.")
        if rows.size:
            self._denoise_rows(rows, np.atleast_2d(out), parsed, progress)
        return out

    def denoise_recording(self, recording: Recording, progress: Progress = silent, **options: Any) -> Recording:
        """Like `denoise`, but takes the rate from the recording, and checks its axis and units too."""
        contract = self.manifest.contract
        other_units = set(recording.units) - {contract.unit, ""}
        if contract.unit and other_units:
            raise self._mismatch(f"values in {contract.unit}", f"in {other_units.pop()}", "Convert them")
        if contract.axis and recording.axis is not None:
            first, last, points = contract.axis
            ends = recording.axis[[0, -1]]
            if not np.allclose(ends, (first, last), rtol=0, atol=abs(last - first) / points):
                found = f"run from {ends[0]:g} to {ends[1]:g}"
                raise self._mismatch(f"an axis from {first:g} to {last:g}", found, "Resample them")
        values = self.denoise(recording.values, progress=progress, **{"rate_hz": recording.rate_hz, **options})
        return replace(recording, values=values, made_by=self.manifest.name)

    def checked_options(self, options: dict[str, Any]) -> Options:
        parsed, trained_hz = parse_options(options), self.manifest.contract.rate_hz
        if trained_hz and parsed.rate_hz and not math.isclose(parsed.rate_hz, trained_hz, rel_tol=_RATE_TOLERANCE):
            raise self._mismatch(f"{trained_hz:g} Hz", f"at {parsed.rate_hz:g} Hz", "Resample them")
        return parsed

    @abstractmethod
    def _denoise_rows(self, rows: Array, out: Array, options: Options, progress: Progress) -> None:
        """Fill float64 `out` from [rows, samples] of any real dtype, a block at a time."""

    def _mismatch(self, trained_for: str, found: str, remedy: str) -> SigedgeError:
        return SigedgeError(
            f"The model {self.manifest.name} was trained for {trained_for}, and these data are {found}. "
            f"{remedy}, use a built-in model, or adapt this one with `sigedge train --from`."
        )

"""What every denoiser shares: the public calls."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.options import DenoiseOptions
from sigedge.board.model import Model
from sigedge.core.arrays import Array, as_rows, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.core.signal import KIND_NAMES, Signal

GRAPH = "denoiser"


class Denoiser(Model):
    Options: ClassVar[type[DenoiseOptions]] = DenoiseOptions

    @cached_property
    def noise_colour(self) -> NoiseColour:
        return NoiseColour.of(self.manifest)

    def denoise(
        self,
        values: ArrayLike,
        *,
        out: Array | None = None,
        progress: Progress = silent,
        report: bool = False,
        **options: Any,
    ) -> Any:
        """`values`, [rows, samples] or [samples], as float64 without their noise. NaN marks gaps.

        `out` may be a memory map, for results that do not fit in memory. With `report`, the result comes in a
        pair with a `Report` of what was removed.
        """
        array = real_array(values)
        rows, parsed = as_rows(array), self._checked(options)
        if out is None:
            out = np.empty(array.shape)
        elif out.shape != array.shape or out.dtype != np.float64 or np.may_share_memory(out, array):
            raise SigedgeError(f"out must be a float64 array of shape {array.shape}, apart from the input.")
        meter = self._meter(len(rows), parsed, is_stream=False) if report else None
        if rows.size:
            self._denoise_rows(rows, out if out.ndim == 2 else out[None], parsed, progress, meter)
        return (out, meter.report()) if meter else out

    def denoise_recording(
        self,
        recording: Recording,
        *,
        out: Array | None = None,
        progress: Progress = silent,
        report: bool = False,
        **options: Any,
    ) -> Any:
        """Like `denoise`, but takes the rate from the recording, and checks its kind, axis and units too."""
        (kind,), name = self.takes, self.manifest.name
        # Each of a probe's scans is a time series too.
        if recording.kind not in (None, kind, "scans" if kind == "time" else None):
            raise SigedgeError(
                f"The model {name} takes {KIND_NAMES[kind]}, and was given {recording.signal}. "
                f"Use another model, or read the file with --kind {kind} (kind={kind!r})."
            )
        checked = self._checked({"rate_hz": recording.rate_hz, **options})
        result = self._result_of(replace(recording, kind=kind, rate_hz=checked.rate_hz).signal, checked)
        found = self.denoise(recording.values, out=out, progress=progress, report=report, **dict(checked))
        values = found[0] if report else found
        has_new_unit = checked.calibration and checked.calibration.unit
        units = Recording.of(result, values).units if has_new_unit else recording.units
        denoised = replace(recording, values=values, units=units, made_by=name)
        if result.axis and recording.axis is None:  # the calibration's
            denoised = replace(denoised, axis=np.array(result.axis), axis_unit=result.axis_unit)
        return (denoised, found[1]) if report else denoised

    def _checked(self, options: dict[str, Any]) -> Any:
        parsed = self.Options.parse(options)
        if parsed.rate_hz:
            self.manifest.require_fit(Signal(rate_hz=parsed.rate_hz))
        return parsed

    def _result_of(self, given: Signal, options: DenoiseOptions) -> Signal:
        """What it makes of `given`. Raises if that does not fit the model or the calibration."""
        result = options.calibration.corrected(given) if options.calibration else given
        # A spectrum is corrected before the model sees it, and a time series after.
        self.manifest.require_fit(given if given.kind == "time" else result)
        return result

    @abstractmethod
    def _meter(self, rows: int, options: Any, is_stream: bool) -> Meter:
        """A meter for that many rows."""

    @abstractmethod
    def _denoise_rows(
        self, rows: Array, out: Array, options: Any, progress: Progress, meter: Meter | None
    ) -> None:
        """Fill float64 `out` from [rows, samples] of any real dtype, a block at a time."""

    @cached_property
    def _input_names(self) -> tuple[str, ...]:
        """A graph takes only those of its runner's inputs that it names."""
        return tuple(one.name for one in self.manifest.graphs[GRAPH].inputs)

    def _run_graph(self, inputs: dict[str, Array]) -> Array:
        """The graph's output. If it is not finite, this and all later calls use FP32 on the CPU."""
        named = {name: inputs[name] for name in self._input_names}
        output = self.backend(GRAPH).run(named)[0]
        if not np.isfinite(output).all():
            self.fall_back_to_cpu("Its graph gave NaN or infinity for finite data.")
            output = self.backend(GRAPH).run(named)[0]
            if not np.isfinite(output).all():
                raise SigedgeError(
                    f"The model {self.manifest.name} gives NaN or infinity for finite data, even in FP32. "
                    "Train it again, or use a built-in model."
                )
        return output

"""What every denoiser shares: the public calls."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.contract import require_contract, require_rate
from sigedge.board.denoise.meter import Meter
from sigedge.board.denoise.options import Options, parse_options
from sigedge.board.model import Model
from sigedge.core.arrays import Array, as_rows, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording

GRAPH = "denoiser"


class Denoiser(Model):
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
        rows, parsed = as_rows(array), self.checked_options(options)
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
        """Like `denoise`, but takes the rate from the recording, and checks its axis and units too."""
        checked = self.checked_options({"rate_hz": recording.rate_hz, **options})
        calibration, units = checked.calibration, recording.units
        if calibration:
            calibration.check(recording)
            units = (calibration.unit,) * len(recording.values) if calibration.unit else units
        # A spectrum is corrected before the model sees it, a time series after.
        seen_units = units if calibration and calibration.spectrometer else recording.units
        require_contract(self.manifest, replace(recording, rate_hz=checked.rate_hz, units=seen_units))
        found = self.denoise(recording.values, out=out, progress=progress, report=report, **dict(checked))
        result = replace(
            recording, values=found[0] if report else found, units=units, made_by=self.manifest.name
        )
        return (result, found[1]) if report else result

    def checked_options(self, options: dict[str, Any]) -> Options:
        parsed = parse_options(options)
        require_rate(self.manifest, parsed.rate_hz)
        return parsed

    @abstractmethod
    def _meter(self, rows: int, options: Options, is_stream: bool) -> Meter:
        """A meter for that many rows."""

    @abstractmethod
    def _denoise_rows(
        self, rows: Array, out: Array, options: Options, progress: Progress, meter: Meter | None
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

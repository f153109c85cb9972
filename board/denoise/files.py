"""Denoising from file to file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.denoise.denoiser import Denoiser
from sigedge.board.denoise.options import SeriesOptions
from sigedge.board.denoise.report import Report
from sigedge.board.denoise.series import SeriesDenoiser
from sigedge.board.inputs import read
from sigedge.board.loading import load
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress
from sigedge.core.recording import Recording
from sigedge.io import check_output, create_rows, open_rows, plain_array_shape, write


class FileDenoiser:
    """Runs `model` on files; without one, the built-in for what each file holds."""

    def __init__(
        self, model: str | None, threads: int | None, reading: dict[str, Any], **options: Any
    ) -> None:
        self._model, self._threads, self._reading = model, threads, reading
        self._options = SeriesOptions.parse(options)  # which has those of every denoiser
        self._loaded: dict[str, Denoiser] = {}

    def model_for(self, recording: Recording) -> Denoiser:
        name = self._model or ("spectrum" if recording.kind == "spectrum" else "magnetic")
        if name not in self._loaded:
            model = load(name, self._threads)
            if not isinstance(model, Denoiser):
                raise SigedgeError(
                    f"The model {name} is made to {model.manifest.task}. Use `sigedge {model.manifest.task}`."
                )
            self._loaded[name] = model
        return self._loaded[name]

    def run(self, source: Path, target: Path, progress: Progress) -> tuple[Recording, Recording, Report]:
        """Write `target`, and return the recording before and after, and what was removed."""
        check_output(target)
        options = {name: value for name, value in self._options if value}
        options |= {"progress": progress, "report": True}
        # From array to array both files are mapped, so their size is bounded by the disk and not by memory.
        mapped = target.suffix.lower() == ".npy" and self._reading.keys() <= {"rate_hz", "kind"}
        if mapped and (shape := plain_array_shape(source)):
            before = Recording(open_rows(source), **self._reading)
            with create_rows(target, shape) as stored:
                out = np.atleast_2d(stored)
                _, report = self.model_for(before).denoise_recording(before, out=out, **options)
            return before, replace(before, values=open_rows(target)), report
        before = read(source, **self._reading)
        check_output(target, before)
        after, report = self.model_for(before).denoise_recording(before, **options)
        write(target, after)
        return before, after, report

    def remarks(self, before: Recording, after: Recording) -> list[str]:
        """What the user should know of a result."""
        model, delay_samples, remarks = self.model_for(before), self._options.delay_samples, []
        if delay_samples and isinstance(model, SeriesDenoiser):
            cost_db = model.delay_cost_db(delay_samples)
            remarks.append(
                f"A delay of {delay_samples} samples costs about {cost_db:.1f} dB; "
                "very slow signals lose more."
            )
        if self._options.calibration:
            rows = zip(before.values, after.values, strict=True)
            marked = sum(
                np.count_nonzero(np.isnan(new)) - np.count_nonzero(np.isnan(old)) for old, new in rows
            )
            if marked:
                remarks.append(f"The calibration gives no value for {marked:,} samples, which are now gaps.")
        return remarks

    def comparable(self, before: Recording) -> Recording:
        """`before` in the units of its result."""
        calibration = self._options.calibration
        return (
            replace(before, values=calibration.correct(before.values, before.rate_hz))
            if calibration
            else before
        )

"""From the entries of a list of stages to what they name: a model, a calibration or a plain step."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sigedge.board.loading import load, named_from
from sigedge.board.model import Model
from sigedge.board.pipeline.stage import FrameStage, Stage, StreamStage
from sigedge.board.pipeline.steps import STEPS
from sigedge.calibration.sensor.calibration import Calibration, as_calibration
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.options import Options
from sigedge.core.signal import Kind, Signal


@dataclass(frozen=True)
class Entry:
    """What makes a stage, once its input is known."""

    place: str  # in the user's list, for errors
    name: str
    task: str
    takes: tuple[Kind, ...]  # the usual kind first
    make_stage: Callable[[Signal, bool], Stage]  # the second argument is `reports_all` of `Model.stage`
    usual_width: int = 0
    model: Model | None = None
    remark: str = ""
    needs_layout: bool = False  # whether its options refer to the input's names or axis


def load_entries(
    tables: Mapping[str, object], folder: Path, threads: int | None, models: ExitStack
) -> list[Entry]:
    """The entries of `tables`, which has each by its place. The models that it opens go into `models`."""
    entries: list[Entry] = []
    before: Calibration | None = None  # a calibration that stands alone, just before this entry
    for place, table in tables.items():
        if not isinstance(table, Mapping) or not table.keys() & {"model", "calibration", "step"}:
            raise SigedgeError(
                f"{place} names no stage. Give it a model, a calibration or a step: {', '.join(STEPS)}."
            )
        options = dict(table)
        if "step" in options:
            entries.append(_step(place, options))
            before = None
            continue
        with blaming(f"{place}.calibration"):
            calibration = as_calibration(options.pop("calibration", None), folder=folder)
        if "model" not in options:
            with blaming(place):
                Options.parse(options)
            entries += [_calibration(place, calibration)] if calibration else []
            before = calibration
            continue
        with blaming(f"{place}.model"):
            model = _model(options.pop("model"), folder, threads, models)
        if "calibration" in model.Options.model_fields:
            # Such a model uses the noise profile too. It corrects a time series last, so coils stay apart.
            if before and not (calibration or before.coil or before.iron):
                calibration, _ = before, entries.pop()
            options["calibration"] = calibration
        elif calibration:
            entries.append(_calibration(place, calibration))
        entries.append(_model_entry(place, model, options))
        before = None
    return entries


def _step(place: str, options: dict[str, Any]) -> Entry:
    name = options.pop("step")
    if not isinstance(name, str) or name not in STEPS:
        raise SigedgeError(f"{place}: There is no step {name!r}. Use one of: {', '.join(STEPS)}.")
    with blaming(f"{place} ({name})"):
        step = STEPS[name].parse(options)
    return Entry(
        place, name, name, step.takes, lambda given, _: step.stage(given), needs_layout=step.needs_layout
    )


def _calibration(place: str, calibration: Calibration) -> Entry:
    def make_stage(given: Signal, reports_all: bool) -> Stage:
        if calibration.spectrometer:
            return FrameStage(calibration.corrected(given), calibration.for_spectra(given.width).correct)
        return StreamStage(calibration.corrected(given), calibration.stream(given.width, given.rate_hz))

    has_profile = calibration.noise or (calibration.spectrometer and calibration.spectrometer.noise)
    remark = (
        "Its noise profile is not used. For that, put it in a denoiser's own entry." if has_profile else ""
    )
    takes = (calibration.kind,)
    return Entry(place, "calibration", "calibrate", takes, make_stage, calibration.usual_width, remark=remark)


def _model(named: object, folder: Path, threads: int | None, models: ExitStack) -> Model:
    if isinstance(named, Model):
        return named  # its owner closes it
    if not isinstance(named, str | os.PathLike):
        raise SigedgeError("Give a built-in's name, or the path of a bundle or a deployment folder.")
    return models.enter_context(load(named_from(folder, named), threads))


def _model_entry(place: str, model: Model, given_options: dict[str, Any]) -> Entry:
    manifest, calibration = model.manifest, given_options.get("calibration")
    with blaming(f"{place} ({manifest.name})"):
        options = model.Options.parse(given_options)
    return Entry(
        place,
        manifest.name,
        manifest.task,
        model.takes,
        lambda given, reports_all: model.stage(given, options, reports_all),
        (calibration and calibration.usual_width) or model.usual_signal.width,
        model,
    )

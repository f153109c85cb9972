"""`bench`: latency and accuracy of models, measured on this machine."""

import platform
from collections.abc import Sequence
from importlib import metadata
from typing import Literal

from sigedge.benchmarks import plots
from sigedge.benchmarks.denoising import OURS, Figures, compare_denoiser
from sigedge.board.denoise.denoiser import Denoiser
from sigedge.board.deployment.host import Host, describe_host
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.board.registry import builtin_paths
from sigedge.core.bundle import Record
from sigedge.core.metrics.timing import Latency, time_calls
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.export.selftest import check_budget
from sigedge.export.trials import make_trial

_PACKAGES = ("sigedge", "numpy", "onnxruntime", "scipy")


class ModelReport(Record):
    name: str
    task: str
    runs_on: str
    fallback: str | None
    timed_call: str
    latency: Latency
    data: str
    figures: Figures


class Report(Record):
    format_version: Literal[1] = 1
    host: Host
    versions: dict[str, str]
    budget_ms: float | None
    models: tuple[ModelReport, ...]

    def late(self) -> list[ModelReport]:
        return [one for one in self.models if self.budget_ms and one.latency.p99_ms > self.budget_ms]


def bench(
    models: Sequence[str] = (),
    recordings: Sequence[Recording] = (),
    budget_ms: float | None = None,
    seconds: float = 1.0,
    progress: Progress = silent,
) -> tuple[Report, list[bytes | None]]:
    """The report on `models`, by default the built-ins, and the PNG of each that has one."""
    check_budget(budget_ms)
    names, measured = list(models or builtin_paths()), []
    for done, name in enumerate(names):
        progress(done / len(names), name)
        with load(name, threads=1) as model:
            measured.append(
                _measure(model, [one for one in recordings if models or _suits(model, one)], seconds)
            )
    versions = {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}}
    reports, pictures = zip(*measured, strict=True)
    return Report(host=describe_host(), versions=versions, budget_ms=budget_ms, models=reports), list(
        pictures
    )


def _suits(model: Model, recording: Recording) -> bool:
    return isinstance(model, Denoiser) and (model.manifest.runner == "series") == (
        recording.kind != "spectrum"
    )


def _measure(
    model: Model, recordings: Sequence[Recording], seconds: float
) -> tuple[ModelReport, bytes | None]:
    timed_call, call = model.usual_call()
    latency = time_calls({timed_call: call}, seconds=seconds)[timed_call]
    data, picture = "your recordings" if recordings else "simulated signals", None
    if isinstance(model, Denoiser):
        comparison = compare_denoiser(model, recordings)
        figures, data = comparison.figures, f"{data}, with white noise added"
        picture = plots.png_bytes(plots.denoising_figure(comparison.before, comparison.after))
    else:
        scores_db = make_trial(model.bundle, recordings, "held_out")(model)
        figures = {OURS: {f"{name} (dB)": score for name, score in scores_db.items()}}
    report = ModelReport(
        name=model.manifest.name,
        task=model.manifest.task,
        runs_on=model.runs_on,
        fallback=model.fallback,
        timed_call=timed_call,
        latency=latency,
        data=data,
        figures=figures,
    )
    return report, picture

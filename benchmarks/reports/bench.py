"""Measures each model on each of its routes."""

import platform
from collections.abc import Sequence
from importlib import metadata

from sigedge.benchmarks.comparison import OURS, compare
from sigedge.benchmarks.reports.charts import accuracy_latency_figure
from sigedge.benchmarks.reports.probe import probe
from sigedge.benchmarks.reports.problems import missed_budgets, regressions
from sigedge.benchmarks.reports.records import Costs, ModelReport, Report, RouteReport
from sigedge.board.deployment.host import describe_host
from sigedge.board.deployment.opening import load_route, routes_of
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.board.tasks import builtin_paths
from sigedge.core.errors import SigedgeError
from sigedge.core.figures import png_bytes
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.export.selftest import check_budget

_PACKAGES = ("sigedge", "numpy", "onnxruntime", "scipy", "numba")

Pictures = list[bytes]  # PNG


def bench(
    models: Sequence[str] = (),
    recordings: Sequence[Recording] = (),
    *,
    budget_ms: float | None = None,
    baseline: Report | None = None,
    seconds: float = 1.0,
    progress: Progress = silent,
) -> tuple[Report, list[Pictures]]:
    """The report on `models`, by default the built-ins, and each one's pictures."""
    check_budget(budget_ms)
    names, reports, pictures = list(models or builtin_paths()), [], []
    for done, name in enumerate(names):
        progress(done / len(names), name)
        with load(name, threads=1) as model:
            suited = [one for one in recordings if models or model.suits(one)]
            report, drawn = _measure(name, model, suited, budget_ms, seconds)
        reports.append(report)
        pictures.append(drawn)
    return Report(
        host=describe_host(),
        versions={
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _PACKAGES},
        },
        budget_ms=budget_ms,
        models=tuple(reports),
        problems=(*missed_budgets(reports, budget_ms), *(regressions(reports, baseline) if baseline else ())),
    ), pictures


def _measure(
    name: str, model: Model, recordings: Sequence[Recording], budget_ms: float | None, seconds: float
) -> tuple[ModelReport, Pictures]:
    comparison = compare(model, recordings)
    score_name = next(iter(comparison.figures[OURS]))
    routes, notes = [], [*comparison.notes, *filter(None, [model.fallback])]
    for route in sorted(routes_of(name), key=lambda one: str(one) != model.runs_on):
        try:
            with load_route(name, route) as routed:
                score = comparison.score(routed)
        except SigedgeError as error:
            notes.append(f"{route} was not measured. {error}")
        else:
            routes.append(
                RouteReport(route=str(route), costs=Costs(**probe(name, route, seconds)), score=score)
            )
    points = {f"this model, {one.route}": (one.costs.latency.p50_ms, one.score) for one in routes}
    points |= {peer: (ms, comparison.figures[peer][score_name]) for peer, ms in comparison.peers_ms.items()}
    charts = [accuracy_latency_figure(points, score_name, budget_ms)] if len(points) > 1 else []
    report = ModelReport(
        name=model.manifest.name,
        task=model.manifest.task,
        timed_call=model.usual_call()[0],
        data=comparison.data.format("your data" if recordings else "simulated data"),
        score_name=score_name,
        higher_is_better=comparison.higher_is_better,
        routes=tuple(routes),
        figures=comparison.figures,
        peers_ms=comparison.peers_ms,
        notes=tuple(notes),
    )
    return report, [png_bytes(figure) for figure in (*comparison.pictures, *charts)]

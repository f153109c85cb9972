"""What makes `bench` fail: a missed budget, or a step back from an earlier report."""

from collections.abc import Iterator, Sequence

from sigedge.benchmarks.reports.records import ModelReport, Report, RouteReport

_COST_TOLERANCE = 1.25  # runs on a quiet machine differ by about a tenth
_SCORE_TOLERANCE = 0.1


def missed_budgets(models: Sequence[ModelReport], budget_ms: float | None) -> Iterator[str]:
    for model in models:
        used = model.routes[0]
        if budget_ms and used.costs.latency.p99_ms > budget_ms:
            yield (
                f"{model.name} on {used.route} has a p99 of {used.costs.latency.p99_ms:.3g} ms, "
                f"over the budget of {budget_ms:g} ms."
            )


def regressions(models: Sequence[ModelReport], baseline: Report) -> Iterator[str]:
    earlier = {(model.name, one.route): (model, one) for model in baseline.models for one in model.routes}
    pairs = [
        (model, one, *earlier[key])
        for model in models
        for one in model.routes
        if (key := (model.name, one.route)) in earlier
    ]
    if not pairs:
        yield "The baseline holds none of these models, so nothing was compared."
    for model, route, old_model, old_route in pairs:
        for change in _steps_back(
            route, old_route, model.score_name if model.data == old_model.data else None
        ):
            yield f"{model.name} on {route.route} has regressed: {change}."


def _steps_back(new: RouteReport, old: RouteReport, score_name: str | None) -> Iterator[str]:
    costs = {
        "p50 (ms)": (old.costs.latency.p50_ms, new.costs.latency.p50_ms),
        "peak memory (MB)": (old.costs.peak_memory_mb, new.costs.peak_memory_mb),
    }
    for name, (before, now) in costs.items():
        if before and now and now > _COST_TOLERANCE * before:
            yield f"its {name} rose from {before:.3g} to {now:.3g}"
    if score_name and new.score < old.score - _SCORE_TOLERANCE:
        yield f"its {score_name} fell from {old.score:.2f} to {new.score:.2f}"

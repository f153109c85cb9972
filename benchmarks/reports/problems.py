"""What makes `bench` fail: a missed budget, or a step back from an earlier report."""

from collections.abc import Iterator, Sequence

from sigedge.benchmarks.reports.records import ModelReport, Report, RouteReport

_COST_TOLERANCE = 1.25  # runs on a quiet machine differ by about a tenth
_SCORE_TOLERANCE, _SCORE_SHARE = 0.1, 0.01  # the share also applies to a score that is not in dB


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
        for change in _steps_back(route, old_route, model if model.data == old_model.data else None):
            yield f"{model.name} on {route.route} has regressed: {change}."


def _steps_back(new: RouteReport, old: RouteReport, scored: ModelReport | None) -> Iterator[str]:
    costs = {
        "p50 (ms)": (old.costs.latency.p50_ms, new.costs.latency.p50_ms),
        "peak memory (MB)": (old.costs.peak_memory_mb, new.costs.peak_memory_mb),
    }
    for name, (before, now) in costs.items():
        if before and now and now > _COST_TOLERANCE * before:
            yield f"its {name} rose from {before:.3g} to {now:.3g}"
    if scored:
        name, loss = scored.score_name, (old.score - new.score) * (1 if scored.higher_is_better else -1)
        if loss > _SCORE_TOLERANCE or (not name.endswith("(dB)") and loss > _SCORE_SHARE * abs(old.score)):
            way = "fell" if new.score < old.score else "rose"
            yield f"its {name} {way} from {old.score:.4g} to {new.score:.4g}"

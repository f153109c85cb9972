"""`selftest`: the board proves a deployment, and picks its fastest route. It needs neither torch nor onnx."""

import functools
import math
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from sigedge.board.backends.tensorrt.library import find_gpu
from sigedge.board.deployment.host import describe_host
from sigedge.board.deployment.records import (
    Choice,
    Deployment,
    RouteResult,
    SelfTest,
    Verdict,
    read_deployment,
)
from sigedge.board.deployment.routes import CPU_FP32, Route, check_references, open_route
from sigedge.board.loading import on_cpu
from sigedge.board.model import Model
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import Latency, time_calls
from sigedge.core.progress import Progress, silent
from sigedge.core.storage import PathLike
from sigedge.export.losses import checked_scores, losses_db, merits_db
from sigedge.export.trials import Trial, make_trial

# Work that was fitted to the whole budget can still miss it when it is timed again.
_BUDGET_SHARES = (1.0, 0.75, 0.5)
# A smaller lead over the CPU in FP32 is noise, and not worth a GPU or a lower precision.
_TIE = 0.03


def selftest(
    folder: PathLike, *, budget_ms: float | None = None, seconds: float = 1.0, progress: Progress = silent
) -> SelfTest:
    """Check every route of the deployment, time each for `seconds`, and record which one `load` must use.

    The budget is for the p99 of one real-time step; by default it is the one given at export.
    A failed test is returned, not raised: see its `problems`.
    """
    check_budget(budget_ms)
    folder = Path(folder)
    deployment, bundle = read_deployment(folder)
    budget_ms = budget_ms or deployment.budget_ms
    host = describe_host()
    if host.jetpack:
        _probe_onnxruntime()
    gpu, why_no_gpu = _describe_gpu() if deployment.target == "jetson" else (None, "")
    routes = deployment.routes()
    simulated_losses_db = _simulated_trial(bundle)

    with ExitStack() as open_models:
        results: dict[Route, RouteResult] = {}
        models: dict[Route, Model] = {}
        for done, route in enumerate(routes):
            progress(done / (len(routes) + 1), f"checking {route}")
            if route.backend == "tensorrt" and gpu is None:
                results[route] = RouteResult(
                    route=route, status="failed" if host.jetpack else "skipped", reason=why_no_gpu
                )
                continue
            model = open_models.enter_context(open_route(bundle, route, folder))
            results[route] = _check(route, model, deployment.verdicts[route.precision], simulated_losses_db)
            if results[route].status == "passed":
                models[route] = model
        progress(len(routes) / (len(routes) + 1), "timing")
        calls = {route: model.usual_call() for route, model in models.items()}
        latencies = time_calls({str(route): calls[route][1] for route in models}, seconds=seconds)
        for route in models:
            results[route] = results[route].model_copy(update={"latency": latencies[str(route)]})
        ranked = sorted(results.values(), key=lambda one: _rank(one, deployment, budget_ms))
        choice = _choose(ranked[0], models, folder, budget_ms, seconds)

    report = SelfTest(
        bundle_sha256=deployment.bundle_sha256,
        host=host,
        gpu=gpu,
        budget_ms=budget_ms,
        timed_call=calls[choice.route][0] if choice else "",
        results=tuple(ranked),
        choice=choice,
        problems=_problems(choice, deployment, budget_ms),
    )
    report.save(folder)
    progress(1.0, "")
    return report


def check_budget(budget_ms: float | None) -> None:
    if budget_ms is not None and not 0 < budget_ms < math.inf:
        raise SigedgeError(f"The budget is {budget_ms} ms. Give a finite time above zero.")


def _probe_onnxruntime() -> None:
    # On Arm, some releases abort the whole process when a power mode has switched cores off.
    if subprocess.run(
        [sys.executable, "-c", "import onnxruntime"], capture_output=True, check=False
    ).returncode:
        raise SigedgeError(
            "ONNX Runtime crashes on this board. Upgrade onnxruntime, or use nvpmodel to pick a power mode "
            "with every core on."
        )


def _describe_gpu() -> tuple[str | None, str]:
    try:
        return str(find_gpu()), ""
    except SigedgeError as error:
        return None, str(error)


def _simulated_trial(bundle: Bundle) -> Callable[[Model], dict[str, float]]:
    """What a model loses on simulated signals against this machine's CPU in FP32. Set up on first use."""

    @functools.cache
    def prepared() -> tuple[Trial, dict[str, float]]:
        trial = make_trial(bundle, (), "held_out")
        with on_cpu(bundle) as model:
            return trial, merits_db(checked_scores(trial, model))

    def losses_of(model: Model) -> dict[str, float]:
        trial, baseline_db = prepared()
        return losses_db(baseline_db, merits_db(checked_scores(trial, model)))

    return losses_of


def _check(
    route: Route, model: Model, verdict: Verdict, simulated_losses_db: Callable[[Model], dict[str, float]]
) -> RouteResult:
    try:
        error = check_references(model, verdict.tolerances)
        # Export could only imitate this machine's FP16 and INT8, and a reference is too blunt for 0.05 dB.
        losses = simulated_losses_db(model) if verdict.simulated_losses_db else {}
        for name, expected in verdict.simulated_losses_db.items():
            allowed = max(expected, 0) + verdict.allowed_loss_db
            if losses.get(name, 0) > allowed:
                raise SigedgeError(f"{name} loses {losses[name]:.3f} dB here, and {allowed:.3f} is allowed.")
    except SigedgeError as failure:
        return RouteResult(route=route, status="failed", reason=str(failure))
    return RouteResult(route=route, status="passed", reference_error=error)


def _rank(result: RouteResult, deployment: Deployment, budget_ms: float | None) -> tuple[float, ...]:
    if result.latency is None:
        return (math.inf,)
    not_as_asked = deployment.precision not in ("auto", result.route.precision)
    handicap = 1.0 if result.route == CPU_FP32 else 1 + _TIE
    return not_as_asked, _is_late(result.latency, budget_ms), handicap * result.latency.p50_ms


def _is_late(latency: Latency, budget_ms: float | None) -> bool:
    return budget_ms is not None and latency.p99_ms > budget_ms


def _choose(
    best: RouteResult, models: Mapping[Route, Model], folder: Path, budget_ms: float | None, seconds: float
) -> Choice | None:
    """Routes are compared on equal work. Only then is the work fitted to the budget."""
    if best.latency is None:
        return None
    model, latency, settings = models[best.route], best.latency, {}
    for share in _BUDGET_SHARES:
        if budget_ms is None or not (settings := model.budget_settings(share * budget_ms)):
            break
        with open_route(model.bundle.with_settings(settings), best.route, folder) as fitted:
            latency = time_calls({"fitted": fitted.usual_call()[1]}, seconds=seconds)["fitted"]
        if not _is_late(latency, budget_ms):
            break
    return Choice(route=best.route, settings=settings, latency=latency)


def _problems(choice: Choice | None, deployment: Deployment, budget_ms: float | None) -> tuple[str, ...]:
    if choice is None:
        return ("No route passed, so the deployment will not load.",)
    problems = []
    if deployment.precision not in ("auto", choice.route.precision):
        problems.append(
            f"{deployment.precision} was asked for, but does not run here. "
            f"The deployment falls back to {choice.route}."
        )
    if _is_late(choice.latency, budget_ms):
        problems.append(
            f"The p99 on {choice.route} is {choice.latency.p99_ms:.3g} ms, over the budget of "
            f"{budget_ms:g} ms. Raise the budget, or use a faster power mode or a smaller model."
        )
    return tuple(problems)

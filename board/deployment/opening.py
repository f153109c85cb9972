"""Opening a deployment on the route that its self-test chose."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sigedge.board.deployment.host import board_name
from sigedge.board.deployment.records import Deployment, SelfTest, read_deployment
from sigedge.board.deployment.routes import CPU_FP32, Route, check_references, open_route
from sigedge.board.loading import load, path_of
from sigedge.board.model import Model
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError

_log = logging.getLogger(__name__)


def open_deployment(folder: Path, threads: int = 1) -> Model:
    """The model on the first route that passed self-test and still gives the reference outputs."""
    deployment, bundle = read_deployment(folder)
    candidates, reasons = _candidates(folder, deployment)
    for route, settings in candidates:
        try:
            model = open_checked(bundle.with_settings(settings), route, folder, deployment, threads)
        except SigedgeError as error:
            reasons.append(f"{route} failed: {error}")
            continue
        model.missed_route = route != candidates[0][0]
        if reasons:
            model.fallback = " ".join(reasons)
            _log.warning("%s runs on %s. %s", folder, route, model.fallback)
        return model
    raise SigedgeError(f"{folder} cannot run here. {' '.join(reasons)}")


def open_checked(bundle: Bundle, route: Route, folder: Path, deployment: Deployment, threads: int) -> Model:
    with ExitStack() as on_failure:
        model = on_failure.enter_context(open_route(bundle, route, folder, threads))
        check_references(model, deployment.verdicts[route.precision].tolerances)
        on_failure.pop_all()
    return model


def routes_of(model: str) -> list[Route]:
    path = path_of(model)
    return read_deployment(path)[0].routes() if path.is_dir() else [CPU_FP32]


def load_route(model: str, route: Route) -> Model:
    """`model` on one of its routes and one thread. Raises if this machine cannot run that route correctly."""
    if not (path := path_of(model)).is_dir():
        return load(model, threads=1)
    with load(model, threads=1) as in_use:  # which has the settings that its self-test chose
        return open_checked(in_use.bundle, route, path, read_deployment(path)[0], threads=1)


def _candidates(folder: Path, deployment: Deployment) -> tuple[list[tuple[Route, dict[str, Any]]], list[str]]:
    """Routes to try in turn, each with its settings, and why the first of them is already a fallback."""
    untested: list[tuple[Route, dict[str, Any]]] = [(CPU_FP32, {})]
    if not (folder / SelfTest.file_name).exists():
        nothing_to_choose = deployment.target == "cpu" and deployment.precision in ("auto", "fp32")
        return untested, [] if nothing_to_choose else [f"It has had no self-test. {SelfTest.remedy}"]
    try:
        test = SelfTest.read(folder)
    except SigedgeError as error:
        return untested, [str(error)]
    if (test.bundle_sha256, test.host.board) != (deployment.bundle_sha256, board_name()):
        return untested, [f"Its self-test was of another model or machine. {SelfTest.remedy}"]
    if test.choice is None:
        return [], [f"No route passed its self-test. {SelfTest.remedy}"]
    chosen = test.choice.route
    others = [one.route for one in test.results if one.status == "passed" and one.route != chosen]
    as_asked = deployment.precision in ("auto", chosen.precision)
    reasons = [] if as_asked else [f"No route in {deployment.precision} passed its self-test."]
    return [(chosen, test.choice.settings), *((route, {}) for route in others)], reasons

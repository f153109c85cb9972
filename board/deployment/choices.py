"""Opening any model on a route that the caller names, as `bench` does to compare them."""

from sigedge.board.deployment.opening import open_checked, with_settings
from sigedge.board.deployment.records import read_deployment
from sigedge.board.deployment.routes import CPU_FP32, Route
from sigedge.board.loading import load, path_of
from sigedge.board.model import Model


def routes_of(model: str) -> list[Route]:
    path = path_of(model)
    return read_deployment(path)[0].routes() if path.is_dir() else [CPU_FP32]


def load_route(model: str, route: Route) -> Model:
    """`model` on one of its routes and one thread. Raises if this machine cannot run that route correctly."""
    path = path_of(model)
    if not path.is_dir():
        return load(model, threads=1)
    deployment, bundle = read_deployment(path)
    with load(model, threads=1) as in_use:  # for the settings that its self-test chose
        return open_checked(
            with_settings(bundle, in_use.manifest.settings), route, path, deployment, threads=1
        )

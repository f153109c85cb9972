"""From a name or path to a model that is ready to run."""

import os
from pathlib import Path

from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.model import Model
from sigedge.board.tasks import builtin_paths, make_model
from sigedge.core.bundle import Bundle, read_bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike


def load(model: PathLike, threads: int | None = None) -> Model:
    """Open a built-in's name, a bundle or a deployment folder, on at most `threads` cores; by default, all.

    A deployment runs on the backend that its self-test chose; the others run on the CPU in FP32.
    """
    if threads is not None and (type(threads) is not int or threads < 1):
        raise SigedgeError(f"threads is {threads!r}. Give a whole number from 1 up.")
    path, threads = path_of(model), threads or os.cpu_count() or 1
    if path.is_dir():
        from sigedge.board.deployment.opening import open_deployment

        return open_deployment(path, threads)
    return on_cpu(read_bundle(path), threads)


def find_bundle(model: PathLike) -> Bundle:
    """The bundle of anything that `load` opens."""
    path = path_of(model)
    if path.is_dir():
        from sigedge.board.deployment.records import read_deployment

        return read_deployment(path)[1]
    return read_bundle(path)


def on_cpu(bundle: Bundle, threads: int = 1) -> Model:
    """`bundle` on ONNX Runtime, in FP32."""
    return make_model(bundle, lambda graph: CpuBackend(bundle.graph(graph)), threads)


def named_from(folder: Path, model: PathLike) -> PathLike:
    """A model as a configuration in `folder` names it: a built-in's name stays, and a path starts there."""
    return model if model in builtin_paths() else folder / Path(model).expanduser()


def path_of(model: PathLike) -> Path:
    builtins = builtin_paths()
    if isinstance(model, str) and model in builtins:
        return builtins[model]
    if not Path(model).exists():
        raise SigedgeError(
            f"There is no model {model}. Give the path of a bundle or a deployment folder, "
            f"or one of: {', '.join(builtins)}."
        )
    return Path(model)

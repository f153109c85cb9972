"""From a name or path to a model that is ready to run."""

import os
from pathlib import Path

from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.model import Model
from sigedge.board.registry import builtin_paths, make_model
from sigedge.core.bundle import Bundle, read_bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike


def load(model: PathLike, threads: int | None = None) -> Model:
    """Open a built-in's name or a bundle. It uses at most `threads` cores; by default, all."""
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise SigedgeError(f"threads is {threads!r}. Give a whole number from 1 up.")
    return on_cpu(find_bundle(model), threads or os.cpu_count() or 1)


def find_bundle(model: PathLike) -> Bundle:
    builtins = builtin_paths()
    if isinstance(model, str) and model in builtins:
        return read_bundle(builtins[model])
    if not Path(model).exists():
        raise SigedgeError(
            f"There is no model {model}. Give a bundle's path or one of: {', '.join(builtins)}."
        )
    return read_bundle(model)


def on_cpu(bundle: Bundle, threads: int = 1) -> Model:
    """`bundle` on ONNX Runtime, in FP32."""
    return make_model(bundle, lambda graph: CpuBackend(bundle.graph(graph)), threads)

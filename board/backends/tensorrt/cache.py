"""Engines, built once on the device and kept in a folder."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sigedge.board.backends.tensorrt.builder import BUILD_OPTIONS, build_engine
from sigedge.board.backends.tensorrt.library import Gpu
from sigedge.core.bundle import GraphInput
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import whole_file

_FORMAT_VERSION = 1
_SEAL_BYTES = hashlib.sha256().digest_size
_log = logging.getLogger(__name__)


class EngineCache:
    """Each file starts with a hash of its content and of all that it depends on, so one comparison finds
    a stale file as well as a damaged one before TensorRT reads it."""

    def __init__(self, gpu: Gpu, folder: Path) -> None:
        self._gpu = gpu
        self._folder = folder
        self._device_key = f"{_FORMAT_VERSION} {gpu} {BUILD_OPTIONS}"

    def engine(self, runtime: Any, graph: bytes, inputs: Sequence[GraphInput]) -> Any:
        """The engine of `graph`, deserialised by `runtime`, and built first if no sound one is stored."""
        graph_key = f"{hashlib.sha256(graph).hexdigest()} {[one.model_dump() for one in inputs]}"
        path = self._folder / f"{hashlib.sha256(graph_key.encode()).hexdigest()[:16]}.engine"
        key = f"{self._device_key} {graph_key}"
        plan = _read(path, key)
        engine = runtime.deserialize_cuda_engine(plan) if plan else None
        if engine is not None:
            return engine
        if plan or path.exists():
            _log.warning("%s is stale or damaged. Building it again, which can take minutes.", path)
        timings_path = self._folder / "timings.cache"
        plan, timings = build_engine(self._gpu.tensorrt, graph, inputs, _read(timings_path, self._device_key))
        try:
            _write(path, key, plan)
            _write(timings_path, self._device_key, timings)
        except SigedgeError as error:
            _log.warning("%s Until then, the engine is built at every start.", error)
        return self._gpu.tensorrt.require(runtime.deserialize_cuda_engine(plan), "load the engine it built")


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _read(path: Path, key: str) -> bytes:
    """What was stored under `key`, or nothing."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    content = stored[_SEAL_BYTES:]
    return content if stored[:_SEAL_BYTES] == _seal(key, content) else b""


def _write(path: Path, key: str, content: bytes) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(_seal(key, content) + content)
        scratch.chmod(0o644)  # the service and the folder's owner use each other's engines

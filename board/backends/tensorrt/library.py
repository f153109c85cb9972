"""Finding TensorRT and CUDA, and hearing what TensorRT says."""

import functools
import importlib
import logging
import os
from collections import deque
from dataclasses import dataclass
from typing import Any

from sigedge.board.backends.tensorrt.cuda import Cuda
from sigedge.core.errors import SigedgeError

OLDEST_VERSION = (10, 3)
MODULE_VARIABLE = "SIGEDGE_TENSORRT"  # `check-gpu` sets it to tensorrt_rtx, where only that is installed
_log = logging.getLogger(__name__)


class TensorRt:
    """A TensorRT module (`api`) with its logger, which must outlive every builder and engine."""

    def __init__(self, api: Any, has_gpu: bool = False) -> None:
        self.api, self.has_gpu = api, has_gpu
        self._errors: deque[str] = deque(maxlen=3)
        errors = self._errors

        class Logger(api.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, msg: str) -> None:
                _log.debug("TensorRT: %s", msg)
                if int(severity) <= int(api.ILogger.Severity.ERROR):
                    errors.append(msg.strip())

        self.logger = Logger()

    def start(self, builder_or_runtime: Any) -> Any:
        try:
            return builder_or_runtime(self.logger)
        except TypeError:  # how the bindings report a constructor that returned nothing
            return self.require(None, "start")

    def require(self, result: Any, action: str) -> Any:
        """`result`, unless it is the False or None by which TensorRT says that `action` failed."""
        if result is None or result is False:
            said = "; ".join(self._errors) or "it gave no reason"
            self._errors.clear()
            raise SigedgeError(f"TensorRT could not {action} ({said}). Use another precision or the CPU.")
        return result


@dataclass(frozen=True)
class Gpu:
    """The first CUDA device, and the TensorRT that runs on it."""

    tensorrt: TensorRt
    cuda: Cuda
    name: str

    def __str__(self) -> str:
        return f"TensorRT {self.tensorrt.api.__version__} on {self.name}"


@functools.cache  # TensorRT keeps the first logger it is given for the life of the process
def find_gpu() -> Gpu:
    """Raises, with the reason, where TensorRT cannot run."""
    module = os.environ.get(MODULE_VARIABLE, "tensorrt")
    api = _import(module, "On a Jetson, run: sudo apt install nvidia-jetpack, and then install.sh")
    if module == "tensorrt" and tuple(map(int, api.__version__.split(".")[:2])) < OLDEST_VERSION:
        raise SigedgeError(f"TensorRT {api.__version__} is older than 10.3. Install JetPack 6.1 or later.")
    cuda = find_cuda()
    name = cuda.device_name()
    return Gpu(TensorRt(api, has_gpu=True), cuda, name)


def find_cuda() -> Cuda:
    return Cuda(_import("cuda.bindings.runtime", "Install the cuda-bindings of your CUDA's version"))


def _import(module: str, remedy: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise SigedgeError(f"Cannot import {module} ({error}). {remedy}.") from error

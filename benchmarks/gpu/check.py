"""The steps of the check, each in a process of its own, so that a crash in a driver spoils no other."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from sigedge.board.backends.tensorrt.library import MODULE_VARIABLE
from sigedge.board.deployment.host import describe_host
from sigedge.board.deployment.records import SelfTest
from sigedge.board.tasks import builtin_paths
from sigedge.core.records import Record

_STEP_LIMIT_S, _OUTPUT_CHARACTERS = 1800, 6000
_PACKAGES = ("sigedge", "numpy", "onnx", "torch", "cuda", "tensorrt")  # and those whose names start so
_TRAININGS = {
    "unet": "--simulate magnetic",
    "cyclegan": "--noisy noisy.npz --clean clean.npz",
    "scbdc": "--simulate signals",
    "codec": "--simulate",
}
_SIMULATE = "simulate magnetic --samples 50000 -o noisy.npz --clean clean.npz"


class Step(Record):
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0
    output: str


def describe_machine() -> dict[str, object]:
    versions = {
        one.name: one.version for one in metadata.distributions() if one.name.lower().startswith(_PACKAGES)
    }
    return {"host": str(describe_host()), "python": platform.python_version(), "packages": versions}


def gpu_steps(minutes: float) -> Iterator[Step]:
    """CUDA, every built-in on TensorRT, and `minutes` of training. None uses a network or a user's file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield (gpu := _step("finding a GPU", folder, "-m sigedge.benchmarks.gpu.stand_in --name"))
        if gpu.status == "failed":
            return
        yield _step("buffers, capture and replay", folder, "-m sigedge.benchmarks.gpu.stand_in")
        yield from _engine_steps(folder)
        yield from _training_steps(folder, minutes)


def _engine_steps(folder: Path) -> Iterator[Step]:
    module = next(filter(find_spec, ("tensorrt", "tensorrt_rtx")), None)
    if not module or not find_spec("onnx"):
        yield Step(
            name="engines", status="skipped", output="They need the sdk extra, and tensorrt or tensorrt-rtx."
        )
        return
    for name in builtin_paths():
        commands = (
            f"-m sigedge.cli export {name} -o {name}",
            f"-m sigedge.cli selftest {name} --seconds 0.3",
        )
        step = _step(f"{name} on {module}", folder, *commands, **{MODULE_VARIABLE: module})
        is_sound = step.status == "passed" and "TensorRT could not" not in step.output
        is_sound = is_sound and all(one.status == "passed" for one in SelfTest.read(folder / name).results)
        yield step if is_sound else step.model_copy(update={"status": "failed"})


def _training_steps(folder: Path, minutes: float) -> Iterator[Step]:
    if _step("", folder, "-c exit(not(__import__('torch').cuda.is_available()))").status != "passed":
        yield Step(
            name="training", status="skipped", output="It needs the sdk extra, with a torch built for CUDA."
        )
        return
    _step("", folder, f"-m sigedge.cli {_SIMULATE}")
    for method, data in _TRAININGS.items():
        limit = f"--minutes {minutes / len(_TRAININGS)}"
        yield _step(
            f"training {method}", folder, f"-m sigedge.cli train {method} {data} {limit} -o {method}.sigedge"
        )


def _step(name: str, folder: Path, *commands: str, **environment: str) -> Step:
    """Runs Python with each of `commands`, up to the first that fails."""
    started_s, output, status = time.monotonic(), "", 0
    for command in commands:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                status = subprocess.call(
                    [sys.executable, *command.split()],
                    cwd=folder,
                    env=os.environ | environment,
                    stdout=log,
                    stderr=log,
                    timeout=_STEP_LIMIT_S,
                )
            except subprocess.TimeoutExpired:
                status = -9
            log.seek(0)
            output += log.read()[-_OUTPUT_CHARACTERS:] + f"It ended with the signal {-status}." * (status < 0)
        if status:
            break
    output = output.replace(str(Path.home()), "~").strip() if Path.home().name else output.strip()
    return Step(
        name=name,
        status="failed" if status else "passed",
        seconds=round(time.monotonic() - started_s, 1),
        output=output,
    )

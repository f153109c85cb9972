"""Measures one route in a fresh process, so that start-up and memory are its own."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.daemon.monitor.sensors import powers_w
from sigedge.board.deployment.opening import load_route
from sigedge.board.deployment.routes import Route
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls

_POWER_INTERVAL_S = 0.05


def probe(model: str, route: Route, seconds: float) -> dict[str, Any]:
    """The fields of `Costs`."""
    started = time.perf_counter()
    arguments = [sys.executable, "-m", __name__, model, route.model_dump_json(), str(seconds)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as child:
        lines = [(line, time.perf_counter() - started) for line in child.stdout or ()]
    if child.returncode:
        raise SigedgeError(f"Measuring {model} on {route} ended with status {child.returncode}. See above.")
    return {**json.loads(lines[-1][0]), "cold_start_s": lines[0][1]}


@contextmanager
def power_readings_w(root: Path = Path("/")) -> Iterator[list[float]]:
    """A list that fills with the board's total power while the block runs; empty if it reports none."""
    readings, done = list[float](), threading.Event()

    def sample() -> None:
        while rails := powers_w(root):
            readings.append(rails.get("VDD_IN", sum(rails.values())))
            if done.wait(_POWER_INTERVAL_S):
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield readings
    finally:
        done.set()
        sampler.join()


def _peak_memory_mb() -> float | None:
    # getrusage would count the parent's peak, which a child inherits.
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else None


def _measure(model: str, route: str, seconds: str) -> None:
    with load_route(model, Route.model_validate_json(route)) as loaded:
        call = loaded.usual_call()[1]
        call()
        print("first result", flush=True)
        with power_readings_w() as power_w:
            latency = time_calls({"call": call}, seconds=float(seconds))["call"]
        example = loaded.example()
        bulk = partial(getattr(loaded, loaded.manifest.task), example)
        bulk_ms = time_calls({"bulk": bulk}, seconds=float(seconds) / 4)["bulk"].p50_ms
    costs = {
        "latency": latency.model_dump(),
        "million_samples_per_s": example.size / bulk_ms / 1e3,
        "peak_memory_mb": _peak_memory_mb(),
        "energy_mj": float(np.mean(power_w)) * latency.p50_ms if power_w else None,
    }
    print(json.dumps(costs))


if __name__ == "__main__":
    _measure(*sys.argv[1:])

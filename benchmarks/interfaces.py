"""Each task through the API, the command and the daemon, on small and large inputs, on one thread and two."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.benchmarks.tables import Figures
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls
from sigedge.core.progress import Progress, silent
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

_RATE_HZ = 1000


@dataclass(frozen=True)
class _Job:
    model: str
    simulate: Callable[[int], Array]
    counts: tuple[int, int]  # of samples, spectra, scans or mixtures: tiny and usual
    options: Mapping[str, Any] = field(default_factory=dict)
    in_daemon: bool = True


def _survey(samples: int, **interference: float) -> Array:
    return simulate_survey(samples, _RATE_HZ, **interference)[0].values  # type: ignore[arg-type]


def _spectra(count: int) -> Array:
    return simulate_scans(2048, count)[0].values


def _scans(count: int) -> Array:
    return ultrasound_scans(np.random.default_rng(0), count, 2048)


def _mixtures(count: int, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(0)
    return blur_and_mix(rng, simulate_sources(rng, count, 2, shape))


JOBS = {
    "magnetic": _Job("magnetic", _survey, (1000, 200_000)),
    "magnetic-hum": _Job(
        "magnetic",
        partial(_survey, mains_hz=50, spike_share=0.005),
        (1000, 200_000),
        {"mains_hz": 50, "despike": True},
    ),
    "magnetic-delay-32": _Job("magnetic", _survey, (100, 5000), {"delay_samples": 32}),
    "spectrum": _Job("spectrum", _spectra, (1, 200)),
    "spectrum-lms": _Job("spectrum-lms", _spectra, (1, 1000)),
    "lossless": _Job("ultrasound", _scans, (1, 1000)),
    "30-db": _Job("ultrasound", _scans, (1, 1000), {"snr_db": 30}),
    "digits": _Job("digits", partial(_mixtures, shape=(28, 28)), (1, 50), in_daemon=False),
    "signals": _Job("signals", lambda count: _mixtures(1, (count,)), (1024, 50_000)),
}


def time_interfaces(names: Sequence[str] = (), progress: Progress = silent) -> Figures:
    """Milliseconds by job and size. The command's and the daemon's include starting, reading and writing."""
    if unknown := set(names) - JOBS.keys():
        raise SigedgeError(f"There is no job {unknown.pop()!r}. Use {', '.join(JOBS)}.")
    figures, chosen = {}, names or list(JOBS)
    for done, name in enumerate(chosen):
        job = JOBS[name]
        for count in (*job.counts, 10 * job.counts[1]):
            values = job.simulate(count)
            label = f"{name}, {' x '.join(f'{size:,}' for size in values.shape)}"
            progress(done / len(chosen), label)
            with tempfile.TemporaryDirectory() as scratch:
                figures[label] = _times_ms(job, values, Path(scratch))
    return figures


def command_ms(*arguments: object) -> float:
    started = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-m", "sigedge.cli", *map(str, arguments)], capture_output=True, text=True
    )
    if ended.returncode:
        raise SigedgeError(f"`sigedge {arguments[0]}` failed while it was timed: {ended.stderr}")
    return 1e3 * (time.perf_counter() - started)


def _times_ms(job: _Job, values: Array, folder: Path) -> dict[str, float]:
    np.save(folder / "in.npy", values)
    interfaces = {"API": partial(_api_ms, values), "command": partial(_command_ms, folder)}
    interfaces |= {"daemon": partial(_daemon_ms, folder)} if job.in_daemon else {}
    return {
        name if threads == 1 else f"{name}, 2 threads": interfaces[name](job, threads)
        for name, threads in product(interfaces, (1, 2))
    }


def _api_ms(values: Array, job: _Job, threads: int) -> float:
    with load(job.model, threads) as model:
        call = partial(getattr(model, model.manifest.task), values, **_with_rate(job.options))
        call()  # opens the graph
        return time_calls({"call": call}, seconds=0.25)["call"].p50_ms


def _command_ms(folder: Path, job: _Job, threads: int) -> float:
    task = load(job.model).manifest.task
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in _with_rate(job.options).items()
    ]
    output = folder / f"out{threads}.{'sgz' if task == 'compress' else 'npy'}"
    return command_ms(
        task, folder / "in.npy", "-o", output, "--model", job.model, "--threads", threads, *flags
    )


def _daemon_ms(folder: Path, job: _Job, threads: int) -> float:
    keys = {"name": "timed", "model": job.model, "threads": threads, **job.options}
    lines = [
        "[[pipeline]]",
        *(f"{key} = {json.dumps(value)}" for key, value in keys.items()),
        f'source = {{ type = "file", path = "in.npy", rate_hz = {_RATE_HZ}, paced = false }}',
        f'sinks = [{{ type = "file", directory = "out{threads}" }}]',
    ]
    (folder / "daemon.toml").write_text("\n".join(lines), encoding="utf-8")
    return command_ms("serve", folder / "daemon.toml")


def _with_rate(options: Mapping[str, Any]) -> dict[str, Any]:
    return {**options, "rate_hz": _RATE_HZ} if "mains_hz" in options else dict(options)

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
from sigedge.board.codec.decoding import decompress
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
_SECONDS = 0.25


@dataclass(frozen=True)
class Job:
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
    "magnetic": Job("magnetic", _survey, (1000, 200_000)),
    "magnetic-hum": Job(
        "magnetic",
        partial(_survey, mains_hz=50, spike_share=0.005),
        (1000, 200_000),
        {"mains_hz": 50, "despike": True},
    ),
    "magnetic-delay-32": Job("magnetic", _survey, (100, 5000), {"delay_samples": 32}),
    "spectrum": Job("spectrum", _spectra, (1, 200)),
    "spectrum-lms": Job("spectrum-lms", _spectra, (1, 1000)),
    "lossless": Job("ultrasound", _scans, (1, 1000)),
    "30-db": Job("ultrasound", _scans, (1, 1000), {"snr_db": 30}),
    "digits": Job("digits", partial(_mixtures, shape=(28, 28)), (1, 50), in_daemon=False),
    "signals": Job("signals", lambda count: _mixtures(1, (count,)), (1024, 50_000)),
}


def time_interfaces(names: Sequence[str] = (), progress: Progress = silent) -> Figures:
    """Milliseconds by job and size. The command's and the daemon's include starting, reading and writing."""
    if unknown := set(names) - JOBS.keys():
        raise SigedgeError(f"There is no job {unknown.pop()!r}. Use {', '.join(JOBS)}.")
    figures: Figures = {}
    chosen = names or list(JOBS)
    for done, name in enumerate(chosen):
        job = JOBS[name]
        for count in (*job.counts, 10 * job.counts[1]):
            values = job.simulate(count)
            label = f"{name}, {' x '.join(f'{size:,}' for size in values.shape)}"
            progress(done / len(chosen), label)
            figures |= time_job(job, values, label)
    return figures


def command_ms(*arguments: object) -> float:
    started = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-m", "sigedge.cli", *map(str, arguments)], capture_output=True, text=True
    )
    if ended.returncode:
        raise SigedgeError(f"`sigedge {arguments[0]}` failed while it was timed: {ended.stderr}")
    return 1e3 * (time.perf_counter() - started)


def time_job(job: Job, values: Array, label: str) -> Figures:
    """The job's row of times, and for a codec another for the way back."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "in.npy", values)
        ways = {"API": partial(_api_ms, job, values), "command": partial(_command_ms, job, folder)}
        ways |= {"daemon": partial(_daemon_ms, job, folder)} if job.in_daemon else {}
        figures = {label: _by_threads(ways)}
        if (archive := folder / "out1.sgz").exists():
            ways = {"API": partial(_decoding_ms, archive), "command": partial(_decompress_ms, archive)}
            figures[f"{label}, decompressing"] = _by_threads(ways)
    return figures


def _by_threads(ways: Mapping[str, Callable[[int], float]]) -> dict[str, float]:
    return {
        name if threads == 1 else f"{name}, 2 threads": ways[name](threads)
        for name, threads in product(ways, (1, 2))
    }


def _call_ms(call: Callable[[], object]) -> float:
    """The median of many calls, or one if that is long."""
    call()  # may open a graph
    started = time.perf_counter()
    call()
    taken_s = time.perf_counter() - started
    return 1e3 * taken_s if taken_s > _SECONDS else time_calls({"": call}, seconds=_SECONDS)[""].p50_ms


def _decoding_ms(archive: Path, threads: int) -> float:
    return _call_ms(partial(decompress, archive.read_bytes(), threads=threads))


def _decompress_ms(archive: Path, threads: int) -> float:
    return command_ms(
        "decompress", archive, "-o", archive.with_name(f"back{threads}.npy"), "--threads", threads
    )


def _api_ms(job: Job, values: Array, threads: int) -> float:
    with load(job.model, threads) as model:
        return _call_ms(partial(getattr(model, model.manifest.task), values, **_with_rate(job.options)))


def _command_ms(job: Job, folder: Path, threads: int) -> float:
    task = load(job.model).manifest.task
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in _with_rate(job.options).items()
    ]
    output = folder / f"out{threads}.{'sgz' if task == 'compress' else 'npy'}"
    return command_ms(
        task, folder / "in.npy", "-o", output, "--model", job.model, "--threads", threads, *flags
    )


def _daemon_ms(job: Job, folder: Path, threads: int) -> float:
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

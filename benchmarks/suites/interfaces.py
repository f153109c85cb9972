"""Each task through the API, the command and the daemon, on small and large inputs, on one thread and two."""

import math
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sigedge.benchmarks.harness import Run, Tables
from sigedge.benchmarks.processes import command, packet, served, write_config
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.core.simulate.ultrasound import ultrasound_scans

_SERIES_PACKET_FRAMES = 200


class Job(NamedTuple):
    model: str
    simulate: Callable[[int], Array]
    counts: tuple[int, int]  # of samples, spectra, scans or mixtures: tiny and usual
    options: Mapping[str, Any] = {}


def _survey(samples: int, **interference: Any) -> Array:
    return simulate_survey(samples, 1000, **interference)[0].values


def _mixtures(count: int, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(0)
    return blur_and_mix(rng, simulate_sources(rng, count, 2, shape))


def _scans(count: int) -> Array:
    return ultrasound_scans(np.random.default_rng(0), count, 2048)


_HUM = {"rate_hz": 1000, "mains_hz": 50, "despike": True}
JOBS = {
    "magnetic": Job("magnetic", _survey, (1000, 200_000)),
    "magnetic-hum": Job("magnetic", partial(_survey, mains_hz=50, spike_share=0.005), (1000, 200_000), _HUM),
    "magnetic-delay-32": Job("magnetic", _survey, (100, 5000), {"delay_samples": 32}),
    "spectrum": Job("spectrum", lambda count: simulate_scans(2048, count)[0].values, (1, 200)),
    "spectrum-lms": Job("spectrum-lms", lambda count: simulate_scans(2048, count)[0].values, (1, 1000)),
    "lossless": Job("ultrasound", _scans, (1, 1000)),
    "30-db": Job("ultrasound", _scans, (1, 1000), {"snr_db": 30}),
    "digits": Job("digits", partial(_mixtures, shape=(28, 28)), (1, 50)),
    "signals": Job("signals", lambda count: _mixtures(1, (count,)), (1024, 50_000)),
}


def interfaces(run: Run) -> Tables:
    """The jobs named in place of models, by default all, through each interface at three sizes."""
    if unknown := set(run.models) - JOBS.keys():
        raise SigedgeError(f"There is no job {unknown.pop()!r}. Use {', '.join(JOBS)}.")
    for name in run.models or JOBS:
        job, figures = JOBS[name], {}
        for count in dict.fromkeys((job.counts[0], run.count(job.counts[1]), run.count(10 * job.counts[1]))):
            values = job.simulate(count)
            for threads in (1, 2):
                with tempfile.TemporaryDirectory() as folder, load(job.model, threads) as model:
                    label = f"{' x '.join(f'{size:,}' for size in values.shape)}, threads: {threads}"
                    figures[label] = time_job(model, job, values, Path(folder), run.seconds / 4)
        yield f"{name}, ms", figures


def time_job(model: Model, job: Job, values: Array, folder: Path, seconds: float) -> dict[str, float]:
    """Milliseconds by interface. Only the API and the warm daemon leave out starting and reading a file."""
    task, threads = model.manifest.task, f"--threads={model.threads}"
    rows = values.reshape(1, -1) if values.ndim == 3 else values  # images stream pixel by pixel
    np.save(folder / "in.npy", values)
    np.save(folder / "rows.npy", rows)
    keys = {"name": "timed", "model": job.model, "threads": model.threads, **job.options}
    write_config(config := folder / "daemon.toml", [keys | {"source": {"type": "file", "path": "rows.npy"}}])
    flags = [f"--{key.replace('_', '-')}" + f"={one}" * (one is not True) for key, one in job.options.items()]
    output, suffix = folder / "out", ".sgz" if model.gives_packets else ".npy"
    calls: dict[str, Callable[[], object]] = {
        "API": partial(getattr(model, task), values, **job.options),
        "command": command(
            task, folder / "in.npy", "-o", f"{output}{suffix}", f"--model={job.model}", threads, *flags
        ),
        "run": command("run", config, folder / "rows.npy", "-o", f"{output}-run{suffix}", threads),
        "daemon": command("serve", config),
    }
    if model.gives_packets:
        calls["decompress"] = command("decompress", f"{output}.sgz", "-o", f"{output}.npy", threads)
    figures = {name: one.p50_ms for name, one in time_calls(calls, seconds=seconds).items()}
    return figures | {"warm daemon, over TCP": _warm_daemon_ms(keys, model.usual_signal.oriented(rows))}


def _warm_daemon_ms(keys: dict[str, Any], frames: Array) -> float:
    """From the first byte until it has processed all that its model's delay lets it."""
    size = math.gcd(len(frames), _SERIES_PACKET_FRAMES) if frames.shape[1] < _SERIES_PACKET_FRAMES else 1
    data = b"".join(map(packet, range(len(frames)), frames.reshape(-1, size, frames.shape[1])))
    # The sender outruns the model, which a live source may otherwise not do.
    with served([(keys | {"queue_mb": 4096, "max_lag_ms": 1e9}, frames[:size])]) as daemon:
        started_s = time.perf_counter()
        daemon.connections[0].sendall(data)
        while True:
            (report,) = daemon.reports()
            counts = report["counts"]
            if counts["lost_frames"] or counts["model_errors"] or counts["dropped_frames"]:
                raise SigedgeError(
                    f"The daemon lost frames while it was timed. {' '.join(report['problems'])}"
                )
            if (
                counts["received_frames"]
                == len(frames)
                <= counts["processed_frames"] + report["delay_frames"]
            ):
                return 1e3 * (time.perf_counter() - started_s)
            time.sleep(0.02)

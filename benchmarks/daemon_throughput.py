"""How fast the daemon gets through input that does not wait for a sensor, beside the bare API call."""

import json
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.benchmarks.interfaces import JOBS
from sigedge.benchmarks.tables import Figures
from sigedge.board.daemon.service import Daemon, favouring_latency
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent

NAMES = ("magnetic", "spectrum", "spectrum-lms", "lossless", "30-db", "signals", "digits")
_RUNS = 3
# The sender outruns the model, which a live source may otherwise not do.
_PATIENT = {"queue_mb": 4096, "max_lag_ms": 1e9}


def time_unpaced(
    names: Sequence[str] = NAMES, scale: float = 1, threads: int = 1, progress: Progress = silent
) -> Figures:
    """Million values a second by job, at the best of three runs on `scale` times its usual input.

    The daemon's time runs from its start, with the model warm, until input and results are synced to disk.
    """
    figures = {}
    for done, name in enumerate(names):
        progress(done / len(names), name)
        job = JOBS[name]
        values = job.simulate(max(1, round(scale * job.counts[1])))
        keys = {"model": job.model, "threads": threads, **job.options}
        with load(job.model, threads) as model:
            call = partial(getattr(model, model.manifest.task), values, **job.options)
            runs = {"API": partial(_call_s, call)}
            runs |= {source: partial(_daemon_s, keys, values, source) for source in ("file", "tcp")}
            times_s = np.min([[run() for run in runs.values()] for _ in range(_RUNS)], axis=0)
        rates = dict(zip(runs, values.size / 1e6 / times_s, strict=True))
        label = f"{name}, {' x '.join(f'{size:,}' for size in values.shape)}"
        figures[label] = rates | {
            f"{source} / API": rates[source] / rates["API"] for source in ("file", "tcp")
        }
    return figures


def _call_s(call: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    call()
    return time.perf_counter() - started_s


def _daemon_s(keys: dict[str, Any], values: Array, source_type: str) -> float:
    rows = values.reshape(1, -1) if values.ndim == 3 else values  # images stream pixel by pixel
    frames = rows if keys["model"].startswith(("spectrum", "ultrasound")) else rows.T
    sent = frames.tobytes()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if source_type == "file":
            np.save(folder / "in.npy", rows)
            keys = keys | {"source.path": "in.npy"}
        else:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            keys = keys | _PATIENT | {"source.port": listener.getsockname()[1]}
            keys |= {"source.channels": frames.shape[1], "source.binary.dtype": frames.dtype.name}
        daemon = _prepared(folder, keys | {"source.type": source_type})
        counts = daemon.pipelines[0].tally.counts
        stack.enter_context(favouring_latency())
        started_s = time.perf_counter()
        daemon.start()
        if source_type == "tcp":
            # Were it to connect again, the daemon would linger at its stop for what may yet come.
            with listener, listener.accept()[0] as connection:
                connection.sendall(sent)
        while counts["received_frames"] < len(frames) and daemon.pipelines[0].is_running:
            time.sleep(0.002)
        daemon.pipelines[0].stop()
        daemon.pipelines[0].join()
        elapsed_s = time.perf_counter() - started_s
    if counts["processed_frames"] != len(frames) or counts["undelivered_frames"]:
        raise SigedgeError(f"The daemon lost frames of {keys['model']} while it was timed. The log says why.")
    return elapsed_s


def _prepared(folder: Path, keys: dict[str, Any]) -> Daemon:
    lines = [
        '[[pipeline]]\nname = "timed"',
        'sinks = [{ type = "file", directory = "out", queue_mb = 4096 }]',
        *(f"{key} = {json.dumps(value)}" for key, value in keys.items()),
    ]
    (folder / "daemon.toml").write_text("\n".join(lines))
    daemon = Daemon(folder / "daemon.toml")
    daemon.prepare()
    return daemon

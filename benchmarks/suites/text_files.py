"""How fast delimited text is read and written, beside pandas on the same file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.inputs import read
from sigedge.core.metrics.timing import time_calls
from sigedge.io import write

_ROWS_AT_ONCE = 50_000
_RATE_HZ = 100


def text_files(run: Run) -> Tables:
    """Reading magnetometer logs of 200 and 20 MB, and writing the smaller, beside pandas."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        path, copy = Path(folder) / "log.csv", Path(folder) / "copy.csv"
        for clock in ("seconds", "timestamps"):
            for job, size_mb in (("read", 200), ("read", 20), ("write", 20)):
                _write_log(path, clock, run.scale * size_mb * 1e6)
                calls = {"sigedge": partial(read, path), "pandas": partial(pd.read_csv, path)}
                if job == "write":
                    calls = {
                        "sigedge": partial(write, copy, read(path)),
                        "pandas": partial(pd.read_csv(path).to_csv, copy, index=False),
                    }
                ours, theirs = (
                    one.p50_ms / 1e3 for one in time_calls(calls, seconds=2 * run.seconds).values()
                )
                label = f"{job} {run.scale * size_mb:g} MB with {clock}"
                figures[label] = {"sigedge": ours, "pandas": theirs, "ratio": ours / theirs}
    yield "seconds", figures


def _write_log(path: Path, clock: str, size_bytes: float) -> None:
    field = np.random.default_rng(0).normal([20826, -86, 46874], 5, (_ROWS_AT_ONCE, 3))
    endings = [",{:.3f},{:.3f},{:.3f}\n".format(*row) for row in field]
    with path.open("w", encoding="ascii") as file:
        file.write(f"time{' (s)' if clock == 'seconds' else ''},Bx (nT),By (nT),Bz (nT)\n")
        samples = np.arange(_ROWS_AT_ONCE)
        while file.tell() < size_bytes:
            if clock == "seconds":
                times = [f"{seconds:.2f}" for seconds in (samples / _RATE_HZ).tolist()]
            else:
                instants = np.datetime64("2024-01-01", "ms") + samples * (1000 // _RATE_HZ)
                times = np.datetime_as_string(instants, timezone="UTC").tolist()
            file.write("".join(map(str.__add__, times, endings)))
            samples += _ROWS_AT_ONCE

"""How fast delimited text is read and written, beside pandas on the same file."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd

from sigedge.board.reading import read
from sigedge.core.recording import write

_ROWS_AT_ONCE = 50_000
_RATE_HZ = 100
_CLOCKS = ("seconds", "timestamps")


@dataclass(frozen=True)
class TextTime:
    job: str
    clock: str
    megabytes: float
    sigedge_s: float
    pandas_s: float

    @property
    def ratio(self) -> float:
        return self.sigedge_s / self.pandas_s


def time_text(megabytes: float, repeats: int) -> Iterator[TextTime]:
    """The best times on magnetometer logs: reading a tenth of the size and all of it, and writing a tenth."""
    with tempfile.TemporaryDirectory() as folder:
        path, copy = Path(folder) / "log.csv", Path(folder) / "copy.csv"
        for clock in _CLOCKS:
            for size in (megabytes, megabytes / 10):
                _write_log(path, clock, size * 1e6)
                best = _best_s(repeats, partial(read, path), partial(pd.read_csv, path))
                yield TextTime("read", clock, path.stat().st_size / 1e6, *best)
            ours, theirs = (
                partial(write, copy, read(path)),
                partial(pd.read_csv(path).to_csv, copy, index=False),
            )
            yield TextTime("write", clock, path.stat().st_size / 1e6, *_best_s(repeats, ours, theirs))


def _best_s(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy spell slows all alike."""
    return np.min([[timeit(job, number=1) for job in jobs] for _ in range(repeats)], axis=0).tolist()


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

"""How fast delimited text is read, beside pandas reading the same file."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sigedge.board.reading import read

_ROWS_AT_ONCE = 50_000
_RATE_HZ = 100
_CLOCKS = ("seconds", "timestamps")


@dataclass(frozen=True)
class ReadingTime:
    clock: str
    megabytes: float
    sigedge_s: float
    pandas_s: float

    @property
    def ratio(self) -> float:
        return self.sigedge_s / self.pandas_s


def time_reading(megabytes: float, repeats: int) -> Iterator[ReadingTime]:
    """The best time of each reader, on magnetometer logs of a tenth of the size and of all of it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for clock in _CLOCKS:
            for size in (megabytes / 10, megabytes):
                _write_log(path, clock, size * 1e6)
                turns = [(_cost_s(read, path), _cost_s(pd.read_csv, path)) for _ in range(repeats)]
                yield ReadingTime(clock, path.stat().st_size / 1e6, *np.min(turns, axis=0))


def _cost_s(reader: Callable[[Path], object], path: Path) -> float:
    started = time.perf_counter()
    reader(path)
    return time.perf_counter() - started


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

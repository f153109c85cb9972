"""The time and memory that a daemon's long recordings take to read and to process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.journal.layout import write_blocks
from sigedge.board.pipeline.blocks import Block
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal

_START_S = 1_767_225_600  # 2026-01-01
_READ = "import sigedge; sigedge.read('in')"
_HOUR = "import sigedge; sigedge.read('in', since='2026-01-01T00:00', until='2026-01-01T01:00')"
_RUN = "from sigedge.cli.main import main; main('run p.toml in -o out.npy'.split(), standalone_mode=False)"
_PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
# Days, the rate in Hz, the frames in a block as the daemon writes them, and the jobs.
_CASES = (
    (10, 1, 1, {"read": _READ, "run": _RUN}),
    (1, 1000, 150, {"read an hour": _HOUR, "run": _RUN}),
    (30, 100, 100, {"read an hour": _HOUR, "run": _RUN}),
)


def long_recordings(run: Run) -> Tables:
    """Reading days of a three-axis recording, and denoising a month. It takes 10 GB of disk."""
    figures: dict[str, dict[str, float]] = {}
    for days, rate_hz, block_frames, jobs in _CASES:
        with tempfile.TemporaryDirectory() as name:
            folder, frames = Path(name), run.count(days * 86400 * rate_hz)
            _record(folder / "in", frames, rate_hz, block_frames)
            (folder / "p.toml").write_text('[[pipeline]]\nmodel = "magnetic"\n', encoding="utf-8")
            for job, code in jobs.items():
                label = f"{run.scale * days:g} days at {rate_hz:,} Hz, {job}"
                run.progress(len(figures) / 6, label)
                figures[label] = {"million values": 3 * frames / 1e6, **_cost(code, folder)}
    yield "job", figures


def _record(folder: Path, frames: int, rate_hz: int, block_frames: int) -> None:
    """A file an hour, with a device clock that drifts and blocks that arrive late."""
    rng, signal = np.random.default_rng(0), Signal("time", 3, rate_hz, numbering="bench")
    values = rng.normal(48_000, 1, (1009, block_frames, 3)).astype(np.float32)
    folder.mkdir()
    for number, begin in enumerate(range(0, frames, 3600 * rate_hz), 1):
        firsts = np.arange(begin, min(frames, begin + 3600 * rate_hz), block_frames)
        times_s = _START_S + (1 + 2e-5) * firsts / rate_hz + rng.exponential(1e-3, len(firsts))
        blocks = (
            Block(signal, first, block_frames, time_s, values[first // block_frames % len(values)])
            for first, time_s in zip(firsts.tolist(), times_s.tolist(), strict=True)
        )
        write_blocks(folder / f"{number:08d}-bench.sgr", blocks)


def _cost(code: str, folder: Path) -> dict[str, float]:
    """Of a fresh Python process that runs `code`."""
    started_s, command = time.monotonic(), [sys.executable, "-c", code + _PEAK]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise SigedgeError(f"A job failed while it was timed: {ended.stderr}")
    return {"seconds": time.monotonic() - started_s, "peak MB": int(ended.stdout.split()[-1]) * 1024 / 1e6}

"""The built-in `magnetic` model: accuracy on measured recordings, and speed."""

import tempfile
import tracemalloc
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from sigedge.benchmarks.denoising import (
    HINDSIGHT,
    OURS,
    SERIES_SNRS_DB,
    WAVELET,
    estimates_of,
    mean_figures,
    scores_of,
)
from sigedge.benchmarks.interfaces import command_ms
from sigedge.benchmarks.tables import Figures
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.denoise.files import FileDenoiser
from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.metrics.timing import time_calls
from sigedge.core.progress import silent
from sigedge.core.recording import Recording, create_rows, write
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.export.trials.references import with_known_noise

_EXCERPT_SAMPLES = 8192
_EXCERPTS = 4
_SHORT_DELAY = "this model, delay 32"
_LONG_CHUNKS = 256


def accuracy(recordings: Mapping[str, Recording], decimation: int = 1, seed: int = 0) -> Figures:
    """By recording: the model beside its peers, with white noise added at -5, 0 and 5 dB."""
    model, rng, figures = load("magnetic"), np.random.default_rng(seed), {}
    for name, recording in recordings.items():
        cases = []
        for clean in _excerpts(resample_poly(recording.values, 1, decimation, axis=1, padtype="line")):
            for level_db in SERIES_SNRS_DB:
                noisy = np.array([with_known_noise(row, level_db, rng) for row in clean])
                estimates = estimates_of(model, clean, noisy)
                estimates[_SHORT_DELAY] = model.denoise(noisy, delay_samples=32)
                cases.append(scores_of(estimates, clean, series=True))
        mean = mean_figures(cases)
        for method in (WAVELET, HINDSIGHT, OURS, _SHORT_DELAY):
            figures[f"{name}: {method}"] = mean[method]
    return figures


def _excerpts(values: Array) -> Iterator[Array]:
    for start in np.linspace(0, max(0, values.shape[1] - _EXCERPT_SAMPLES), _EXCERPTS).astype(int):
        yield values[:, start : start + _EXCERPT_SAMPLES]


def speed() -> Figures:
    """Milliseconds for 1,024 samples of one channel, beside the paper's network on ONNX Runtime."""
    one, two, paper = load("magnetic", threads=1), load("magnetic", threads=2), CpuBackend(_paper_graph())
    long = np.random.default_rng(0).normal(size=(1, _LONG_CHUNKS * 1024))
    window = {"window": long[:, :4096].astype(np.float32)}
    hum = simulate_survey(long.size, mains_hz=50, spike_share=0.005)[0].values[0]

    def stream() -> None:
        pushed = one.stream(channels=1)
        for chunk in np.hsplit(long, _LONG_CHUNKS):
            pushed.push(chunk)

    calls = {
        "paper's network, graph alone": (lambda: paper.run(window), 1),
        "stream, pushes of 1,024": (stream, _LONG_CHUNKS),
        "denoise, one thread": (lambda: one.denoise(long), _LONG_CHUNKS),
        "denoise, two threads": (lambda: two.denoise(long), _LONG_CHUNKS),
        "denoise with mains_hz and despike": (
            lambda: one.denoise(hum, rate_hz=1000, mains_hz=50, despike=True),
            _LONG_CHUNKS,
        ),
    }
    latencies = time_calls({name: call for name, (call, _) in calls.items()}, seconds=2)
    times_ms = {name: latencies[name].p50_ms / chunks for name, (_, chunks) in calls.items()}
    paper_ms = next(iter(times_ms.values()))
    return {name: {"ms": ms, "times the paper's speed": paper_ms / ms} for name, ms in times_ms.items()}


def _paper_graph() -> bytes:
    from sigedge.sdk.denoising.bundling import bundle_of
    from sigedge.sdk.denoising.design import Design
    from sigedge.sdk.denoising.subject import SUBJECTS

    design = Design("paper")  # its weights do not matter for timing
    return bundle_of(design.build("series"), SUBJECTS["magnetic"], design).graph(GRAPH)


def command_costs(large_samples: int) -> Figures:
    """Start-up times of the command, and the time and memory for a large .npy file."""
    with tempfile.TemporaryDirectory() as scratch:
        small, large, result = (Path(scratch) / name for name in ("small.csv", "large.npy", "result.npy"))
        write(small, simulate_survey(5000)[0])
        with create_rows(large, (1, large_samples)) as values:
            np.random.default_rng(0).standard_normal(out=values)
        figures = {
            "sigedge --help": {"s": _command_seconds("--help")},
            "denoise a CSV of 3 x 5,000": {
                "s": _command_seconds("denoise", small, "-o", small.with_stem("out"))
            },
        }
        seconds = _command_seconds("denoise", large, "-o", result, runs=1)
        tracemalloc.start()
        FileDenoiser(None, None, {}).run(large, result, silent)
        allocated_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return {**figures, f"denoise a .npy of {large_samples:,}": {"s": seconds, "MB of arrays": allocated_mb}}


def _command_seconds(*arguments: str | Path, runs: int = 5) -> float:
    return float(np.median([command_ms(*arguments) for _ in range(runs)])) / 1e3

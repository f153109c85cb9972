"""For each task: a model beside its peers, on the same data in the same run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sigedge.benchmarks import plots
from sigedge.benchmarks.denoising import HINDSIGHT, OURS, SNR, WAVELET, compare_denoiser
from sigedge.benchmarks.reports.charts import rate_distortion_figure
from sigedge.benchmarks.tables import Figures
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import wavelet_threshold
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import even_split
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.export.trials import make_trial

_LEVELS_DB = np.array([10, 15, 20, 25, 30, 35])
_MOST_SCAN_SAMPLES = 250_000
_RATIO = "times smaller at 30 dB"


@dataclass(frozen=True)
class Contest:
    data: str
    figures: Figures
    score_name: str
    score: Callable[[Model], float]  # of the same model on another route
    pictures: Sequence[Figure] = ()
    peers_ms: dict[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()


def hold_contest(model: Model, recordings: Sequence[Recording]) -> Contest:
    hold = {"denoise": _denoising, "separate": _separation, "compress": _compression}[model.manifest.task]
    return hold(model, recordings, "your data" if recordings else "simulated data")


def _denoising(model: Model, recordings: Sequence[Recording], data: str) -> Contest:
    comparison = compare_denoiser(model, recordings)
    shape = (3, 1024) if model.manifest.runner == "series" else (1, model.manifest.contract.points_or(2048))
    rows, (name, best) = np.random.default_rng(0).standard_normal(shape), comparison.best_filter
    latencies = time_calls(
        {WAVELET: partial(wavelet_threshold, rows), HINDSIGHT: partial(best, rows)}, seconds=0.1
    )
    return Contest(
        f"{data}, with white noise added",
        comparison.figures,
        SNR,
        comparison.snr_db,
        [plots.denoising_figure(comparison.before, comparison.after)],
        {peer: latency.p50_ms for peer, latency in latencies.items()},
        [
            "The best classical filter is picked for each case with knowledge of the clean signal. "
            f"Timed: {name}."
        ],
    )


def _separation(model: Model, recordings: Sequence[Recording], data: str) -> Contest:
    trial = make_trial(model.bundle, recordings, "held_out")
    floor: Any = SimpleNamespace(
        separate=lambda mixtures, count: SimpleNamespace(sources=even_split(mixtures, count))
    )
    figures = {
        method: {f"{name.replace('_', ' ')} (dB)": score for name, score in trial(one).items()}
        for method, one in (("an even split of the mixture", floor), (OURS, model))
    }
    notes = [] if recordings else ["Simulated sources need not resemble those that the model was trained on."]
    score_name = next(iter(figures[OURS]))
    return Contest(
        f"mixtures of {data}", figures, score_name, lambda one: next(iter(trial(one).values())), notes=notes
    )


def _compression(model: Model, recordings: Sequence[Recording], data: str) -> Contest:
    scans = _scans(recordings[0]) if recordings else ultrasound_scans(np.random.default_rng(0), 128, 1024)
    sizes = {OURS: np.array([len(model.compress(scans, snr_db=level)) for level in _LEVELS_DB])}
    notes = [
        "Sizes are beside 16 bits a sample. The default method runs no graph, so routes differ only in name."
    ]
    if scans.dtype.kind == "i" and all(map(find_spec, ("pysz", "zfpy", "pcodec"))):
        from sigedge.benchmarks.codec import peers

        sizes = {name: peers.bytes_at_snr(name, scans, _LEVELS_DB) for name in peers.PEERS} | sizes
    else:
        notes.append("SZ3 and ZFP are compared on integer data, where the bench extra is installed.")
    figures = {
        method: {
            f"times smaller at {level} dB": 2 * scans.size / size
            for level, size in zip(_LEVELS_DB[2::2], found[2::2], strict=True)
        }
        for method, found in sizes.items()
    }
    picture = rate_distortion_figure(
        {method: 8 * found / scans.size for method, found in sizes.items()}, _LEVELS_DB
    )
    return Contest(
        data,
        figures,
        _RATIO,
        lambda one: 2 * scans.size / len(one.compress(scans, snr_db=30)),
        [picture],
        notes=notes,
    )


def _scans(recording: Recording) -> Array:
    values = recording.values[: max(1, _MOST_SCAN_SAMPLES // recording.values.shape[1]), :_MOST_SCAN_SAMPLES]
    if not np.isfinite(values).all() or not values.std():
        raise SigedgeError("The scans to measure on have gaps, or do not vary. Give others.")
    whole = np.abs(values).max() < 2**31 and np.array_equal(values, values.round())
    return values.astype(np.int32) if whole else values

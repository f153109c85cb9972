"""The largest magnitude that INT8 should represent in each tensor."""

import contextlib
import io
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np

from sigedge.core.arrays import Array

Method = Literal["minmax", "percentile", "entropy"]

PERCENTILE = 99.999
# The entropy search takes time in proportion to the bins, and cannot clip to less than 256 of them.
_BINS = {"percentile": 2048, "entropy": 1024}
_INT8_LEVELS = 256


def activation_ranges(
    batches: Callable[[], Iterable[Mapping[str, Array]]], method: Method = "minmax"
) -> dict[str, float]:
    """A symmetric limit for each tensor named in `batches()`, of which one batch is held at a time.

    A tensor that holds NaN or infinity gets that as its limit.
    """
    peaks: dict[str, float] = {}
    for batch in batches():
        for name, values in batch.items():
            peaks[name] = float(np.max(np.abs(values), initial=peaks.get(name, 0.0)))
    if method == "minmax":
        return peaks
    return peaks | _from_histograms(batches(), {n: p for n, p in peaks.items() if 0 < p < np.inf}, method)


def _from_histograms(
    batches: Iterable[Mapping[str, Array]], peaks: Mapping[str, float], method: Method
) -> dict[str, float]:
    from onnxruntime.quantization.calibrate import HistogramCollector

    if not peaks:
        return {}
    collector = HistogramCollector(method, True, _BINS[method], _INT8_LEVELS, PERCENTILE, "same")
    with contextlib.redirect_stdout(io.StringIO()):  # it narrates its work
        # The first batch fixes the width of the bins. A quiet one would make them countless.
        collector.collect({name: np.array([-peak, 0, peak], np.float32) for name, peak in peaks.items()})
        for batch in batches:
            collector.collect({name: batch[name] for name in peaks})
        found = collector.compute_collection_result()
    return {name: float(max(-low, high)) for name, (low, high, *_) in found.items()}

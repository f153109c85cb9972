"""The plain steps beside what a user would call instead."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from scipy import signal

from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording


def steps(run: Run) -> Tables:
    """Steps on three axes of a million samples, or on 1,500 spectra, beside SciPy and NumPy."""
    rng, figures = np.random.default_rng(run.seed), {}
    series, spectra = rng.normal(size=(3, run.count(1_000_000))), rng.normal(size=(4 * run.count(375), 2048))
    jobs: list[tuple[Mapping[str, object], Callable[[], object]]] = [
        # SciPy's faster way to decimate, with a filter a third as long as ours.
        *(
            ({"step": "decimate", "factor": n}, partial(signal.resample_poly, series, 1, n, axis=1))
            for n in (2, 10, 100)
        ),
        ({"step": "magnitude"}, partial(np.linalg.norm, series, axis=0)),
        ({"step": "average", "count": 4}, partial(spectra.reshape(-1, 4, 2048).mean, axis=1)),
    ]
    for entry, peer in jobs:
        pipeline = Pipeline([entry], threads=1)
        ours = partial(pipeline.run, Recording(series if "time" in pipeline.takes else spectra))
        ours_ms, peer_ms = (
            one.p50_ms for one in time_calls({"ours": ours, "peer": peer}, seconds=run.seconds).values()
        )
        figures[" ".join(map(str, entry.values()))] = {
            "sigedge": ours_ms,
            "peer": peer_ms,
            "speed-up": peer_ms / ours_ms,
        }
    yield "ms", figures

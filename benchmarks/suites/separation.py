"""Separators on images and signals whose sources are known."""

from functools import partial
from itertools import combinations

import numpy as np

from sigedge.benchmarks.harness import Run, Tables
from sigedge.benchmarks.mixtures import RESTARTS, GlyphMixtures, mix_plainly, with_restarts
from sigedge.benchmarks.tables import Figures
from sigedge.board.separate.images import read_images
from sigedge.board.separate.settings import SOURCE_COUNTS
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.separation import cross_correlation, even_split, psnr_db, si_sdr_gain_db
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording
from sigedge.core.simulate.sources import SIGNAL_KINDS, blur_and_mix, simulate_signals

_SIGNAL_SAMPLES = 4096

Cases = dict[str, tuple[Array, Array]]  # sources and their mixtures


def accuracy(run: Run) -> Tables:
    """A separator's PSNR on mixtures of the images in --data; or its SI-SDR gain on signals, and on those."""
    model, rng, figures = run.model("signals", "separate"), np.random.default_rng(run.seed), {}
    takes_images = len(model.manifest.settings["shape"]) == 2
    for case, (sources, mixtures) in (_image_cases if takes_images else _signal_cases)(run, rng).items():
        count, score = (
            sources.shape[1],
            psnr_db if takes_images else partial(si_sdr_gain_db, mixtures=mixtures),
        )
        refined = model.separate(mixtures, count)
        figures[case] = {
            "even split": score(sources, even_split(mixtures, count)),
            "no refinement": score(sources, model.separate(mixtures, count, refine_steps=0).sources),
            "default": score(sources, refined.sources),
            "median remix": float(np.median(refined.remix_snr_db)),
            "warned, %": 100 * float(np.mean(refined.unfamiliar | refined.unsteady)),
        }
    yield "dB", figures


def search(run: Run) -> Tables:
    """A `paper` separator beside a second: on the paper's four sources, or on two of the images in --data.

    --steps limits those of the best start.
    """
    if not run.models or (prior := run.model("", "separate")).manifest.preset != "paper":
        raise SigedgeError("Name a model from `train scbdc --preset paper`, and if you like one to compare.")
    edge, rng = run.model("digits" if run.data else "hanzi", "separate", 1), np.random.default_rng(run.seed)
    if run.data:
        images = _images(run)
        mixed = mix_plainly(rng, sources := images[rng.integers(len(images), size=(run.count(20), 2))])
        found, searches = {}, {"search": prior}
    else:
        case = GlyphMixtures(run.count(20), 4)
        sources, mixed, found = case.sources, case.mixed, {"NMF": case.by_nmf()}
        searches = {f"search, best of {starts}": with_restarts(prior, starts) for starts in RESTARTS}
    count = sources.shape[1]
    calls = {
        name: partial(one.separate, sources=count, refine_steps=run.steps) for name, one in searches.items()
    }
    calls[edge.manifest.name] = partial(edge.separate, sources=count)
    found |= {"even split": even_split(mixed, count)} | {
        name: call(mixed).sources for name, call in calls.items()
    }
    figures: Figures = {
        name: {"PSNR, dB": psnr_db(sources, one), "cross-correlation": cross_correlation(sources, one)}
        for name, one in found.items()
    }
    for name, latency in time_calls({name: partial(call, mixed[:1]) for name, call in calls.items()}).items():
        figures[name]["ms for one"] = latency.p50_ms
    yield "method", figures


def _images(run: Run) -> Array:
    if not run.data:
        raise SigedgeError("This suite needs images that the model was not trained on. Give --data.")
    return np.concatenate([read_images(file, run.reading.get("variable")) for file in run.files()])


def _image_cases(run: Run, rng: np.random.Generator) -> Cases:
    images, cases = _images(run), {}
    for count in SOURCE_COUNTS:
        sources = images[rng.integers(len(images), size=(run.count(200), count))]
        cases[f"{count} sources, nine filters"] = sources, mix_plainly(rng, sources)
        noisy = blur_and_mix(rng, sources) + 0.01 * rng.standard_normal(sources[:, 0].shape)
        cases[f"{count} sources, random filters, noise 0.01"] = sources, noisy
    return cases


def _signal_cases(run: Run, rng: np.random.Generator) -> Cases:
    mixtures, recordings = run.count(40), list(run.recordings(least=0).values())
    cases = {f"{n} simulated": simulate_signals(rng, mixtures, n, _SIGNAL_SAMPLES) for n in SOURCE_COUNTS}
    for name in list(SIGNAL_KINDS)[1:] if recordings else ():
        simulated = [SIGNAL_KINDS[name](rng, _SIGNAL_SAMPLES) for _ in range(mixtures)]
        measured = [_excerpt(rng, recordings[index % len(recordings)]) for index in range(mixtures)]
        cases[f"measured + simulated {name}"] = _equally_loud(np.stack([measured, simulated], axis=1))
    if pairs := list(combinations(recordings, 2)):
        excerpts = [[_excerpt(rng, one) for one in pairs[index % len(pairs)]] for index in range(mixtures)]
        cases["measured + measured"] = _equally_loud(np.array(excerpts))
    return {case: (sources, blur_and_mix(rng, sources)) for case, sources in cases.items()}


def _excerpt(rng: np.random.Generator, recording: Recording) -> Array:
    rows, samples = recording.values.shape
    if samples < _SIGNAL_SAMPLES or np.isnan(recording.values).any():
        raise SigedgeError(f"Each recording needs {_SIGNAL_SAMPLES:,} samples and no gap. Leave out others.")
    first = rng.integers(samples - _SIGNAL_SAMPLES + 1)
    return recording.values[rng.integers(rows), first : first + _SIGNAL_SAMPLES]


def _equally_loud(sources: Array) -> Array:
    return (sources - np.median(sources, axis=2, keepdims=True)) / sources.std(axis=2, keepdims=True)

"""The denoisers on measured data, and their speed."""

from functools import partial

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs

from sigedge.benchmarks.denoising import accuracy, excerpt, noisy_cases
from sigedge.benchmarks.harness import Run, Tables
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.loading import load
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_classical
from sigedge.core.metrics.timing import time_calls
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.spectra import mean_of_others

_CHUNKS = 256


def added_noise(run: Run) -> Tables:
    """A denoiser beside classical filters, on excerpts of each file of --data with white noise added."""
    rng = np.random.default_rng(run.seed)
    for name, recording in run.recordings().items():
        series = recording.kind != "spectrum"
        model = run.model("magnetic" if series else "spectrum", "denoise")
        ours = {model.manifest.name: model.denoise}
        if series:
            ours["with a delay of 32"] = partial(model.denoise, delay_samples=32)
        else:
            ours["spectrum-lms"] = load("spectrum-lms").denoise
        places = np.linspace(0, 1, run.count(4 if series else 8))
        cases = noisy_cases([excerpt(recording, series, place) for place in places], series, rng)
        yield name, accuracy(ours, cases, series)


def repeats(run: Run) -> Tables:
    """The drop in each scan's error against the mean of the others, for files of repeated scans in --data."""
    model, figures = run.model("spectrum", "denoise"), {}
    for name, recording in run.recordings().items():
        scans, half = recording.values, len(recording.values) // 2
        profile = Calibration(spectrometer=calibrate_spectrometer(repeats=[Recording(scans[:half])]))
        figures[name] = {
            "best classical": _gain_db(scans, best_classical(scans, partial(_gain_db, scans))[1]),
            model.manifest.name: _gain_db(scans, model.denoise(scans)),
            "later half": _gain_db(scans, model.denoise(scans), half),
            "with the earlier half's profile": _gain_db(
                scans, model.denoise(scans, calibration=profile), half
            ),
        }
    yield "dB over raw scans", figures


def _gain_db(scans: Array, found: Array, first: int = 0) -> float:
    before, after = (np.mean((one - mean_of_others(scans))[first:] ** 2) for one in (scans, found))
    return float(10 * np.log10(before / after))


def speed(run: Run) -> Tables:
    """`magnetic` beside the paper's network, and the spectrum models beside SciPy's filter."""
    from sigedge.sdk.denoising.bundling import bundle_of
    from sigedge.sdk.denoising.design import Design
    from sigedge.sdk.denoising.modality import MODALITIES

    design, rng = Design("paper"), np.random.default_rng(run.seed)  # its weights do not matter for timing
    paper = CpuBackend(bundle_of(design.build("series"), MODALITIES["magnetic"], design).graph(GRAPH))
    one, two, long = (
        load("magnetic", threads=1),
        load("magnetic", threads=2),
        rng.normal(size=(1, _CHUNKS * 1024)),
    )
    hum = simulate_survey(long.size, mains_hz=50, spike_share=0.005)[0].values[0]
    latencies = time_calls(
        {
            "paper": partial(paper.run, {"window": long[:, :4096].astype(np.float32)}),
            "stream, pushes of 1,024": lambda: list(map(one.stream().push, np.hsplit(long, _CHUNKS))),
            "denoise": partial(one.denoise, long),
            "denoise, two threads": partial(two.denoise, long),
            "with mains_hz and despike": partial(one.denoise, hum, rate_hz=1000, mains_hz=50, despike=True),
        },
        seconds=2 * run.seconds,
    )
    paper_ms = latencies.pop("paper").p50_ms
    times_ms = {"the paper's graph": paper_ms} | {
        name: one.p50_ms / _CHUNKS for name, one in latencies.items()
    }
    yield "1,024 samples", {name: {"ms": ms, "speed-up": paper_ms / ms} for name, ms in times_ms.items()}

    spectra, figures = rng.normal(size=(256, 2048)), {}
    filters = {name: load(name, threads=1).denoise for name in ("spectrum", "spectrum-lms")}
    filters["SciPy's 29 taps"] = partial(convolve1d, weights=savgol_coeffs(29, 2))
    for label, rows in (("one", spectra[0]), ("256", spectra)):
        latencies = time_calls(
            {name: partial(call, rows) for name, call in filters.items()}, seconds=run.seconds
        )
        figures[label] = {name: latency.p50_ms for name, latency in latencies.items()}
    yield "ms for spectra of 2,048 points", figures

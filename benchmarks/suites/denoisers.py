"""The denoisers on measured data, and their speed."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs

from sigedge.benchmarks.denoising import SPECTRUM_SNRS_DB, Denoisers, accuracy, excerpt, noisy_cases
from sigedge.benchmarks.harness import Run, Tables
from sigedge.benchmarks.processes import command
from sigedge.benchmarks.tables import Figures
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.denoise.files import FileDenoiser
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import best_classical
from sigedge.core.gaps import without_gaps
from sigedge.core.metrics.timing import time_calls
from sigedge.core.progress import silent
from sigedge.core.recording import Recording
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.core.spectra import mean_of_others
from sigedge.io import create_rows, write

_CHUNKS = 256


def added_noise(run: Run) -> Tables:
    """A denoiser beside classical filters, on excerpts of each file of --data with white noise added."""
    rng = np.random.default_rng(run.seed)
    for name, recording in run.recordings().items():
        if recording.kind == "spectrum":
            yield name, _library(run.model("spectrum", "denoise"), recording.values, run.count(64), rng)
            continue
        model = run.model("magnetic", "denoise")
        ours: Denoisers = {
            model.manifest.name: model.denoise,
            "with a delay of 32": partial(model.denoise, delay_samples=32),
        }
        excerpts = [excerpt(recording, True, place) for place in np.linspace(0, 1, run.count(4))]
        yield name, accuracy(ours, noisy_cases(excerpts, True, rng), series=True)


def _library(model: Model, spectra: Array, count: int, rng: np.random.Generator) -> Figures:
    clean, name = without_gaps(rng.permutation(spectra)[:count]), model.manifest.name
    deviations = (clean.std(axis=1, keepdims=True) * 10 ** (-level_db / 20) for level_db in SPECTRUM_SNRS_DB)
    noises = [deviation * rng.standard_normal(clean.shape) for deviation in deviations]
    ours = {"spectrum-lms": load("spectrum-lms").denoise, name: model.denoise}
    figures = accuracy(ours, [(clean, clean + noise) for noise in noises], series=False)
    # With the noise mirrored too, its own share of the error cancels.
    errors = (
        np.mean([model.denoise(clean + sign * noise) for noise in noises for sign in (1, -1)], axis=0) - clean
    )
    biases = errors[np.arange(len(clean)), clean.argmax(axis=1)] / np.ptp(clean, axis=1)
    figures[name]["bias at the tallest peak (% of the range)"] = 100 * float(biases.mean())
    return figures


def lms_paper(run: Run) -> Tables:
    """The sigmoid-LMS paper's experiment, on the mean of the scans in one file of --data."""
    from sigedge.benchmarks.papers.lms import OURS, paper_experiment

    errors, _ = paper_experiment(next(iter(run.recordings().values())).values, run.seed)
    yield (
        "method",
        {
            name: {"MSE x 1e6": 1e6 * one, f"{OURS} over it": errors[OURS] / one}
            for name, one in errors.items()
        },
    )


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


def start_up(run: Run) -> Tables:
    """The command from a cold start, and its time and memory on a .npy file of 100 million samples."""
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small.csv"), Path(scratch, "large.npy")
        write(small, simulate_survey(5000)[0])
        with create_rows(large, (1, run.count(100_000_000))) as values:
            np.random.default_rng(run.seed).standard_normal(out=values)
        calls = {
            f"denoise {path.name}": command("denoise", path, "-o", path.with_stem("out"))
            for path in (small, large)
        }
        latencies = time_calls({"--help": command("--help")} | calls, seconds=2 * run.seconds)
        tracemalloc.start()
        FileDenoiser(None, None, {}).run(large, large.with_stem("out"), silent)
        figures = {name: {"s": latency.p50_ms / 1e3} for name, latency in latencies.items()}
        figures["denoise large.npy"]["MB of arrays"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    yield "command", figures

"""The table of tasks: all that the rest of sigedge needs to know of each kind of model."""

from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from sigedge.board.backends.base import GraphOpener
from sigedge.board.model import Model
from sigedge.core.bundle import SUFFIX, Bundle, Manifest
from sigedge.core.errors import SigedgeError


class Runner(NamedTuple):
    """Each entry is "module:name", so that loading one model imports nothing that only another needs."""

    model: str  # a `Model`, which declares its options, the kinds that it takes, its stage and an example
    trial: str  # makes the `Trial` that scores it, for the export gate and the self-test
    safety: str = ""  # lists what a model does that no score would show, and that bars its export
    comparison: str = ""  # measures it beside its peers for `bench`, which otherwise shows the trial's scores


_DENOISING = {
    "safety": "sigedge.export.trials.safety:safety_problems",
    "comparison": "sigedge.benchmarks.denoising:compare",
}
_SPECTRUM_TRIAL = "sigedge.export.trials.spectrum:make_trial"

# By the `runner` of a manifest.
RUNNERS = {
    "series": Runner(
        "sigedge.board.denoise.series:SeriesDenoiser", "sigedge.export.trials.series:make_trial", **_DENOISING
    ),
    "spectrum": Runner("sigedge.board.denoise.spectrum:SpectrumDenoiser", _SPECTRUM_TRIAL, **_DENOISING),
    "fir": Runner("sigedge.board.denoise.fir:FirDenoiser", _SPECTRUM_TRIAL, **_DENOISING),
    "separator": Runner(
        "sigedge.board.separate.solver:EdgeSeparator",
        "sigedge.export.trials.separation:make_trial",
        comparison="sigedge.benchmarks.separation:compare",
    ),
    "search": Runner(
        "sigedge.board.separate.search:SearchSeparator", "sigedge.export.trials.separation:make_search_trial"
    ),
    "codec": Runner(
        "sigedge.board.codec.runner:Codec",
        "sigedge.export.trials.codec:make_trial",
        comparison="sigedge.benchmarks.compression:compare",
    ),
}


def runner_of(manifest: Manifest) -> Runner:
    if manifest.runner not in RUNNERS:
        raise SigedgeError(f"The model {manifest.name} needs a {manifest.runner!r} runner. Upgrade sigedge.")
    return RUNNERS[manifest.runner]


def make_model(bundle: Bundle, open_graph: GraphOpener, threads: int = 1) -> Model:
    """The runner of `bundle`, computing its graphs with whatever `open_graph` returns."""
    return resolve_name(runner_of(bundle.manifest).model)(bundle, open_graph, threads)


def builtin_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob(f"*{SUFFIX}"))}

"""Which class runs which bundle, and where the built-in bundles are."""

from pathlib import Path
from pkgutil import resolve_name

from sigedge.board.backends.base import GraphOpener
from sigedge.board.model import Model
from sigedge.core.bundle import SUFFIX, Bundle
from sigedge.core.errors import SigedgeError

# By name, so that loading one model imports nothing that only another needs.
RUNNERS = {
    "series": "sigedge.board.denoise.series:SeriesDenoiser",
    "spectrum": "sigedge.board.denoise.spectrum:SpectrumDenoiser",
    "fir": "sigedge.board.denoise.fir:FirDenoiser",
    "separator": "sigedge.board.separate.runner:Separator",
    "codec": "sigedge.board.codec.runner:Codec",
}


def builtin_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob(f"*{SUFFIX}"))}


def make_model(bundle: Bundle, open_graph: GraphOpener, threads: int = 1) -> Model:
    """The runner of `bundle`, computing its graphs with whatever `open_graph` returns."""
    runner = bundle.manifest.runner
    if runner not in RUNNERS:
        raise SigedgeError(f"The model {bundle.manifest.name} needs a {runner!r} runner. Upgrade sigedge.")
    return resolve_name(RUNNERS[runner])(bundle, open_graph, threads)

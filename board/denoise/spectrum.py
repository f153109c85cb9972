"""The runner of neural spectrum denoisers."""

from sigedge.board.denoise import spectrum_bands
from sigedge.board.denoise.spectrum_bands import (
    BANDS,
    CONTEXT_ROWS,
    FRAME_POINTS,
    LENGTH_STEP_POINTS,
    MAX_POINTS,
)
from sigedge.board.denoise.whole_rows import WholeRowDenoiser
from sigedge.core.arrays import Array
from sigedge.core.bundle import GraphInput

_BATCH_SPECTRA = 8


def _graph_input(name: str, rows: tuple[int, ...], stride: int) -> GraphInput:
    return GraphInput(
        name=name,
        smallest=(1, *rows, LENGTH_STEP_POINTS // stride),
        usual=(1, *rows, 2048 // stride),
        largest=(_BATCH_SPECTRA, *rows, MAX_POINTS // stride),
    )


GRAPH_INPUTS = (
    _graph_input("bands", (BANDS,), 1),
    _graph_input("context", (CONTEXT_ROWS,), FRAME_POINTS),
    _graph_input("spectrum", (), 1),
    _graph_input("unevenness", (), 1),
)


class SpectrumDenoiser(WholeRowDenoiser):
    """Runs a graph that maps a spectrum's bands to its noise."""

    def _batch_rows(self, points: int) -> int:
        return max(1, min(_BATCH_SPECTRA, 8192 // points))  # more would leave the CPU's cache

    def _denoise_batch(self, raw: Array, out: Array, noise_shape: Array | None) -> None:
        prepared = spectrum_bands.prepare(raw, self.noise_colour, noise_shape)
        out[:] = raw - prepared.noise(self._run_graph(prepared.inputs))[:, : raw.shape[1]]

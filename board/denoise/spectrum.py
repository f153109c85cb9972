"""The runner of neural spectrum denoisers."""

from sigedge.board.denoise import format_1, spectrum_bands
from sigedge.board.denoise.colour import NoiseColour
from sigedge.board.denoise.limit import limited
from sigedge.board.denoise.spectrum_bands import (
    BANDS,
    CONTEXT_ROWS,
    FRAME_POINTS,
    LENGTH_STEP_POINTS,
    MAX_POINTS,
)
from sigedge.board.denoise.whole_rows import Levels, WholeRowDenoiser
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
    GraphInput(name="levels", smallest=(1, BANDS), usual=(1, BANDS), largest=(_BATCH_SPECTRA, BANDS)),
    _graph_input("spectrum", (), 1),
    _graph_input("unevenness", (), 1),
)


class SpectrumDenoiser(WholeRowDenoiser):
    """Runs a graph that maps a spectrum's bands to its noise."""

    def _batch_rows(self, points: int) -> int:
        return max(1, min(_BATCH_SPECTRA, 8192 // points))  # more would leave the CPU's cache

    def _denoise_batch(self, raw: Array, out: Array, colour: NoiseColour, noise_rms: Array | None) -> Levels:
        is_format_1 = self.manifest.preset == "edge" and "levels" not in self._input_names
        # Those graphs have their noise's colour built in.
        prepared = spectrum_bands.prepare(raw, self.noise_colour if is_format_1 else colour, noise_rms)
        inputs, points = prepared.inputs, raw.shape[1]
        floor = prepared.noise_level[:, :points]
        out[:] = raw
        if floor.any():
            noise = (
                format_1.spectrum_noise(self._run_graph, inputs, points)
                if is_format_1
                else self._run_graph(inputs)
            )
            out -= floor * limited(noise[:, :points])
        return lambda: (floor, prepared.quietest[:, :points])

"""Real bytes at equal quality: beside the peers and the paper's coders, and as rate-distortion curves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from sigedge.benchmarks.codec import peers
from sigedge.benchmarks.codec.excerpts import usual_bound
from sigedge.board.codec.archive import Archive
from sigedge.board.codec.container import Kind
from sigedge.board.codec.decoding import decompress
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.coders import huffman_bytes, lzw_bytes, run_length_bytes
from sigedge.core.figures import plain_style
from sigedge.core.metrics.echoes import WaveformScores, waveform_scores

LEVELS_DB = np.array([10, 15, 20, 25, 30, 35])


def times_smaller(codec: Model, scans: Array) -> dict[str, float]:
    """The best peer's size over ours, in each mode."""
    at_snr = np.min([peers.bytes_at_snr(name, scans, np.array([20, 30])) for name in peers.PEERS], axis=0)
    bound = usual_bound(scans)
    bounded, exact = (min(peers.bytes_within(name, scans, one) for name in peers.PEERS) for one in (bound, 0))
    return {
        "20 dB": at_snr[0] / len(codec.compress(scans, snr_db=20)),
        "30 dB": at_snr[1] / len(codec.compress(scans, snr_db=30)),
        "error bound": bounded / len(codec.compress(scans, max_error=bound)),
        "lossless": min(exact, peers.pcodec_bytes(scans)) / len(codec.compress(scans)),
    }


def classical_bytes(codes: Array) -> dict[str, int]:
    return {"Huffman": huffman_bytes(codes), "LZW": lzw_bytes(codes), "run length": run_length_bytes(codes)}


def lossless_ratios(codec: Model, scans: Array) -> dict[str, float]:
    """The stored size over each coder's."""
    sizes = classical_bytes(scans) | {"sigedge": len(codec.compress(scans))}
    return {name: scans.nbytes / size for name, size in sizes.items()}


@dataclass(frozen=True)
class Preview:
    size_bytes: int  # without the decoder
    scores: WaveformScores


def measure_preview(gan: Model, scans: Array) -> Preview:
    packed = gan.compress(scans, method="gan", preview=True)
    return Preview(_packet_bytes(packed), waveform_scores(scans, decompress(packed)))


@dataclass(frozen=True)
class Curves:
    bits: dict[str, Array]  # a sample, at each of `LEVELS_DB`
    previews: dict[str, tuple[float, float]]  # bits a sample without the decoder, and SNR in dB


def rate_curves(codec: Model, gans: Mapping[str, Model], scans: Array) -> Curves:
    """A GAN gets two curves: of its whole archive, and of its packets alone, as in a very long one."""
    sizes = {name: peers.bytes_at_snr(name, scans, LEVELS_DB) for name in peers.PEERS}
    sizes["default"] = np.array([len(codec.compress(scans, snr_db=level)) for level in LEVELS_DB])
    previews = {}
    for name, gan in gans.items():
        archives = [gan.compress(scans, method="gan", snr_db=level) for level in LEVELS_DB]
        sizes[name] = np.array([len(one) for one in archives])
        sizes[f"{name}, packets alone"] = np.array([_packet_bytes(one) for one in archives])
        preview = measure_preview(gan, scans)
        previews[name] = 8 * preview.size_bytes / scans.size, preview.scores.snr_db
    return Curves({name: 8 * size / scans.size for name, size in sizes.items()}, previews)


@plain_style()
def curves_figure(curves: Mapping[str, Curves]) -> Figure:
    columns = min(len(curves), 4)
    rows = -(-len(curves) // columns)
    figure = Figure((max(3.4 * columns, 8), 3 * rows + 1), layout="constrained")
    for index, (title, found) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(
            rows, columns, index, xscale="log", xlabel="bits a sample", ylabel="SNR, dB"
        )
        axes.set_title(title)
        for name, bits in found.bits.items():
            (line,) = axes.plot(bits, LEVELS_DB, "--" if name.endswith("alone") else "-", label=name)
            if name in found.previews:
                axes.plot(*found.previews[name], "x", color=line.get_color(), label=f"{name}, preview")
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _packet_bytes(packed: bytes) -> int:
    return sum(len(record.span) for record in Archive(packed).records if record.kind == Kind.PACKET)

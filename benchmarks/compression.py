"""A codec's sizes beside those of its peers, at equal SNR."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from sigedge.benchmarks.comparison import OURS, Comparison
from sigedge.benchmarks.reports.charts import rate_distortion_figure
from sigedge.board.codec.container import RecordKind, find_records
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.baselines.coders import huffman_bytes, lzw_bytes, run_length_bytes
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording

LEVELS_DB = np.array([10, 15, 20, 25, 30, 35])
_MOST_SAMPLES = 250_000


def compare(model: Model, recordings: Sequence[Recording]) -> Comparison:
    scans = _scans(recordings[0]) if recordings else model.example()[:128]
    sizes = {OURS: np.array([len(model.compress(scans, snr_db=level)) for level in LEVELS_DB])}
    notes = [
        "Sizes are beside 16 bits a sample. The default method runs no graph, so routes differ only in name."
    ]
    if scans.dtype.kind == "i" and all(map(find_spec, ("pysz", "zfpy", "pcodec"))):
        from sigedge.benchmarks.codec_peers import PEERS, bytes_at_snr

        sizes = {name: bytes_at_snr(name, scans, LEVELS_DB) for name in PEERS} | sizes
    else:
        notes.append("SZ3 and ZFP are compared on integer data, where the bench extra is installed.")
    figures = {
        method: {
            f"times smaller at {level} dB": 2 * scans.size / found[level == LEVELS_DB][0]
            for level in (30, 20)
        }
        for method, found in sizes.items()
    }
    picture = rate_distortion_figure({name: 8 * one / scans.size for name, one in sizes.items()}, LEVELS_DB)
    return Comparison(
        figures,
        lambda one: 2 * scans.size / len(one.compress(scans, snr_db=30)),
        pictures=[picture],
        notes=notes,
    )


def classical_bytes(codes: Array) -> dict[str, int]:
    return {"Huffman": huffman_bytes(codes), "LZW": lzw_bytes(codes), "run length": run_length_bytes(codes)}


def packet_bytes(packed: bytes) -> int:
    """An archive's size without the GAN's decoder, which counts for little in a very long one."""
    return sum(len(one.span) for one in find_records(memoryview(packed)) if one.kind == RecordKind.PACKET)


def _scans(recording: Recording) -> Array:
    values = recording.values[: max(1, _MOST_SAMPLES // recording.values.shape[1]), :_MOST_SAMPLES]
    if not np.isfinite(values).all() or not values.std():
        raise SigedgeError("The scans to measure on have gaps, or do not vary. Give others.")
    whole = np.abs(values).max() < 2**31 and np.array_equal(values, values.round())
    return values.astype(np.int32) if whole else values

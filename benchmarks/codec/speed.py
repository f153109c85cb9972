"""How fast the codec runs."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from sigedge.benchmarks.codec import peers
from sigedge.benchmarks.codec.excerpts import usual_bound
from sigedge.board.codec.decoding import decompress
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.metrics.timing import Latency, time_calls

_SCAN_SAMPLES = 1024


def throughput(codec: Model, excerpts: Iterable[Array], seconds: float) -> dict[str, Array]:
    """For each mode, millions of samples a second: [excerpts, (encoding, decoding)]."""
    rates: dict[str, list[Array]] = {}
    for scans in excerpts:
        spread, floats = float(scans.std()), scans.astype(np.float32)
        modes: dict[str, dict[str, Any]] = {
            "lossless": {},
            "30 dB": {"snr_db": 30},
            "error bound": {"max_error": usual_bound(scans)},
        }
        pairs: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {
            name: (partial(codec.compress, scans, **options), decompress) for name, options in modes.items()
        }
        # Errors spread evenly within this bound are 30 dB under the signal.
        sz3_bound = spread * 3**0.5 / 10**1.5
        pairs["SZ3, 30 dB"] = (
            partial(peers.sz3_pack, floats, sz3_bound),
            partial(peers.sz3_unpack, shape=scans.shape),
        )
        for name, (pack, unpack) in pairs.items():
            times = time_calls({"encode": pack, "decode": partial(unpack, pack())}, seconds=seconds)
            rates.setdefault(name, []).append(
                np.array([scans.size / one.p50_ms / 1e3 for one in times.values()])
            )
    return {name: np.array(found) for name, found in rates.items()}


def scan_latency(codec: Model, excerpts: Iterable[Array], seconds: float) -> dict[str, Latency]:
    """Of a stream that makes a packet of each scan, cut or padded to 1,024 samples."""
    cut = [scan[:_SCAN_SAMPLES] for scans in excerpts for scan in scans[:: 1 + len(scans) // 8]]
    scans = [np.pad(scan, (0, _SCAN_SAMPLES - len(scan)), "reflect").astype(np.int32) for scan in cut]

    def pusher(**options: Any) -> Callable[[], object]:
        stream, upcoming = codec.stream(packet_scans=1, **options), cycle(scans)
        return lambda: stream.push(next(upcoming))

    calls = {
        "GAN, preview": pusher(method="gan", preview=True),
        "GAN, error bound of 2": pusher(method="gan", max_error=2),
        "GAN, 30 dB": pusher(method="gan", snr_db=30),
        "default, 30 dB": pusher(snr_db=30),
        "default, lossless": pusher(),
    }
    return time_calls(calls, seconds=seconds)

"""SZ3, ZFP and Pcodec, and the settings that bring them to a given quality."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pcodec
import pysz
import zfpy

from sigedge.core.arrays import Array
from sigedge.core.metrics.accuracy import snr_db

_SZ3_PREDICTORS = ("INTERP_LORENZO", "LORENZO_REG")


@dataclass(frozen=True)
class Outcome:
    size_bytes: int
    decoded: Array  # rounded to codes, like ours


Peer = Callable[[Array, float], Outcome]


def sz3_pack(values: Array, bound: float, predictor: str = _SZ3_PREDICTORS[0]) -> Array:
    """Of float32 `values`."""
    settings = pysz.szConfig()
    settings.cmprAlgo = getattr(pysz.szAlgorithm, predictor)
    settings.errorBoundMode = pysz.szErrorBoundMode.ABS
    settings.absErrorBound = bound
    return pysz.sz.compress(values, settings)[0]


def sz3_unpack(packed: Array, shape: tuple[int, ...]) -> Array:
    return pysz.sz.decompress(packed, np.float32, shape)[0]


def _sz3(predictor: str) -> Peer:
    def run(scans: Array, bound: float) -> Outcome:
        packed = sz3_pack(scans.astype(np.float32), bound, predictor)
        return Outcome(len(packed), np.rint(sz3_unpack(packed, scans.shape)))

    return run


def _zfp(scans: Array, bound: float) -> Outcome:
    packed = zfpy.compress_numpy(scans.astype(np.float32), tolerance=bound)
    return Outcome(len(packed), np.rint(zfpy.decompress_numpy(packed)))


# Each peer counts with the best of its variants.
PEERS: dict[str, list[Peer]] = {"SZ3": [_sz3(predictor) for predictor in _SZ3_PREDICTORS], "ZFP": [_zfp]}


def pcodec_bytes(scans: Array) -> int:
    wide = scans.astype(np.int16) if scans.itemsize == 1 else scans
    return len(pcodec.standalone.simple_compress(wide.ravel(), pcodec.ChunkConfig()))


def bytes_within(name: str, scans: Array, max_error: int) -> int:
    """Rounding the output lets a peer stray almost half a code further."""
    return min(run(scans, max_error + 0.49).size_bytes for run in PEERS[name])


def bytes_at_snr(name: str, scans: Array, levels_db: Array) -> Array:
    """Interpolated between runs over a sweep of the error bound."""
    sizes = []
    for run in PEERS[name]:
        outcomes = (run(scans, float(bound)) for bound in scans.std() * np.geomspace(8, 1 / 256, 23))
        points = sorted((min(_snr_db(scans, one), 120), one.size_bytes) for one in outcomes)
        sizes.append(np.interp(levels_db, *np.transpose(points)))
    return np.min(sizes, axis=0)


def reaching_snr(name: str, scans: Array, level_db: float) -> Outcome:
    """The smallest run that reaches the SNR, by bisection of the error bound."""
    outcomes = []
    for run in PEERS[name]:
        passes, fails = 0.25, 30 * float(scans.std())
        for _ in range(9):
            middle = (passes * fails) ** 0.5
            passes, fails = (
                (middle, fails) if _snr_db(scans, run(scans, middle)) >= level_db else (passes, middle)
            )
        outcomes.append(run(scans, passes))
    return min(outcomes, key=lambda one: one.size_bytes)


def _snr_db(scans: Array, outcome: Outcome) -> float:
    return snr_db(scans.ravel(), outcome.decoded.ravel())

"""Picks the transform that suits a packet, by trying the candidates on a sample of it."""

from dataclasses import replace

import numpy as np

from sigedge.board.codec import similarity
from sigedge.board.codec.quantiser import Quantiser
from sigedge.board.codec.transform import BLOCKS, MAX_GROUP, Transform, across_scans, along_scans
from sigedge.core.arrays import Array

_GROUPS = (4, 8, 16, MAX_GROUP)
_BITS_TO_PLACE_A_SCAN = 9


def choose_transform(signal: Array, mean_squared_error: float) -> tuple[Transform, Array, float]:
    """For float32 [scans, samples]: the transform, its coefficients, and a guess at their step."""
    block, step = _choose_block(signal, mean_squared_error)
    spectra = along_scans(signal, block)
    transform = _choose_mixing(spectra, block, step)
    if transform.lag != 1:
        spectra = spectra[transform.scan_order(len(spectra))]
    return transform, across_scans(spectra, transform.group), step


def _bits(coefficients: Array, step: float) -> float:
    """Roughly what the coefficients cost at this step."""
    sizes = np.square(coefficients * np.float32(2 / step))
    sizes += 1
    return float(np.log2(sizes, out=sizes).sum()) / 2


def _choose_block(signal: Array, mean_squared_error: float) -> tuple[int, float]:
    scans, samples = signal.shape
    wanted = max(signal.size // 24, 4096)
    # Golden-ratio spacing does not fall in step with interleaved channels.
    sample = signal[(np.arange(min(max(wanted // samples, 2), scans)) * 0.618034 % 1 * scans).astype(int)]
    step = 3.5 * mean_squared_error**0.5
    trials: dict[int, float] = {}
    for block in BLOCKS:
        spectra = along_scans(sample, block)
        if not trials:
            step = Quantiser(spectra, block).step_for(mean_squared_error * sample.size, step)
            step = min(step, 30 * mean_squared_error**0.5)
        trials[block] = _bits(spectra, step)
        if trials[block] > 1.05 * min(trials.values()):
            break
    return min(trials, key=trials.__getitem__), step


def _choose_mixing(spectra: Array, block: int, step: float) -> Transform:
    scans, columns = spectra.shape
    plain = Transform(block, 1)
    power = np.einsum("ij,ij->j", spectra, spectra) / scans
    lively = np.flatnonzero(power > step**2 / 100)
    if scans == 1 or not len(lively):
        return plain
    thinning = 1 + len(lively) // max(columns // 24, 24) | 1
    sample = np.ascontiguousarray(spectra[:, lively[::thinning]])

    orders = [plain]
    if scans >= 16:
        strongest = lively[np.argsort(-power[lively])[: similarity.affordable_features(scans, columns)]]
        apart = similarity.distances(spectra[:, strongest])
        orders += [
            replace(plain, lag=similarity.closest_lag(apart)),
            Transform(block, 1, 0, similarity.chain(apart)),
        ]

    def cost(transform: Transform) -> float:
        mixed = across_scans(sample[transform.scan_order(scans)], transform.group)
        return thinning * _bits(mixed, step) + (transform.lag == 0) * scans * _BITS_TO_PLACE_A_SCAN

    ordered = min((replace(one, group=8) for one in orders), key=cost)
    return min([plain, *(replace(ordered, group=group) for group in _GROUPS)], key=cost)

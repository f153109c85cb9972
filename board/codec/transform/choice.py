"""Picks the transform that suits a packet, by trying the candidates on a sample of it."""

from collections.abc import Callable, Sequence

import numpy as np

from sigedge.board.codec.prediction import similarity
from sigedge.board.codec.transform.lapped import BLOCKS, MAX_GROUP, Transform, across_scans, along_scans
from sigedge.board.codec.transform.quantiser import rough_bits, step_for
from sigedge.core.arrays import Array

_GROUPS = (1, 4, 8, 16, MAX_GROUP)
_USUAL_BLOCK, _USUAL_GROUP = 16, 8
_BITS_TO_PLACE_A_SCAN = 9
_SAMPLED_ONE_IN = 24


def choose_transform(signal: Array, mean_squared_error: float) -> tuple[Transform, Array, float]:
    """For float32 [scans, samples]: the transform, its coefficients, and a guess at their step."""
    block, step = _choose_block(signal, mean_squared_error)
    spectra = along_scans(signal, block)
    transform = _choose_mixing(spectra, block, step)
    if transform.lag != 1:
        spectra = spectra[transform.scan_order(len(spectra))]
    return transform, across_scans(spectra, transform.group), step


def _choose_block(signal: Array, mean_squared_error: float) -> tuple[int, float]:
    scans, samples = signal.shape
    wanted = max(signal.size // _SAMPLED_ONE_IN, 4096)
    # Golden-ratio spacing does not fall in step with interleaved channels.
    sample = signal[(np.arange(min(max(wanted // samples, 2), scans)) * 0.618034 % 1 * scans).astype(int)]
    step = 3.5 * mean_squared_error**0.5
    step = step_for(along_scans(sample, _USUAL_BLOCK), mean_squared_error * sample.size, step)
    step = min(step, 30 * mean_squared_error**0.5)

    def bits(block: int) -> float:
        # Longer blocks give the coder better contexts, which is worth about 2% an octave.
        return rough_bits(along_scans(sample, block).ravel(), step) * block**-0.03

    return _descend(BLOCKS, _USUAL_BLOCK, bits), step


def _descend(choices: Sequence[int], start: int, bits: Callable[[int], float]) -> int:
    """From `start`, up or else down the `choices`, for as long as the bits fall."""
    place, least = choices.index(start), bits(start)
    best = start
    for way in (choices[place + 1 :], choices[:place][::-1]):
        for choice in way:
            if (found := bits(choice)) >= least:
                break
            best, least = choice, found
        if best != start:
            break
    return best


def _choose_mixing(spectra: Array, block: int, step: float) -> Transform:
    scans, columns = spectra.shape
    power = np.einsum("ij,ij->j", spectra, spectra) / scans
    lively = np.flatnonzero(power > step**2 / 100)
    if scans == 1 or not len(lively):
        return Transform(block, 1)
    thinning = 1 + len(lively) // max(columns // _SAMPLED_ONE_IN, 24) | 1
    sample = spectra.take(lively[::thinning], axis=1)

    orders = [Transform(block, _USUAL_GROUP)]
    if scans >= 16:
        strongest = lively[np.argsort(-power[lively])[: similarity.affordable_features(scans, columns)]]
        apart = similarity.distances(spectra.take(strongest, axis=1))
        orders += [
            Transform(block, _USUAL_GROUP, similarity.closest_lag(apart)),
            Transform(block, _USUAL_GROUP, 0, similarity.chain(apart)),
        ]

    def bits(transform: Transform) -> float:
        rows = sample if transform.lag == 1 else sample[transform.scan_order(scans)]
        placing = scans * _BITS_TO_PLACE_A_SCAN if transform.lag == 0 else 0
        return thinning * rough_bits(across_scans(rows, transform.group).ravel(), step) + placing

    ordered = min(orders, key=bits)

    def grouped(group: int) -> Transform:
        return Transform(block, group, ordered.lag, ordered.order) if group > 1 else Transform(block, 1)

    return grouped(_descend(_GROUPS, _USUAL_GROUP, lambda group: bits(grouped(group))))

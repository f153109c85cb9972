import numpy as np
import pytest
from scipy.fft import dct

from sigedge.board.codec.transform.lapped import BLOCKS, MARGIN, Transform, across_scans, along_scans


@pytest.mark.parametrize("block", BLOCKS)
def test_inner_blocks_are_the_textbook_mdct(rng, block):
    signal = rng.normal(size=(1, 4 * block))
    times = np.arange(-block // 2, 3 * block // 2)
    window = np.sin(np.pi * (times + block / 2 + 0.5) / (2 * block))
    basis = window * np.cos(np.pi / block * np.outer(np.arange(block) + 0.5, times + 0.5))
    expected = np.sqrt(2 / block) * basis @ signal[0, block + times]
    np.testing.assert_allclose(along_scans(signal, block)[0, block : 2 * block], expected, atol=1e-5)


def test_groups_and_the_rest_get_a_dct_each(rng):
    rows = rng.normal(size=(37, 600)).astype(np.float32)
    expected = np.vstack([dct(part, axis=0, norm="ortho") for part in np.split(rows, [32])])
    np.testing.assert_allclose(across_scans(rows, 32), expected, atol=1e-5)


@pytest.mark.parametrize("block", BLOCKS)
def test_float_error_at_full_scale_stays_within_half_the_margin(rng, block):
    signal = np.sign(np.cumsum(rng.normal(size=(1, 1000)), axis=1) + rng.normal(size=(70, 1000)))
    transform = Transform(block, 32, lag=3)
    coefficients = across_scans(along_scans(signal, block)[transform.scan_order(70)], 32)
    assert (
        np.abs(transform.inverse(coefficients.reshape(70, -1, block))[:, :1000] - signal).max() <= MARGIN / 2
    )

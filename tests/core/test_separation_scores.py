import numpy as np
import pytest
from scipy.ndimage import convolve1d
from scipy.signal import convolve2d

from sigedge.core.baselines.nmf import learn_dictionary, separate_nmf
from sigedge.core.metrics.separation import cross_correlation, psnr_db, si_sdr_db, si_sdr_gain_db
from sigedge.core.mixing import remix
from sigedge.core.simulate.filters import plain_filters, random_filters


def test_remix_of_images_is_the_sum_of_same_convolutions(rng):
    sources, filters = rng.random((2, 3, 9, 12)), rng.normal(size=(2, 3, 5, 5))
    expected = [sum(convolve2d(sources[n, k], filters[n, k], "same") for k in range(3)) for n in range(2)]
    np.testing.assert_allclose(remix(sources, filters), expected, atol=1e-12)


def test_remix_of_signals_holds_their_ends(rng):
    sources, filters = rng.random((1, 2, 30)), rng.normal(size=(1, 2, 7))
    expected = sum(convolve1d(sources[0, k], filters[0, k], mode="nearest") for k in range(2))
    np.testing.assert_allclose(remix(sources, filters)[0], expected, atol=1e-12)


def test_the_nine_filters_have_the_published_sums():
    assert sorted(np.round(15 * plain_filters(2).sum(axis=(1, 2)))) == [13] * 2 + [15] * 7


@pytest.mark.parametrize("axes", [1, 2])
def test_random_filters_neither_shift_nor_scale(rng, axes):
    taps = random_filters(rng, 50, axes).reshape(50, -1)
    np.testing.assert_allclose(taps, taps[:, ::-1])
    np.testing.assert_allclose(taps.sum(axis=1), 1)


def test_psnr_finds_each_mixtures_own_order(rng):
    sources = rng.random((2, 4, 6, 6))
    estimates = np.array([sources[0, [2, 0, 3, 1]] + 0.1, sources[1, [1, 0, 2, 3]] + 0.01])
    assert psnr_db(sources, estimates) == pytest.approx((20 + 40) / 2)


def test_cross_correlation_is_pearsons_in_the_best_order(rng):
    sources = rng.random((1, 2, 200))
    estimates = sources[:, ::-1] + rng.random((1, 2, 200))
    expected = np.mean([np.corrcoef(sources[0, k], estimates[0, 1 - k])[0, 1] for k in range(2)])
    assert cross_correlation(sources, estimates) == pytest.approx(expected)


def test_si_sdr_ignores_scale_offset_and_order():
    tones = np.sin(2 * np.pi * np.outer([3, 7], np.arange(100) / 100))[None]
    estimates = -5 * (tones[:, ::-1] + 0.1 * tones) + 40
    assert si_sdr_db(tones, estimates) == pytest.approx(20)
    assert si_sdr_gain_db(tones, estimates, tones.sum(axis=1)) == pytest.approx(20)


def test_a_score_of_nan_estimates_is_nan(rng):
    sources = rng.random((1, 2, 20))
    assert np.isnan([score(sources, sources * np.nan) for score in (psnr_db, si_sdr_db)]).all()


def test_nmf_separates_stripes_of_two_directions(rng):
    rows = np.repeat(rng.random((60, 8, 1)) < 0.2, 8, axis=2).astype(float)
    columns = rows[::-1].transpose(0, 2, 1)
    dictionaries = [learn_dictionary(rng, one[:50], parts=8) for one in (rows, columns)]
    found = separate_nmf(rows[50:] + columns[50:], dictionaries)
    assert psnr_db(np.stack([rows[50:], columns[50:]], axis=1), found) > 25

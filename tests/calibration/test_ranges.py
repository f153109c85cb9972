import numpy as np
import pytest

from sigedge.calibration.ranges import activation_ranges


@pytest.fixture
def batches(rng):
    """Of different shapes, the first almost silent, with one outlier among 400,000 samples."""
    values = [rng.normal(size=size).astype(np.float32) for size in (10, (4, 50_000), 200_000)]
    values[0] *= 1e-12
    values[1][0, 0] = -20
    return [{"live": one, "dead": np.zeros(3, np.float32)} for one in values]


def test_each_method_treats_an_outlier_in_its_own_way(batches, capsys):
    found = {name: activation_ranges(lambda: batches, name) for name in ("minmax", "percentile", "entropy")}
    magnitudes = np.abs(np.concatenate([one["live"].ravel() for one in batches]))
    assert found["minmax"]["live"] == 20
    assert 2 <= np.sum(magnitudes > found["percentile"]["live"]) <= 5  # about one in 100,000
    assert 3 < found["entropy"]["live"] < 10
    assert [one["dead"] for one in found.values()] == [0, 0, 0]
    assert not capsys.readouterr().out


@pytest.mark.parametrize("method", ["minmax", "percentile"])
def test_nan_is_not_skipped(method):
    batches = [{"x": np.float32([1, np.nan])}, {"x": np.float32([2])}]
    assert np.isnan(activation_ranges(lambda: batches, method)["x"])

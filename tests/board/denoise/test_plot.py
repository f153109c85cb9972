import numpy as np
import pytest
from scipy.signal import welch

from sigedge.core.metrics.density import welch_density


@pytest.mark.parametrize(("samples", "segment_samples"), [(101, 101), (5000, 625), (100_000, 8192)])
def test_the_plotted_density_equals_scipys(rng, samples, segment_samples):
    row = 50_000 + rng.standard_normal(samples).cumsum()
    expected = np.array(welch(row, 250, nperseg=segment_samples))
    np.testing.assert_allclose(np.array(welch_density(row, 250))[:, :-1], expected[:, 1:-1], rtol=1e-6)

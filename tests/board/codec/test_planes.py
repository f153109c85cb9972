import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from sigedge.board.codec.planes import Layout, get_plane, put_plane
from sigedge.board.codec.wire import Reader, Writer


def round_trip(plane):
    out = Writer()
    put_plane(out, plane)
    np.testing.assert_array_equal(get_plane(Reader(bytes(out.data)), Layout(*plane.shape)), plane)
    return 8 * len(out.data) / plane.size


def entropy_bits(values):
    shares = np.unique(values, return_counts=True)[1] / values.size
    return -np.sum(shares * np.log2(shares))


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=90)))
def test_any_int32_comes_back(plane):
    round_trip(plane)


@pytest.mark.parametrize("spread", [0.25, 1, 10, 300])
def test_size_is_close_to_the_entropy(rng, spread):
    plane = np.rint(rng.normal(0, spread, (200, 500))).astype(np.int32)
    assert round_trip(plane) < 1.02 * entropy_bits(plane) + 0.01


def test_full_width_noise_hardly_grows(rng):
    assert round_trip(rng.integers(-(2**31), 2**31, (100, 200)).astype(np.int32)) < 32.5


def test_contexts_find_a_scale_that_varies_by_column(rng):
    plane = np.rint(rng.normal(size=(400, 200)) * rng.choice([0.1, 30], 200)).astype(np.int32)
    by_column = np.mean([entropy_bits(column) for column in plane.T])
    assert round_trip(plane) < 1.1 * by_column < entropy_bits(plane)

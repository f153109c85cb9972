from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sigedge.board.codec.entropy.adaptive import get_adaptive, put_adaptive
from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.tabled import get_tabled, put_tabled
from sigedge.board.codec.primitives.wire import MalformedError, Reader, Writer


@pytest.fixture(scope="module", params=[(put_adaptive, get_adaptive), (put_tabled, get_tabled)])
def round_trip(request):
    put, get = request.param

    def bits_a_value(plane, stride=4, period=7, groups=None):
        out, layout = Writer(), Layout(*plane.shape, stride, period)
        put(out, plane, layout, groups)
        np.testing.assert_array_equal(get(Reader(bytes(out.data)), layout, groups), plane)
        return 8 * len(out.data) / plane.size

    return bits_a_value


def entropy_bits(values):
    shares = np.unique(values, return_counts=True)[1] / values.size
    return -np.sum(shares * np.log2(shares))


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=90)), st.sampled_from([2, 3, 8, 128]))
def test_any_int32_comes_back(round_trip, plane, stride):
    round_trip(plane, stride, stride % 5 + 1, np.uint8(np.arange(plane.size) % 11 % 8).reshape(plane.shape))


@pytest.mark.parametrize("spread", [0.25, 1, 10, 300])
def test_size_is_close_to_the_entropy(round_trip, rng, spread):
    plane = np.rint(rng.normal(0, spread, (200, 500))).astype(np.int32)
    assert round_trip(plane) < 1.02 * entropy_bits(plane) + 0.01


def test_full_width_noise_hardly_grows(round_trip, rng):
    assert round_trip(rng.integers(-(2**31), 2**31, (100, 200)).astype(np.int32)) < 32.5


def test_contexts_find_a_scale_that_varies_by_column(round_trip, rng):
    plane = np.rint(rng.normal(size=(400, 200)) * rng.choice([0.1, 30], 200)).astype(np.int32)
    by_column = np.mean([entropy_bits(column) for column in plane.T])
    assert round_trip(plane) < 1.1 * by_column < entropy_bits(plane)


def test_a_changed_tabled_plane_is_refused_or_keeps_its_shape(rng):
    out, layout = Writer(), Layout(9, 70, 8, 4)
    put_tabled(out, np.int32(rng.normal(size=(9, 70)) * np.arange(70) ** 2 / 99), layout, None)
    decoded = 0
    for place in range(len(out.data)):
        changed = bytearray(out.data)
        changed[place] ^= 1 << place % 8
        with suppress(MalformedError):
            decoded += get_tabled(Reader(bytes(changed)), layout, None).shape == (9, 70)
    assert 0 < decoded < len(out.data) / 2  # low bits have no check but the packet's

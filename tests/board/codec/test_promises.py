import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import sigedge
from sigedge.board.codec.report import describe_archive
from sigedge.core.simulate.ultrasound import ultrasound_scans

DTYPES = ["i1", "u1", "<i2", ">i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f4", "f8"]
ANY_ARRAY = arrays.arrays(
    st.sampled_from(DTYPES), arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9)
)
METHODS = st.sampled_from(["auto", "gan"])


def restored(codec, original, **options):
    decoded = sigedge.decompress(codec.compress(original, **options))
    assert (decoded.shape, decoded.dtype) == (original.shape, original.dtype)
    special = ~np.isfinite(original)
    assert decoded[special].tobytes() == original[special].tobytes()
    assert np.isfinite(decoded[~special]).all()
    return decoded


def largest_error(original, decoded):
    known = np.isfinite(original)
    return np.abs(decoded[known].astype(np.longdouble) - original[known].astype(np.longdouble)).max(initial=0)


def at_full_scale(scans, dtype):
    if np.dtype(dtype).kind == "f":
        return (scans * np.pi + np.sin(np.arange(scans.shape[1]))).astype(dtype)
    limits = np.iinfo(dtype)
    return (limits.min + (scans + 2048.0) / 4096 * (limits.max - limits.min)).astype(dtype)


@settings(max_examples=150)
@given(ANY_ARRAY, METHODS)
def test_lossless_keeps_every_bit(codec, original, method):
    assert restored(codec, original, method=method).tobytes() == original.tobytes()


@settings(max_examples=150)
@given(ANY_ARRAY, st.floats(0, 1e300) | st.floats(0, 9), METHODS)
def test_any_bound_holds(codec, original, bound, method):
    assert largest_error(original, restored(codec, original, max_error=bound, method=method)) <= bound


@settings(max_examples=150)
@given(ANY_ARRAY, st.floats(0, 60) | st.floats(0, 300), METHODS)
def test_any_snr_holds(codec, snr_db, original, asked_db, method):
    assert snr_db(original, restored(codec, original, snr_db=asked_db, method=method)) >= asked_db


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["auto", "gan"])
def test_scans_of_every_type(codec, scans, snr_db, dtype, method):
    original = at_full_scale(scans[:24], dtype)
    bound = float(original.astype(float).std() / 20)
    assert restored(codec, original).tobytes() == original.tobytes()
    assert largest_error(original, restored(codec, original, max_error=bound, method=method)) <= bound
    for asked_db in (20, 45, 90):
        assert snr_db(original, restored(codec, original, snr_db=asked_db, method=method)) >= asked_db


@pytest.mark.parametrize("samples", [1, 7, 15, 17, 31, 33, 129, 4095, 4097, 9000])
@pytest.mark.parametrize("method", ["auto", "gan"])
def test_no_tail_is_lost(codec, rng, snr_db, samples, method):
    original = rng.normal(size=(3, samples))
    assert snr_db(original, restored(codec, original, snr_db=25, method=method)) >= 25


@pytest.mark.parametrize("method", ["auto", "gan"])
@pytest.mark.parametrize("convert", [lambda x: x, lambda x: x * 1e-9 + 5e-5, lambda x: x * 1e100])
def test_the_snr_is_met_closely_at_any_scale(codec, scans, snr_db, convert, method):
    original = convert(scans)
    assert 30 <= snr_db(original, restored(codec, original, snr_db=30, method=method)) < 30.3


def test_large_packets_keep_every_promise(codec, scans, snr_db):
    codes = np.vstack([scans, scans[::-1] // 3])
    for original in (codes, *(at_full_scale(codes, dtype) for dtype in ("u2", "i8", "f8"))):
        bound = float(original.std() / 20)
        assert restored(codec, original).tobytes() == original.tobytes()
        assert largest_error(original, restored(codec, original, max_error=bound)) <= bound
        assert snr_db(original, restored(codec, original, snr_db=35)) >= 35


@pytest.mark.parametrize("options", [{}, {"snr_db": 30}, {"max_error": 3}])
def test_gaps_stay_gaps_and_cost_little(codec, scans, snr_db, options):
    whole = scans.astype(np.float32)
    original = whole.copy()
    original[5], original[9, 100:130], original[20, 0] = np.nan, np.nan, -np.inf
    assert snr_db(original, restored(codec, original, **options)) >= 30
    assert len(codec.compress(original, **options)) < 1.25 * len(codec.compress(whole, **options))


@pytest.mark.parametrize(
    "convert",
    [lambda x: x * 16, np.float64, lambda x: np.float32(x * 0.00123), lambda x: x / 2047 + 0.4, np.int64],
)
def test_codes_cost_the_same_however_they_are_stored(codec, scans, convert):
    original = convert(np.tile(scans, (1, 3)))
    assert restored(codec, original).tobytes() == original.tobytes()
    assert len(codec.compress(original)) < 1.1 * len(codec.compress(np.tile(scans, (1, 3))))


def test_lossless_reaches_the_entropy_of_a_known_process(codec, rng):
    from scipy.signal import lfilter

    original = np.rint(lfilter([1], [1, -1.7, 0.9], rng.normal(0, 20, (100, 1000)))).astype(np.int16)
    entropy_bits = np.log2(20 * np.sqrt(2 * np.pi * np.e))
    assert 8 * len(codec.compress(original)) / original.size < entropy_bits + 0.1


@pytest.mark.parametrize("options", [{}, {"snr_db": 30}])
def test_interleaved_channels_are_found(codec, rng, options):
    channels = np.stack([ultrasound_scans(rng, 32, 512, 0.1) for _ in range(5)])
    in_order, interleaved = (
        len(codec.compress(one, **options)) for one in (channels, channels.swapaxes(0, 1))
    )
    assert interleaved < 1.1 * in_order


@pytest.mark.parametrize("method", ["auto", "gan"])
def test_a_gate_saves_the_echo_that_the_pulse_hides(codec, rng, snr_db, method):
    times = np.arange(600)
    pulse, echo = (np.exp(-(((times - at) / 12) ** 2)) * np.sin(0.7 * times) for at in (30, 400))
    original = 1000 * pulse + 10 * rng.normal(size=(40, 1)) * echo + rng.normal(0, 0.1, (40, 600))
    gated = restored(codec, original, snr_db=25, gate=(100, 550), method=method)
    assert snr_db(original[:, 100:550], gated[:, 100:550]) >= 25
    assert snr_db(original, gated) >= 25
    assert snr_db(original[:, 100:550], restored(codec, original, snr_db=25, method=method)[:, 100:550]) < 10


def test_the_report_matches_what_is_decoded(codec, scans, snr_db):
    packed = codec.compress(scans, snr_db=25)
    decoded, rows = sigedge.decompress(packed), dict(describe_archive(packed))
    stretches = {at: snr_db(scans[:, at : at + 64], decoded[:, at : at + 64]) for at in range(0, 700, 64)}
    words = rows["worst stretch"].split()
    assert float(words[0]) == pytest.approx(min(stretches.values()), abs=0.1)
    assert stretches[int(words[9])] == pytest.approx(min(stretches.values()), abs=0.1)
    assert float(rows["SNR"].split()[0]) == pytest.approx(snr_db(scans, decoded), abs=0.02)
    assert 0 <= float(rows["largest error"]) - largest_error(scans, decoded) <= 1


def test_samples_may_lie_along_any_axis(codec, scans):
    original = np.asfortranarray(scans.reshape(4, 12, 700).transpose(2, 0, 1))
    packed = codec.compress(original, axis=0)
    np.testing.assert_array_equal(sigedge.decompress(packed), original)
    np.testing.assert_array_equal(sigedge.decompress(packed, scans=slice(3, 20)), scans[3:20])


def test_threads_change_nothing(codec, scans):
    with sigedge.load("ultrasound", threads=2) as other:
        packed = other.compress(scans, snr_db=30, packet_scans=5)
    assert packed == codec.compress(scans, snr_db=30, packet_scans=5)
    np.testing.assert_array_equal(sigedge.decompress(packed, threads=2), sigedge.decompress(packed))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"snr_db": np.nan}, "snr_db is nan"),
        ({"snr_db": "30"}, "snr_db is '30'"),
        ({"max_error": -1}, "max_error is -1"),
        ({"max_error": np.inf}, "max_error is inf"),
        ({"snr_db": 30, "max_error": 1}, "exclude each other"),
        ({"preview": True}, "method 'gan'"),
        ({"method": "zip"}, "'auto' or 'gan'"),
        ({"gate": (1, 5)}, "Give snr_db too"),
        ({"snr_db": 30, "gate": (5, 5)}, "gate is"),
        ({"snr_db": 30, "gate": (0, 701)}, "700 samples"),
        ({"packet_scans": 0}, "from 1 to 1024"),
        ({"axis": 2}, "axis is 2"),
        ({"snr": 30}, "no option snr. Did you mean snr_db"),
    ],
)
def test_bad_options_are_named(codec, scans, options, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        codec.compress(scans, **options)


@pytest.mark.parametrize(
    "original", [np.ones(4, complex), "text", np.broadcast_to(np.int8(0), (1 << 24) + 1), [[1, 2], [3]]]
)
def test_what_cannot_be_held_is_refused(codec, original):
    with pytest.raises(sigedge.SigedgeError):
        codec.compress(original)

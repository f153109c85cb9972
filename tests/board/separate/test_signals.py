import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigedge import SigedgeError
from sigedge.board.separate.tracking import Track
from sigedge.core.metrics.separation import si_sdr_db, si_sdr_gain_db
from sigedge.core.simulate.sources import blur_and_mix, simulate_signals

TIME = np.arange(3000)
WANDER, TONE = 3 * np.sin(TIME / 230), np.sin(TIME / 4)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_long_signals_gain_10_db_and_remix(signals, rng, count):
    sources = simulate_signals(rng, 8, count, 3000)
    mixtures = blur_and_mix(rng, sources)
    found = signals.separate(mixtures, sources=count)
    assert si_sdr_gain_db(sources, found.sources, mixtures) > 10
    assert np.median(found.remix_snr_db) > 20
    np.testing.assert_allclose(found.filters.sum(axis=2), 1)


def test_sources_are_named_and_seams_do_not_show(signals):
    found = signals.separate(WANDER + TONE)
    assert found.kinds.tolist() == ["drift", "machinery"]
    assert found.warning is None
    jumps = np.abs(np.diff(found.sources[0] - WANDER))
    assert jumps[255::256].max() <= np.quantile(jumps, 0.99)


@settings(max_examples=8)
@given(st.integers(1, 1400), st.lists(st.integers(0, 1400), max_size=6))
def test_a_stream_equals_separate_however_it_is_cut(signals, samples, cuts):
    mixtures = np.array([WANDER + TONE, TONE - WANDER])[:, :samples]
    stream, pieces, pushed = signals.stream(channels=2), [], 0
    for piece in np.split(mixtures, sorted(cuts), axis=1):
        pieces.append(stream.push(piece))
        pushed += piece.shape[1]
        assert pushed - sum(one.shape[1] for one in pieces) <= stream.delay_samples
    whole = signals.separate(mixtures).sources.reshape(4, samples)
    np.testing.assert_allclose(np.hstack([*pieces, stream.flush()]), whole, atol=1e-3)


@pytest.mark.parametrize("samples", [100, 511, 512, 513, 767, 768, 769])
def test_the_ends_are_aligned_at_every_length(signals, samples):
    found = signals.separate((WANDER + TONE)[:samples])
    assert found.sources.shape == (2, samples)
    assert found.remix_snr_db > 20


def test_a_flushed_stream_starts_afresh(signals):
    stream = signals.stream()
    first, second = (np.hstack([stream.push((WANDER + TONE)[:900]), stream.flush()]) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("offset", "unit"), [(50_000, 1), (50_000, 1e-9), (0, 1e100)])
def test_offset_and_unit_change_nothing_else(signals, offset, unit):
    plain = signals.separate(WANDER + TONE).sources
    moved = signals.separate((WANDER + TONE + offset) * unit).sources / unit
    np.testing.assert_allclose(moved - [[offset], [0]], plain, atol=1e-3)


def test_gaps_stay_gaps_and_places_outlast_them(signals):
    mixture = WANDER + TONE
    mixture[[0, 300, -1]] = mixture[1000:2000] = np.nan
    found = signals.separate(mixture)
    np.testing.assert_array_equal(np.isnan(found.sources), [np.isnan(mixture)] * 2)
    assert np.corrcoef(found.sources[1, 2100:-1], TONE[2100:-1])[0, 1] > 0.95
    assert found.remix_snr_db > 20


@pytest.mark.parametrize("level", [0, 0.1, np.nan])
def test_a_constant_is_not_split(signals, level):
    found = signals.separate(np.full(700, level))
    np.testing.assert_array_equal(found.sources.sum(axis=0), level)
    assert not np.nan_to_num(found.sources[1]).any()
    assert found.warning is None


def test_white_noise_gets_a_warning(signals, rng):
    assert signals.separate(rng.normal(size=2000)).warning


def test_a_track_undoes_any_shuffling_of_the_windows(rng):
    sources, track = rng.normal(size=(4, 640)), Track(count=4, window=128, kinds=1)
    halves = [
        track.add(sources[rng.permutation(4), first : first + 128], np.ones((4, 7)), np.ones((4, 1)), 0, 64)
        for first in range(0, 513, 64)
    ]
    assert si_sdr_db(sources[None], np.hstack([*halves, track.rest(64)])[None]) > 100


def test_a_track_goes_by_kind_after_a_silence(rng):
    sources, track = np.zeros((2, 512)), Track(count=2, window=128, kinds=2)
    sources[:, :50], sources[:, 400:450] = rng.normal(size=(2, 2, 50))
    halves = []
    for first in range(0, 385, 64):
        order = [0, 1] if first < 200 else [1, 0]
        halves.append(
            track.add(sources[order, first : first + 128], np.ones((2, 7)), np.eye(2)[order], 0, 64)
        )
    np.testing.assert_allclose(np.hstack([*halves, track.rest(64)]), sources)


def test_bad_input_is_refused(signals):
    with pytest.raises(SigedgeError, match="samples"):
        signals.separate(np.ones((2, 28, 28)))
    with pytest.raises(SigedgeError, match="inf"):
        signals.separate([1, np.inf, 2])
    with pytest.raises(SigedgeError, match="rate_hz"):
        signals.separate([1, 2], rate_hz=-1)
    with pytest.raises(SigedgeError, match="channels"):
        signals.stream(channels=0)
    with pytest.raises(SigedgeError, match=r"\[2, samples\]"):
        signals.stream(channels=2).push(np.ones((3, 5)))

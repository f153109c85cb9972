import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigedge import SigedgeError
from sigedge.board.separate.agreement import Agreement
from sigedge.board.separate.tracking import Tracks
from sigedge.core.metrics.separation import si_sdr_db, si_sdr_gain_db
from sigedge.core.simulate.sources import SIGNAL_KINDS, blur_and_mix, simulate_signals

TIME = np.arange(3000)
WANDER, TONE = 3 * np.sin(TIME / 230), np.sin(TIME / 4)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_long_signals_gain_10_db_and_remix(signals, rng, count):
    sources = simulate_signals(rng, 8, count, 3000)
    mixtures = blur_and_mix(rng, sources)
    found = signals.separate(mixtures, sources=count)
    assert si_sdr_gain_db(sources, found.sources, mixtures) > 10
    assert np.median(found.remix_snr_db) > 20
    assert np.sum(found.unfamiliar | found.unsteady) <= 2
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


def tracked(windows, kind_shares):
    """One channel's windows [n, sources, 128] at hops of 64, joined."""
    n, count, kinds = np.shape(kind_shares)
    tracks = Tracks(1, count, kinds)
    arrays = np.array([windows]), np.ones((1, n, count, 7)), np.array([kind_shares]), np.zeros((1, n))
    earlier, later = tracks.add(*arrays, advance=64)
    np.testing.assert_allclose(earlier[:, 1:], later[:, 1:])
    return np.hstack([*later[0], tracks.rest(64)[0]])


def test_tracks_undo_any_shuffling_of_the_windows(rng):
    sources = rng.normal(size=(4, 640))
    windows = [sources[rng.permutation(4), first : first + 128] for first in range(0, 513, 64)]
    assert si_sdr_db(sources[None], tracked(windows, np.ones((9, 4, 1)))[None]) > 100


def test_tracks_go_by_kind_after_a_silence(rng):
    sources = np.zeros((2, 512))
    sources[:, :50], sources[:, 400:450] = rng.normal(size=(2, 2, 50))
    orders = {first: [0, 1] if first < 200 else [1, 0] for first in range(0, 385, 64)}
    windows = [sources[order, first : first + 128] for first, order in orders.items()]
    np.testing.assert_allclose(tracked(windows, [np.eye(2)[order] for order in orders.values()]), sources)


@pytest.mark.parametrize("kind", SIGNAL_KINDS)
def test_two_sources_of_one_kind_get_a_warning(signals, rng, kind):
    sources = np.array([SIGNAL_KINDS[kind](rng, 3000) for _ in range(16)]).reshape(8, 2, -1)
    found = signals.separate(blur_and_mix(rng, sources / sources.std(axis=2, keepdims=True)))
    assert found.unsteady.sum() >= 6
    assert "not to be trusted" in found.warning


def test_a_faint_but_clear_source_gets_no_warning(signals):
    found = signals.separate(WANDER + 0.2 * TONE + 50_000)
    assert np.corrcoef(found.sources[1], TONE)[0, 1] > 0.95
    assert found.warning is None


def test_a_stream_doubts_what_separate_doubts(signals, rng):
    mixtures = np.array([WANDER + TONE, SIGNAL_KINDS["drift"](rng, 3000)]) + 50_000
    mixtures[:, 1000:2000] = np.nan
    stream, found = signals.stream(channels=2), signals.separate(mixtures)
    for piece in np.array_split(mixtures, 9, axis=1):
        stream.push(piece)
    stream.flush()
    assert found.unsteady.tolist() == [False, True]
    np.testing.assert_allclose(stream.agreement_db, found.agreement_db, atol=0.01)
    assert "1 of 2 channels (number 2)" in stream.warning


def test_agreement_is_variance_over_squared_difference(rng):
    sources, differences = 1e9 + rng.normal(size=(2, 3, 100)).cumsum(axis=2), rng.normal(size=(2, 3, 100))
    sources[0, :, :40] = differences[..., :50] = np.nan
    agreement = Agreement(2, 3)
    for piece in np.array_split(np.arange(100), 4):
        agreement.add_sources(sources[..., piece])
        agreement.add_differences(differences[..., piece])
    expected = np.nanvar(sources, axis=2) / np.nanmean(differences**2, axis=2)
    np.testing.assert_allclose(agreement.db, 10 * np.log10(expected), atol=1e-4)


def test_refinement_fits_the_filters_and_leaves_the_sources(signals, rng):
    mixtures = blur_and_mix(rng, simulate_signals(rng, 8, 2, 1000))
    rough, refined = signals.separate(mixtures, refine_steps=0), signals.separate(mixtures)
    np.testing.assert_array_equal(refined.sources, rough.sources)
    assert refined.remix_snr_db.mean() > rough.remix_snr_db.mean() + 2


def test_bad_input_is_refused(signals):
    with pytest.raises(SigedgeError, match="samples"):
        signals.separate(np.ones((2, 28, 28)))
    with pytest.raises(SigedgeError, match="inf"):
        signals.separate([1, np.inf, 2])
    with pytest.raises(SigedgeError, match="rate_hz"):
        signals.separate([1, 2], rate_hz=-1)
    with pytest.raises(SigedgeError, match="channels"):
        signals.stream(channels=0)
    with pytest.raises(SigedgeError, match="has 2 channels"):
        signals.stream(channels=2).push(np.ones((3, 5)))

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigedge
from sigedge.board.denoise.envelopes import ToneFit
from sigedge.board.loading import on_cpu
from sigedge.core.baselines.denoisers import best_classical
from sigedge.core.bundle import Contract
from sigedge.core.metrics.accuracy import snr_db

TICKS = np.arange(8000)
SLOW = 10 * np.sin(TICKS / 300)
FIELD = {"rate_hz": 1000.0, "mains_hz": 50.0, "despike": True}


@pytest.fixture(scope="module")
def model():
    return sigedge.load("magnetic", threads=1)


@settings(max_examples=12)
@given(
    samples=st.integers(1, 3000),
    cuts=st.lists(st.integers(0, 3000), max_size=8),
    options=st.sampled_from([{}, FIELD, {"delay_samples": 201}]),
)
def test_a_stream_equals_the_whole_and_keeps_its_delay(model, samples, cuts, options):
    values = SLOW[:samples] + np.random.default_rng(samples).normal(size=(2, samples))
    values[0, 900:940] = np.nan
    stream, pieces = model.stream(channels=2, **options), []
    for start, stop in pairwise([0, *sorted(min(cut, samples) for cut in cuts), samples]):
        pieces.append(stream.push(values[:, start:stop]))
        assert stop - sum(piece.shape[1] for piece in pieces) < stream.delay_samples
    joined = np.hstack([*pieces, stream.flush()])
    np.testing.assert_allclose(joined, model.denoise(values, **options), atol=1e-4)


def test_a_flushed_stream_starts_afresh_and_a_refused_chunk_loses_nothing(model, rng):
    values, stream = rng.normal(size=(1, 1500)), model.stream(channels=1)
    stream.push(1000 + values)
    stream.flush()
    first = stream.push(values[:, :700])
    for bad in (np.full((1, 5), np.inf), np.zeros((2, 5))):
        with pytest.raises(sigedge.SigedgeError):
            stream.push(bad)
    joined = np.hstack([first, stream.push(values[:, 700:]), stream.flush()])
    np.testing.assert_allclose(joined, model.denoise(values), atol=1e-4)


def test_a_short_delay_still_denoises_and_states_its_cost(model, rng):
    stream = model.stream(delay_samples=32)
    assert stream.delay_samples == 32
    assert stream.delay_cost_db > model.stream(delay_samples=256).delay_cost_db
    assert model.stream().delay_cost_db == 0
    noisy = SLOW[:3000] + rng.normal(size=3000)
    assert np.std(model.denoise(noisy, delay_samples=32) - SLOW[:3000]) < 0.35


@pytest.mark.parametrize("cycles_per_sample", [0.004, 0.05, 0.23, 0.47])
def test_a_tone_is_signal(model, rng, cycles_per_sample):
    tone = 3 * np.sin(2 * np.pi * cycles_per_sample * TICKS)
    found = model.denoise(tone + rng.normal(size=TICKS.size))
    assert np.sum(found * tone) / np.sum(tone**2) == pytest.approx(1, abs=0.04)
    assert np.std(found - tone) < 0.4


def test_steps_and_spikes_are_signal(model, rng):
    clean = 5000.0 * (TICKS > 4100) + 50.0 * (TICKS == 2000)
    assert np.abs(model.denoise(clean + rng.normal(size=TICKS.size)) - clean).max() < 6


def test_noise_alone_yields_no_feature(model, rng):
    assert np.abs(model.denoise(rng.normal(size=(3, TICKS.size)))).max() < 1.5


@pytest.mark.parametrize(
    ("rate_hz", "mains_hz"), [(200, 50), (1000, 50), (1000, 60), (10_000, 50), (25_000, 60)]
)
def test_wandering_mains_is_removed_only_when_asked(model, rng, rate_hz, mains_hz):
    hz = mains_hz + 0.3 + 0.05 * np.sin(TICKS / rate_hz)
    phase = 2 * np.pi * np.cumsum(hz) / rate_hz
    hum = sum(
        8 / order * np.sin(order * phase + order) for order in (1, 2, 3) if order * mains_hz < rate_hz / 2
    )
    clean = 10 * np.sin(TICKS / 3000)
    noisy = clean + hum + rng.normal(size=TICKS.size)
    assert np.std(model.denoise(noisy, rate_hz=rate_hz, mains_hz=mains_hz) - clean) < 0.3
    assert np.std(model.denoise(noisy, rate_hz=rate_hz) - clean - hum) < 0.6


def test_despike_takes_spikes_and_leaves_steps_and_transients(model, rng):
    after = np.maximum(TICKS - 5000, 0)
    clean = SLOW + 200 * (TICKS > 3000) + 40 * after * np.exp(-after / 2)
    noisy = clean + rng.normal(size=TICKS.size)
    noisy[[0, 400, 1200, 1201, 6500, 7999]] += (30, -9, 80, 60, 1e4, -30)
    assert np.abs(model.denoise(noisy, despike=True) - clean).max() < 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mains_hz": 50}, "needs the sample rate"),
        ({"mains_hz": 50, "rate_hz": 100}, "half the sample rate"),
        ({"mains_hz": 50, "rate_hz": 1e6}, "Decimate"),
        ({"delay_samples": 31}, "from 32 up"),
        ({"channels": 0}, "0 channels"),
    ],
)
def test_impossible_options_are_refused(model, options, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        model.stream(**options)


def test_a_model_for_one_rate_and_unit_refuses_others(model):
    own = on_cpu(model.bundle.updated(contract=Contract(rate_hz=1000, unit="nT")))
    with pytest.raises(sigedge.SigedgeError, match=r"trained for 1000 Hz.*at 2000 Hz"):
        own.denoise(SLOW, rate_hz=2000)
    with pytest.raises(sigedge.SigedgeError, match="in uT"):
        own.denoise_recording(sigedge.Recording(SLOW[None], rate_hz=1000, units=("uT",)))


def test_it_beats_hindsight_on_a_measured_recording(model, measured_data, rng):
    clean = sigedge.read(measured_data / "magnetic/test/observatory_bou_minute.npz").values[:, :8192]
    noisy = clean + clean.std(axis=1, keepdims=True) * rng.normal(size=clean.shape)
    classical = best_classical(noisy, lambda estimate: snr_db(clean, estimate))[1]
    assert snr_db(clean, model.denoise(noisy)) > snr_db(clean, classical) + 0.2


def test_denoising_loads_nothing_heavy():
    script = (
        "import sys, sigedge\n"
        "for name in ('magnetic', 'spectrum'): sigedge.load(name).denoise([0, 1] * 50, despike=True)\n"
        "print(*{'torch', 'onnx', 'numba', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


@pytest.mark.parametrize("known_share", [1, 0.7])
def test_the_tone_fit_equals_least_squares_on_the_whole_basis(rng, known_share):
    samples, terms, cycles_per_sample = 1000, 3, 0.497  # so near half the rate that it overlaps its alias
    known, phase = rng.random(samples) < known_share, 2 * np.pi * cycles_per_sample * np.arange(samples)
    envelopes = np.vander(np.linspace(-1, 1, samples), terms)
    basis = np.hstack([envelopes * np.cos(phase)[:, None], envelopes * np.sin(phase)[:, None]])
    row = (basis @ rng.standard_normal(2 * terms) + rng.standard_normal(samples)) * known
    fit = ToneFit(np.array([[cycles_per_sample]]), np.array([[True]]), known[None], terms)
    expected = basis @ np.linalg.lstsq(basis[known], row[known], rcond=None)[0]
    np.testing.assert_allclose(fit.tones_in(row[None].astype(np.float32))[0], expected, atol=0.01)

import numpy as np
import pytest
from scipy import signal

import sigedge
from sigedge.board.denoise import spectrum_bands, windows
from sigedge.board.denoise.colour import WHITE


def floor_of(values, name="magnetic"):
    return sigedge.load(name, threads=1).denoise(values, report=True)[1].rows


@pytest.mark.parametrize(
    ("samples", "error", "least_found"), [(100, 0.15, 0.65), (1000, 0.05, 1), (5000, 0.03, 1)]
)
def test_white_noise_is_measured_under_a_strong_slow_signal(rng, samples, error, least_found):
    rows = floor_of(300 * np.sin(np.arange(samples) / 100) + 0.5 * rng.normal(size=(60, samples)))
    found = np.array([row.noise_rms for row in rows if row.noise_rms])
    assert found.size >= least_found * len(rows)
    assert np.sqrt(np.mean((found / 0.5 - 1) ** 2)) < error


def test_a_record_too_short_to_show_a_floor_needs_the_noise_stated(rng):
    model, noise = sigedge.load("magnetic"), rng.normal(size=(20, 90))
    found, report = model.denoise(noise, report=True)
    assert np.array_equal(found, noise)
    assert "short" in report.remarks()[0]
    assert model.denoise(noise, noise_rms=1).std() < 0.4


@pytest.mark.parametrize("prepare", [windows.prepare, spectrum_bands.prepare])
@pytest.mark.parametrize("stated", [None, np.ones((1, 1))])
def test_a_row_of_gaps_gives_training_finite_numbers(prepare, stated):
    prepared = prepare(np.full((1, 4096), np.nan), WHITE, stated)
    assert (prepared.noise_level == 0).all()
    assert all(np.isfinite(one).all() for one in prepared.inputs.values())


def test_frequent_events_do_not_raise_it(rng):
    events = 50 * rng.normal(size=8000) * (np.arange(8000) % 130 < 20)
    assert floor_of(events + rng.normal(size=8000))[0].noise_rms == pytest.approx(1, abs=0.15)


def test_it_shows_between_strong_tones_and_scattered_gaps(rng):
    tones = sum(30 * np.sin(order * 0.4 * np.arange(8000)) for order in range(1, 8))
    assert floor_of(tones + rng.normal(size=8000))[0].noise_rms == pytest.approx(1, abs=0.15)
    holed = np.where(rng.random(8000) < 0.2, np.nan, rng.normal(size=8000))
    assert floor_of(holed)[0].noise_rms == pytest.approx(1, abs=0.05)


def test_the_noise_of_a_coarse_converter_is_a_floor(rng):
    codes = np.round(np.linspace(0, 9, 8000) + 0.8 * rng.normal(size=8000))
    assert floor_of(codes)[0].noise_rms == pytest.approx(np.hypot(0.8, 12**-0.5), rel=0.06)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=6000).cumsum(),
        lambda rng: signal.lfilter(*signal.butter(8, 0.7), rng.normal(size=6000)),
        lambda rng: rng.choice((-1.0, 1.0), 6000),
        lambda rng: rng.normal(size=6000) * (rng.random(6000) < 0.1),
    ],
    ids=["random walk", "band-limited", "binary sequence", "impulses"],
)
@pytest.mark.parametrize("name", ["magnetic", "spectrum"])
def test_a_signal_without_a_floor_comes_back_exactly(rng, make, name):
    values = make(rng)
    assert np.array_equal(sigedge.load(name).denoise(values), values)


def test_a_spectrums_floor_follows_shot_noise_and_ignores_padding(rng):
    light = 100 + 2000 * np.hanning(2000)
    scans = np.pad(rng.poisson(light, (8, 2000)), ((0, 0), (700, 0)))
    errors = sigedge.load("spectrum").denoise(scans)[:, 700:] - light
    assert np.std(errors / np.sqrt(light)) < 0.5

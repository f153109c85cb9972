"""What the user can say that the data cannot: the noise's level, its profile, and a band to keep."""

import numpy as np
import pytest
from scipy import signal

import sigedge
from sigedge.calibration.sensor.calibration import Calibration, read_calibration
from sigedge.calibration.sensor.coil import calibrate_coil
from sigedge.calibration.sensor.noise import calibrate_noise

SLOW = 10 * np.sin(np.arange(12_000) / 300)
LOW_PASS, RESONANCE = signal.butter(2, 0.25), ([1], [1, -0.6, 0.8])


@pytest.fixture(scope="module")
def model():
    return sigedge.load("magnetic", threads=1)


def coloured(rng, samples):
    """Two channels, each with its own colour and level."""
    return np.array(
        [
            size * signal.lfilter(*taps, rng.normal(size=samples))
            for size, taps in ((2, LOW_PASS), (0.1, RESONANCE))
        ]
    )


@pytest.mark.parametrize("name", ["magnetic", "spectrum"])
def test_a_flat_signal_stays_once_the_noise_is_stated(name, rng):
    flat, noise = rng.normal(size=(2, 4000)) * np.array([[1], [0.01]])
    found = sigedge.load(name).denoise(flat + noise, noise_rms=0.01)
    assert np.std(found - flat) < 1.02 * noise.std()


def test_each_channel_has_its_own_stated_level(model, rng):
    flat = rng.normal(size=(2, 5000))
    found = model.denoise(flat, noise_rms=np.array([1, 0.001]))
    assert found[0].std() < 0.1
    np.testing.assert_allclose(found[1], flat[1], atol=0.006)


def test_stated_noise_is_removed_where_no_floor_shows(model, rng):
    clean = signal.lfilter(*signal.butter(8, 0.45), rng.normal(size=8000))
    noisy = clean + 0.1 * rng.normal(size=clean.size)
    assert np.array_equal(model.denoise(noisy), noisy)
    assert np.std(model.denoise(noisy, noise_rms=0.1) - clean) < 0.09


def test_coloured_noise_is_removed_only_with_its_profile(model, rng):
    profile = Calibration(noise=calibrate_noise([sigedge.Recording(5e4 + coloured(rng, 40_000), 100)]))
    noise = coloured(rng, SLOW.size)
    assert np.array_equal(model.denoise(SLOW + noise), SLOW + noise)
    found = model.denoise(SLOW + noise, rate_hz=100, calibration=profile)
    assert (np.std(found - SLOW, axis=1) < 0.4 * noise.std(axis=1)).all()


def test_a_profile_is_the_noise_without_drift_events_or_tones(rng):
    noise = coloured(rng, 60_000)
    spoiled = noise + np.linspace(0, 500, 60_000) + 0.5 * np.sin(2 * np.arange(60_000))
    spoiled[:, 7000] += 300
    spoiled[:, 9000:9100] = np.nan
    profile = calibrate_noise([sigedge.Recording(spoiled)])
    assert profile.rms == pytest.approx(noise.std(axis=1), rel=0.08)
    cycles, expected = signal.welch(noise[1], nperseg=64)
    found = 2 * profile.rms[1] ** 2 * np.interp(cycles, np.linspace(0, 0.5, 1025), profile.densities[1])
    assert np.median(found[2:-1] / expected[2:-1]) == pytest.approx(1, abs=0.1)


def test_a_profile_is_saved_beside_a_coil_and_refuses_other_data(model, rng, tmp_path):
    profile = calibrate_noise([sigedge.Recording(coloured(rng, 5000), 100, names=("Bx", "By"))])
    Calibration(noise=profile, coil=calibrate_coil([2.0], [], "nT")).save(tmp_path / "both.json")
    both, noisy = read_calibration(tmp_path / "both.json"), SLOW + coloured(rng, SLOW.size)
    expected = model.denoise(noisy, calibration=Calibration(noise=profile)) / 2
    np.testing.assert_allclose(model.denoise(noisy, calibration=both), expected)
    with pytest.raises(sigedge.SigedgeError, match="has 2 channels, and the data have 1"):
        model.denoise(SLOW, calibration=both)
    with pytest.raises(sigedge.SigedgeError, match="is of Bx, By, and the data are By, Bx"):
        model.denoise_recording(sigedge.Recording(noisy, 100, names=("By", "Bx")), calibration=both)
    with pytest.raises(sigedge.SigedgeError, match="measured at 100 Hz"):
        model.denoise(noisy, rate_hz=200, calibration=both)


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (sigedge.Recording(np.ones((1, 5000))), "constant"),
        (sigedge.Recording(np.sin(np.arange(300.0))[None]), "Too little"),
        (sigedge.Recording(np.ones((1, 5000)), kind="spectrum"), "--repeats"),
    ],
)
def test_a_profile_needs_enough_noise(recording, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        calibrate_noise([recording])


@pytest.mark.parametrize("band_hz", [(0, 2), (0.1, 0.3), (11, 13), (40, 80)])
def test_a_kept_band_passes_unchanged_and_the_rest_is_still_denoised(model, rng, band_hz):
    noise = rng.normal(size=30_000)
    found = model.denoise(noise, rate_hz=100, keep_hz=band_hz)
    hz, (whole, removed, left) = signal.welch(
        np.array([noise, noise - found, found]), 100, nperseg=4096, detrend=False
    )
    inside, far = ((band_hz[0] - margin <= hz) & (hz <= band_hz[1] + margin) for margin in (0, 2))
    assert removed[inside].sum() < 1e-4 * whole[inside].sum()
    assert left[~far].sum() < 0.01 * whole[~far].sum()


def test_a_stream_with_a_kept_band_equals_the_whole_and_keeps_its_delay(model, rng):
    values, options = rng.normal(size=(2, 3000)), {"rate_hz": 100, "keep_hz": (0, 5), "delay_samples": 128}
    values[0, 900:940] = np.nan
    stream, whole = model.stream(channels=2, **options), model.denoise(values, **options)
    for _ in range(2):
        pieces = [stream.push(piece) for piece in np.hsplit(values, 30)]
        assert 3000 - sum(piece.shape[1] for piece in pieces) < stream.delay_samples == 128 + 256
        np.testing.assert_allclose(np.hstack([*pieces, stream.flush()]), whole, atol=1e-4)
    assert np.array_equal(np.isnan(whole), np.isnan(values))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("magnetic", {"noise_rms": 0}, "noise_rms is 0. Input should be greater than 0"),
        ("magnetic", {"noise_rms": (1, 2)}, "2 values, and there are 1 channels"),
        ("magnetic", {"keep_hz": (0, 2)}, "needs the sample rate"),
        ("magnetic", {"keep_hz": (3, 2), "rate_hz": 100}, "lower edge first"),
        ("magnetic", {"keep_hz": (60, 70), "rate_hz": 100}, "reach 50 Hz"),
        ("magnetic", {"keep_hz": 2, "rate_hz": 100}, "two numbers"),
        ("spectrum", {"noise_rms": (1, 2)}, "100 points"),
        ("spectrum", {"keep_hz": (0, 2)}, "no option keep_hz"),
    ],
)
def test_impossible_statements_are_refused(name, options, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        sigedge.load(name).denoise(np.arange(100), **options)

import numpy as np
import pytest
from scipy import ndimage

import sigedge
from sigedge.board.backends.cpu import CpuBackend
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer


@pytest.fixture(scope="module")
def model():
    return sigedge.load("spectrum", threads=1)


@pytest.fixture(scope="module")
def fixed():
    return sigedge.load("spectrum-lms", threads=1)


def gaussian(points, centre, deviation):
    return np.exp(-0.5 * ((np.arange(points) - centre) / deviation) ** 2)


@pytest.mark.parametrize("points", [32, 33, 127, 1000, 16_384])
@pytest.mark.parametrize("direction", [1, -1])
def test_any_length_and_direction(model, rng, points, direction):
    clean = (20 * gaussian(points, 0.3 * points, 4 + points / 50))[::direction]
    assert np.std(model.denoise(clean + rng.normal(size=(4, points))) - clean) < 0.7


@pytest.mark.parametrize("points", [31, 16_385])
def test_lengths_past_the_limits_are_refused(model, points):
    with pytest.raises(sigedge.SigedgeError, match="32 to 16,384"):
        model.denoise(np.zeros(points))


def test_a_narrow_line_keeps_its_height_and_area(model, rng):
    clean = 30 * gaussian(512, 200, 2)
    noise = rng.normal(size=(30, 512))
    mean = model.denoise(clean + np.vstack([noise, -noise])).mean(axis=0)
    assert mean[200] == pytest.approx(30, rel=0.02)
    assert mean[185:216].sum() == pytest.approx(clean.sum(), rel=0.03)


def test_a_shoulder_in_a_short_noisy_end_keeps_its_level(model, rng):
    points = np.arange(600)
    clean = 0.3 + 0.1 * np.exp(-points / 25) + 0.04 / (1 + np.exp(points - 7.0))
    noise = np.where(points < 10, 0.008, 1e-5) * rng.normal(size=(20, 600))
    mean = model.denoise(clean + np.vstack([noise, -noise])).mean(axis=0)
    assert abs(np.mean((mean - clean)[:10])) < 0.002


def test_despike_takes_cosmic_rays_and_leaves_lines(model, rng):
    clean = 100 * gaussian(1024, 300, 2) + 40 * gaussian(1024, 700, 30)
    noisy = clean + rng.normal(size=1024)
    noisy[[100, 500, 501, 705]] += (300, 900, 400, 50)
    assert np.abs(model.denoise(noisy, despike=True) - clean).max() < 4
    assert model.denoise(noisy)[500] > 850


def test_a_stream_returns_each_spectrum_at_once(model, rng):
    spectra, stream = rng.normal(size=(3, 200)), model.stream(despike=True)
    joined = np.vstack([stream.push(spectra[0]), stream.push(spectra[1:]), stream.flush()])
    np.testing.assert_allclose(joined, model.denoise(spectra, despike=True), atol=1e-5)


def test_a_noise_profile_spares_structure_that_repeats_in_every_scan(model, rng):
    truth = 50 * gaussian(800, 400, 60) + 2 * rng.normal(size=800)
    scans = truth + rng.normal(size=(24, 800))
    profile = Calibration(spectrometer=calibrate_spectrometer(repeats=[sigedge.Recording(scans[:20])]))
    assert np.std(model.denoise(scans[20:]) - truth) > 1.5
    assert np.std(model.denoise(scans[20:], calibration=profile) - truth) < 0.97


def test_a_noise_profile_helps_where_noise_varies(model, rng):
    truth, deviation = 50 * gaussian(800, 400, 60), 1 + 20 * gaussian(800, 0, 100)
    scans = truth + deviation * rng.normal(size=(28, 800))
    profile = Calibration(spectrometer=calibrate_spectrometer(repeats=[sigedge.Recording(scans[:20])]))
    blind, informed = (np.std(model.denoise(scans[20:], calibration=one) - truth) for one in (None, profile))
    assert informed < 0.85 * blind


def test_a_noise_profile_removes_noise_that_the_instrument_has_smoothed(model, rng):
    truth = 50 * gaussian(800, 400, 60)
    scans = truth + ndimage.gaussian_filter1d(rng.normal(size=(28, 800)), 2)
    profile = Calibration(spectrometer=calibrate_spectrometer(repeats=[sigedge.Recording(scans[:20])]))
    assert np.array_equal(model.denoise(scans[20:]), scans[20:])
    assert np.std(model.denoise(scans[20:], calibration=profile) - truth) < 0.7 * np.std(scans - truth)


def test_the_kernel_equals_scipy_and_the_exported_graph(fixed, rng):
    spectra, taps = rng.normal(size=(3, 300)).cumsum(axis=1), fixed.manifest.settings["taps"]
    found, inner = fixed.denoise(spectra), slice(len(taps) // 2, -(len(taps) // 2))
    np.testing.assert_allclose(found[:, inner], ndimage.correlate1d(spectra, taps)[:, inner], atol=1e-4)
    (exported,) = CpuBackend(fixed.bundle.graph("denoiser")).run({"spectra": spectra.astype(np.float32)})
    np.testing.assert_allclose(found, exported, atol=1e-4)


def test_the_fixed_filter_keeps_a_sloping_baseline_to_its_ends(fixed):
    baseline = np.linspace(100, 300, 64)
    np.testing.assert_allclose(fixed.denoise(baseline), baseline, atol=1e-3)


def test_a_smoothed_spectrometers_ripple_is_kept(model, measured_data):
    scans = sigedge.read(measured_data / "spectra/train/repeats_vis_ccd_counts_b.npz").values
    others = (scans.sum(axis=0) - scans) / (len(scans) - 1)
    assert np.mean((model.denoise(scans) - others) ** 2) < 1.02 * np.mean((scans - others) ** 2)

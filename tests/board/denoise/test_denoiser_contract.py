"""What every denoiser keeps. A new built-in denoiser is tested here without being named."""

import numpy as np
import pytest

import sigedge
from sigedge.board.tasks import builtin_paths
from sigedge.core.bundle import read_bundle

DENOISERS = [name for name, path in builtin_paths().items() if read_bundle(path).manifest.task == "denoise"]


@pytest.fixture(scope="module", params=DENOISERS)
def model(request):
    with sigedge.load(request.param, threads=1) as loaded:
        yield loaded


@pytest.fixture
def clean():
    return np.tile(10 * np.sin(np.arange(3000) / 150), (2, 1))


@pytest.fixture
def noisy(clean, rng):
    return clean + rng.normal(size=clean.shape)


def test_it_removes_most_of_the_noise_without_a_shift(model, clean, noisy):
    error = model.denoise(noisy) - clean
    assert error.std() < 0.35
    slope = np.gradient(clean, axis=1)
    assert abs(np.sum(error * slope) / np.sum(slope**2)) < 1.5  # the delay, in samples


def test_offset_and_unit_do_not_matter(model, noisy):
    expected = model.denoise(noisy)
    np.testing.assert_allclose(model.denoise(noisy + 5e4) - 5e4, expected, atol=1e-3)
    for unit in (1e-12, 1e60):
        np.testing.assert_allclose(model.denoise(noisy * unit) / unit, expected, atol=1e-3)


def test_rows_do_not_affect_each_other(model, noisy):
    noisy[1] *= 1e6
    np.testing.assert_allclose(model.denoise(noisy)[0], model.denoise(noisy[0]), atol=1e-4)


def test_constants_and_smooth_signals_come_back(model, clean):
    assert np.array_equal(model.denoise(np.full((2, 500), 7.1)), np.full((2, 500), 7.1))
    np.testing.assert_allclose(model.denoise(clean), clean, atol=0.02)


@pytest.mark.parametrize("despike", [False, True])
def test_gaps_stay_where_they_are_and_spoil_nothing(model, clean, noisy, despike):
    noisy[0, [0, 700, 702, 2999]] = noisy[0, 1500:1600] = noisy[1] = np.nan
    found = model.denoise(noisy, despike=despike)
    assert np.array_equal(np.isnan(found), np.isnan(noisy))
    assert np.nanstd(found[0] - clean[0]) < 0.4


def test_masked_samples_are_gaps(model, noisy):
    masked = np.ma.masked_greater(noisy, 11.5)
    assert np.array_equal(np.isnan(model.denoise(masked)), masked.mask)


def test_integers_lists_and_views_read_as_floats(model, noisy):
    codes = np.round(noisy * 1000).astype(np.int16)
    expected = model.denoise(codes.astype(float))
    for form in (codes, codes.tolist(), np.asfortranarray(codes), codes.astype(">f4")):
        assert np.array_equal(model.denoise(form), expected)


def test_the_input_is_left_alone(model, noisy):
    noisy[0, 5] = np.nan
    before = noisy.copy()
    model.denoise(noisy, despike=True)
    assert np.array_equal(noisy, before, equal_nan=True)


def test_two_threads_give_the_same(model, rng):
    values = rng.normal(size=(40, 2048))
    with sigedge.load(model.manifest.name, threads=2) as threaded:
        assert np.array_equal(threaded.denoise(values), model.denoise(values))


def test_empty_input_gives_empty_output(model):
    assert model.denoise(np.empty((3, 0))).shape == (3, 0)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.r_[np.zeros(99), np.inf], {}, "Sample 99 of row 0 is inf"),
        (np.zeros((2, 2, 100)), {}, "shape"),
        (np.zeros((5000, 3)), {}, "(?i)transpose"),
        (np.zeros(100, complex), {}, "real numbers"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.zeros(100), {"mains": 50}, "no option mains"),
        (np.zeros(100), {"rate_hz": float("nan")}, "rate_hz"),
        (np.zeros(100), {"calibration": "absent.json"}, "absent.json"),
    ],
)
def test_bad_input_names_its_cause(model, values, options, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        model.denoise(values, **options)


def test_other_tasks_are_refused(model):
    with pytest.raises(sigedge.SigedgeError, match="made to denoise"):
        model.compress(np.zeros(10))

"""Metrics, gap filling and simulators, against closed forms and SciPy."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from sigedge.core.gaps import fill_gaps
from sigedge.core.metrics.accuracy import axis_gains, direction_error_deg, snr_db
from sigedge.core.metrics.peaks import measure_peaks
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.magnetic import dipole_pass, magnetic_field, simulate_survey
from sigedge.core.simulate.noise import NoiseKind, sensor_noise
from sigedge.core.simulate.spectra import optical_spectrum
from sigedge.core.smoothing import moving_mean


def test_snr_ignores_an_offset_and_gaps_but_not_a_nan_result():
    clean = 5e4 + np.tile([1.0, -1.0], 50)
    assert snr_db(clean, clean + 0.1) == pytest.approx(20)
    holed = np.where(np.arange(100) < 2, np.nan, clean)
    assert snr_db(holed, holed + 0.1) == pytest.approx(20)
    assert np.isnan(snr_db(clean, holed))


def test_vector_errors(rng):
    field = np.vstack([rng.normal(size=(2, 100)), np.zeros(100)])
    assert direction_error_deg(
        field, Rotation.from_euler("z", 3, degrees=True).apply(field.T).T
    ) == pytest.approx(3)
    np.testing.assert_allclose(axis_gains(field[:2], 7 + field[:2] * [[0.9], [1.1]]), [0.9, 1.1])


def test_the_readings_of_a_gaussian():
    peak = measure_peaks(3 * np.exp(-0.5 * ((np.arange(200) - 90.3) / 8) ** 2)[None])
    expected = [3, 3 * 8 * np.sqrt(2 * np.pi), 90.3, 8 * np.sqrt(8 * np.log(2))]
    np.testing.assert_allclose(np.ravel(peak), expected, rtol=2e-3)


def test_timing_keeps_the_slowest_call():
    now, durations = [0.0], iter([0.001] * 50 + [0.1] + [0.001] * 2000)

    def call():
        now[0] += next(durations)

    latency = time_calls({"call": call}, clock=lambda: now[0])["call"]
    assert (latency.p50_ms, latency.max_ms) == pytest.approx((1, 100))


def test_a_slow_call_runs_twice_and_the_second_run_counts():
    now, durations_s = [0.0], [100, 70]

    def call():
        now[0] += durations_s.pop(0)

    latency = time_calls({"call": call}, clock=lambda: now[0])["call"]
    assert (latency.calls, latency.p50_ms) == (1, 70_000)


@pytest.mark.parametrize("samples", [1, 3, 7, 21, 61])
def test_moving_mean_equals_scipy(rng, samples):
    rows = rng.normal(size=(2, 40))
    np.testing.assert_allclose(
        moving_mean(rows, samples), ndimage.uniform_filter1d(rows, samples), atol=1e-12
    )


@given(st.lists(st.booleans(), min_size=1, max_size=60).filter(any))
def test_filled_gaps_keep_the_known_samples_and_their_range(flags):
    known = np.array(flags)
    row = np.where(known, np.random.default_rng(0).normal(size=known.size), np.nan)
    filled = fill_gaps(row, known)
    assert np.array_equal(filled[known], row[known])
    assert np.nanmin(row) - 1e-12 <= filled.min() <= filled.max() <= np.nanmax(row) + 1e-12


def test_andersons_functions_fit_a_real_dipole():
    time, moment = np.linspace(-5, 5, 101), np.array([0.3, -1.0, 2.0])
    place = np.column_stack([time, np.full(101, 0.6), np.full(101, 0.8)])
    distance = np.linalg.norm(place, axis=1, keepdims=True)
    field = 3 * place * (place @ moment)[:, None] / distance**5 - moment / distance**3
    basis = dipole_pass(time, np.eye(3)[..., None]).T
    np.testing.assert_allclose(basis @ np.linalg.lstsq(basis, field, rcond=None)[0], field, atol=1e-12)


def test_simulators_are_finite_and_scaled(rng):
    for length in (32, 33, 1000) * 30:
        assert magnetic_field(rng, length).std() == pytest.approx(1)
        assert np.ptp(optical_spectrum(rng, length)) in (0, pytest.approx(1))
    for kind in get_args(NoiseKind) * 10:
        assert sensor_noise(rng, 20_001, kind).std() == pytest.approx(1, abs=0.1)


def test_a_survey_has_the_snr_asked_for():
    noisy, clean = (one.values for one in simulate_survey(snr_db=10))
    assert 10 * np.log10(clean.var(axis=1).mean() / np.var(noisy - clean)) == pytest.approx(10, abs=0.3)

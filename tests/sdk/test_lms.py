import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

import sigedge
from sigedge.board.loading import on_cpu
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.export.trials.safety import safety_problems
from sigedge.sdk.lms.trainer import bounded_loss
from sigedge.sdk.lms.training import train_lms
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan

NOISY, CLEAN = simulate_scans(600, scans=40, snr_db=14)


@pytest.fixture(scope="module")
def bundle():
    return train_lms(Roles(repeats=[NOISY]), Plan(threads=1))


def test_the_loss_is_the_papers():
    error = np.linspace(-5, 5, 101)
    bounded = expit(-np.abs(error)) - 0.5
    np.testing.assert_allclose(
        bounded_loss(torch.tensor(error)), (np.log(0.5) - np.log(bounded + 0.5)) ** 2, atol=1e-12
    )


def test_repeats_give_nearly_the_least_squares_filter(bundle):
    length = len(bundle.manifest.settings["taps"])
    inner = slice(length // 2, -(length // 2))
    windows, truth = (
        sliding_window_view(NOISY.values, length, axis=1).reshape(-1, length),
        CLEAN.values[:, inner],
    )
    least = np.linalg.lstsq(windows, truth.ravel(), rcond=None)[1][0]
    assert np.sum((on_cpu(bundle).denoise(NOISY.values)[:, inner] - truth) ** 2) < 1.05 * least


def test_a_linear_filter_passes_the_safety_checks(bundle):
    assert safety_problems(on_cpu(bundle)) == []


def test_it_refuses_another_axis(bundle):
    with pytest.raises(sigedge.SigedgeError, match="trained for an axis from 200 to 900"):
        on_cpu(bundle).denoise_recording(sigedge.Recording(NOISY.values, axis=NOISY.axis + 10))


def test_unusable_data_are_refused():
    for roles, cause in (
        (Roles(repeats=[simulate_scans(600, scans=1)[0]]), "only one distinct scan"),
        (Roles(repeats=[NOISY, simulate_scans(500)[0]]), "different axes"),
        (Roles(clean=[simulate_scans(40)[1]]), "over 59 points"),
        (Roles(), "--repeats FILES"),
    ):
        with pytest.raises(sigedge.SigedgeError, match=cause):
            train_lms(roles, Plan())

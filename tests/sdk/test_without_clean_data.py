import re

import numpy as np
import pytest
from scipy import ndimage, signal

import sigedge
from sigedge import Recording
from sigedge.board.backends.base import Backend
from sigedge.board.denoise.colour import WHITE
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.board.tasks import make_model
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.simulate.magnetic import simulate_survey
from sigedge.export.trials.safety import safety_problems
from sigedge.sdk.cyclegan.training import train_cyclegan
from sigedge.sdk.denoising.design import Design
from sigedge.sdk.denoising.modality import MODALITIES
from sigedge.sdk.denoising.noise_estimate import colour_of_noise, colour_under_signal, deviation_in
from sigedge.sdk.denoising.training_data import training_data_for
from sigedge.sdk.training.datasets import Roles
from sigedge.sdk.training.loop import Plan
from sigedge.sdk.unet.training import train_unet

pytestmark = pytest.mark.usefixtures("brief_scoring")

LOW_PASS = signal.butter(2, 0.25)
HIDDEN, OTHER, TRUTH = (
    simulate_survey(samples, seed=seed)[1].values for seed, samples in enumerate((9000, 9000, 6000))
)


def low_passed(rng, shape):
    return 2 * signal.lfilter(*LOW_PASS, rng.normal(size=shape))


@pytest.mark.parametrize("taps", [([1], [1]), LOW_PASS])
def test_the_noise_is_found_under_a_signal_with_a_tone(rng, taps):
    noise = 0.5 * signal.lfilter(*taps, rng.normal(size=(3, 50_000)))
    noisy = simulate_survey(50_000)[1].values + np.sin(0.3 * np.arange(50_000)) + noise
    colour = colour_under_signal(list(noisy))
    response = np.abs(signal.freqz(*taps, colour.density.size, include_nyquist=True)[1]) ** 2
    np.testing.assert_allclose(colour.density[:200], (response / response.mean())[:200], rtol=0.35)
    assert deviation_in(noisy[0] - np.sin(0.3 * np.arange(50_000)), colour) == pytest.approx(
        noise.std(), rel=0.1
    )


def test_the_noise_is_found_under_mains_hum():
    noisy, clean = (one.values[0] for one in simulate_survey(mains_hz=50))
    assert deviation_in(noisy, WHITE) == pytest.approx(
        np.std(simulate_survey()[0].values[0] - clean), rel=0.1
    )


def test_a_spectrum_without_a_plateau_is_all_signal(rng):
    rows = list(signal.lfilter([1], [1, -0.95], rng.normal(size=(3, 50_000))))
    assert colour_under_signal(rows) is WHITE
    assert deviation_in(rows[0], WHITE) == 0


def test_noise_that_repeats_samples_is_a_floor_for_a_model_trained_on_it(rng):
    def held(samples):
        return rng.normal(size=samples + 1)[np.cumsum(rng.random(samples) > 0.4)]

    colour = colour_of_noise([held(30_000)])
    assert deviation_in(TRUTH[0] + held(6000), colour) == pytest.approx(1, abs=0.1)


def test_a_tie_goes_to_the_built_in(rng):
    roles = Roles(noisy=[Recording(HIDDEN + rng.normal(size=HIDDEN.shape), 1000)])
    verdict = train_unet(roles, Plan(steps=2, threads=1)).manifest.training["verdict"]
    assert verdict[-1] == "Use the built-in magnetic model."


def with_scalar_sensor(vector, scalar):
    return Roles(noisy=[Recording(np.vstack([vector, scalar]), 1000, names=tuple("XYZS"), units=("nT",) * 4)])


def test_a_second_sensor_decides_the_verdict(rng):
    roles = with_scalar_sensor(HIDDEN + low_passed(rng, HIDDEN.shape), np.linalg.norm(HIDDEN, axis=0) + 7)
    manifest = train_unet(roles, Plan(steps=20, threads=1), second_sensor="S").manifest
    assert manifest.scores["nearer S, no filter (dB)"] == 0
    assert manifest.scores["nearer S, the built-in magnetic model (dB)"] == pytest.approx(0, abs=0.1)
    assert manifest.scores["nearer S, this model (dB)"] > 6
    raw_rms = float(re.search(r"are ([\d.]+) nT from it", manifest.training["verdict"][1])[1])
    assert raw_rms == pytest.approx(low_passed(rng, 50_000).std(), rel=0.15)
    assert "built-in" not in manifest.training["verdict"][-1]


def test_a_second_sensor_must_be_there_and_measure_the_same_field(rng):
    for name, cause in (("F", "only X, Y, Z, S"), ("S", "does not follow")):
        with pytest.raises(sigedge.SigedgeError, match=cause):
            train_unet(with_scalar_sensor(HIDDEN, rng.normal(size=9000)), Plan(steps=1), second_sensor=name)


def test_a_recorrupted_pair_has_independent_noise(rng):
    noisy = HIDDEN[:1, :7000] + low_passed(rng, (1, 7000))
    data = training_data_for(
        Roles(noisy=[Recording(np.tile(noisy, (3, 1)))]), MODALITIES["magnetic"], general=False
    )
    target, difference = data.verdict(rng)
    truth = HIDDEN[0, 7000 - target.size : 7000]
    assert abs(np.corrcoef(target - truth, target + difference - truth)[0, 1]) < 0.2


@pytest.mark.parametrize("role", ["noisy", "noise"])
def test_it_adapts_to_coloured_noise_without_clean_data(rng, role):
    values = low_passed(rng, HIDDEN.shape) + (HIDDEN if role == "noisy" else 0)
    bundle = train_unet(Roles(**{role: [Recording(values, 1000)]}), Plan(steps=60, threads=1))
    noisy = TRUTH + low_passed(rng, TRUTH.shape)
    assert (
        snr_db(TRUTH, on_cpu(bundle).denoise(noisy))
        > snr_db(TRUTH, sigedge.load("magnetic").denoise(noisy)) + 2
    )
    scores = bundle.manifest.scores
    assert scores["SNR, this model (dB)"] > scores["SNR, the built-in magnetic model (dB)"]
    assert "keeps the area" in bundle.manifest.training["verdict"][1]


def test_repeats_teach_the_noise_and_never_show_their_spectrum(rng):
    spectrum = 500 * np.exp(-(((np.arange(400) - 150) / 30) ** 2))
    data = training_data_for(
        Roles(repeats=[Recording(spectrum + 3 * rng.normal(size=(12, 400)))]), MODALITIES["spectrum"], False
    )
    clean, noise = np.swapaxes([data.training(rng) for _ in range(100)], 0, 1)
    assert noise.std() == pytest.approx(3, rel=0.05)
    assert np.median([np.corrcoef(one, spectrum)[0, 1] for one in clean]) < 0.3


@pytest.mark.parametrize("size", [0, 4])
def test_repeats_keep_as_much_fine_structure_as_repeats(rng, size):
    scans = size * rng.normal(size=800) + rng.normal(size=(12, 800))
    data = training_data_for(Roles(repeats=[Recording(scans)]), MODALITIES["spectrum"], general=False)
    curvature = np.median([np.abs(np.diff(data.training(rng)[0], 2)) for _ in range(40)])
    assert curvature / (0.6745 * 6**0.5) == pytest.approx(size, abs=0.6)


def test_the_edge_cyclegan_neither_flips_shifts_nor_rescales(rng):
    roles = Roles([Recording(OTHER, 1000)], [Recording(HIDDEN + rng.normal(size=HIDDEN.shape), 1000)])
    bundle = train_cyclegan(roles, Plan(steps=40, threads=1), design=Design(widths=(16, 16)))
    noisy = TRUTH + rng.normal(size=TRUTH.shape)
    found = on_cpu(bundle).denoise(noisy)
    assert snr_db(TRUTH, found) > snr_db(TRUTH, noisy) + 8
    varying, estimate = (one[0] - one[0].mean() for one in (TRUTH, found))
    assert np.argmax(signal.correlate(estimate, varying, "same")) == pytest.approx(varying.size // 2, abs=1)
    assert varying @ estimate / (varying @ varying) == pytest.approx(1, abs=0.08)


def test_an_undertrained_paper_cyclegan_is_called_unsafe(rng):
    rows = [np.sin(np.arange(256) / rng.uniform(5, 20, (40, 1))) for _ in range(2)]
    roles = Roles([Recording(rows[0], 1000)], [Recording(rows[1] + 0.3 * rng.normal(size=(40, 256)), 1000)])
    bundle = train_cyclegan(roles, Plan(steps=3, threads=1), design=Design("paper", widths=(4, 8)))
    verdict = " ".join(bundle.manifest.training["verdict"])
    assert "cannot be exported" in verdict
    assert "Use this model" not in verdict


class Tampered(Backend):
    def __init__(self, change):
        self.change = change

    def run(self, inputs):
        return [self.change(inputs["window"][:, 3072:3584].copy())]


def erase(hop):
    return hop - np.median(hop, axis=1, keepdims=True)


def invent(hop):
    return erase(hop) - 3 * (np.arange(512) // 8 == 30)


@pytest.mark.parametrize(("change", "fault"), [(erase, "of the area"), (invent, "makes a feature")])
def test_the_safety_checks_catch_erasing_and_inventing(change, fault):
    assert fault in safety_problems(make_model(find_bundle("magnetic"), lambda graph: Tampered(change)))[0]


def smooth(hop):
    return hop - ndimage.uniform_filter1d(hop, 3)


def test_the_safety_checks_catch_harm_and_nan():
    for change, fault in ((smooth, "worse than no filter on"), (lambda hop: hop * np.nan, "NaN")):
        model = make_model(find_bundle("magnetic"), lambda graph, change=change: Tampered(change))
        assert fault in " ".join(safety_problems(model))


@pytest.mark.parametrize("name", ["magnetic", "spectrum", "spectrum-lms"])
def test_the_built_ins_are_safe(name):
    assert safety_problems(sigedge.load(name)) == []


def test_unusable_data_are_refused(rng):
    noisy = Recording(HIDDEN + rng.normal(size=HIDDEN.shape), 1000)
    for train, roles, cause in (
        (train_cyclegan, Roles(noisy=[noisy]), "needs --noisy and --clean"),
        (train_cyclegan, Roles([Recording(OTHER, 500)], [noisy]), "500 to 1000 Hz"),
        (train_unet, Roles([Recording(OTHER, 1000)], [noisy]), "train cyclegan"),
        (train_unet, Roles(noisy=[Recording(noisy.values[:, :200])]), "Too little data"),
        (train_unet, Roles(noisy=[noisy], repeats=[noisy]), "one of"),
    ):
        with pytest.raises(sigedge.SigedgeError, match=cause):
            train(roles, Plan(steps=1))

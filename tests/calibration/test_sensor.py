import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation

import sigedge
from sigedge import Recording, SigedgeError
from sigedge.calibration.sensor.calibration import Calibration, read_calibration
from sigedge.calibration.sensor.coil import calibrate_coil
from sigedge.calibration.sensor.iron import calibrate_iron
from sigedge.calibration.sensor.spectrometer import calibrate_spectrometer, noise_profile

AXIS = np.linspace(300, 700, 200)
LAMP = 20_000 + 25_000 * np.exp(-(((AXIS - 500) / 80) ** 2))
ABSORBANCE = np.exp(-(((AXIS - 450) / 20) ** 2))
SOFT_IRON = np.array([[1.2, 0.1, -0.05], [0.1, 0.9, 0.07], [-0.05, 0.07, 1.0]])
HARD_IRON = np.array([[120.0], [-45.0], [8.0]])


def scans(values, axis=AXIS):
    return [Recording(np.atleast_2d(values), axis=axis)]


@pytest.fixture
def dark(rng):
    return scans(1000 + 3 * rng.normal(size=(50, 200)))


@pytest.mark.parametrize(
    ("quantity", "expected"), [("absorbance", ABSORBANCE), ("transmittance", 10**-ABSORBANCE)]
)
def test_beer_and_lambert(dark, quantity, expected):
    calibration = calibrate_spectrometer(dark, scans(1000 + LAMP), quantity=quantity)
    np.testing.assert_allclose(calibration.correct(1000 + LAMP * 10**-ABSORBANCE), expected, atol=1e-3)


def test_dead_saturated_and_dark_pixels_are_marked(dark):
    reference, sample = 1000 + LAMP, 1000 + LAMP / 2
    reference[[10, 11]], reference[100:104], sample[[50, 150]] = (1000, 990), 65_535, (900, 65_535)
    found = calibrate_spectrometer(dark, scans(reference)).correct(sample)
    assert np.flatnonzero(~np.isfinite(found)).tolist() == [10, 11, 50, 100, 101, 102, 103, 150]
    assert not np.isinf(found).any()


def test_spectrometer_mistakes_are_named(dark):
    for files, cause in (
        ({"dark": scans(1000 + LAMP), "reference": dark}, "at or below the dark level"),
        ({"dark": dark, "reference": scans(LAMP, AXIS + 2)}, "different axes"),
        ({"repeats": scans(LAMP)}, "only one distinct scan"),
        ({"repeats": scans(LAMP) * 2}, "only one distinct scan"),
        ({}, "Nothing to calibrate"),
    ):
        with pytest.raises(SigedgeError, match=cause):
            calibrate_spectrometer(**files)


def test_the_noise_profile_follows_the_noise_and_ignores_drift(rng):
    deviation = np.geomspace(1, 20, 400)
    drift = 50 * rng.normal(size=(30, 1))
    ratio = noise_profile(drift + deviation * rng.normal(size=(30, 400))) / deviation
    assert ratio.mean() == pytest.approx(1, abs=0.04)
    assert ratio.std() < 0.15


def test_a_coil_response_is_undone_in_size_and_phase(rng):
    coil, table_hz = signal.lti([2e-3, 0], [1, 2 * np.pi * 30]), np.geomspace(1, 500, 60)
    response = coil.freqresp(2 * np.pi * table_hz)[1]
    table = Recording(np.array([np.abs(response), np.angle(response, deg=True)]), axis=table_hz)
    calibration = Calibration(coil=calibrate_coil([10, -20], [table]))
    hz = np.array([[7.0], [31.0], [180.0]])
    phasors = np.exp(2j * np.pi * hz * np.arange(9000) / 1000)
    volts = 0.4 + np.array([[10], [-20]]) * (coil.freqresp(2 * np.pi * hz[:, 0])[1] @ phasors).real
    volts[0, 8500] = np.nan
    field = calibration.correct(volts, rate_hz=1000)
    np.testing.assert_allclose(
        field[:, 2000:6000], np.tile(phasors.real.sum(0)[2000:6000], (2, 1)), atol=0.01
    )
    assert np.array_equal(np.isnan(field), np.isnan(volts))

    model, noisy = sigedge.load("magnetic"), volts[:, :5000] + 1e-4 * rng.normal(size=(2, 5000))
    stream = model.stream(channels=2, rate_hz=1000, calibration=calibration)
    pieces = [stream.push(chunk) for chunk in np.hsplit(noisy, 8)]
    assert 5000 - sum(piece.shape[1] for piece in pieces) <= stream.delay_samples
    whole = model.denoise(noisy, rate_hz=1000, calibration=calibration)
    np.testing.assert_allclose(np.hstack([*pieces, stream.flush()]), whole, atol=1e-4)


@pytest.mark.parametrize(("unit", "hz"), [("kHz", 2000), ("mHz", 0.002), ("rad/s", 1 / np.pi), ("", 2)])
def test_a_response_table_is_read_by_its_headings(unit, hz):
    table = Recording(
        np.array([[20.0, 40], [0, np.pi]]), axis=np.array([1, 2]), axis_unit=unit, units=("dB", "rad")
    )
    response = calibrate_coil(tables=[table]).responses[0]
    assert (response.frequency_hz[1], response.magnitude[1], response.phase_deg[1]) == pytest.approx(
        (hz, 100, 180)
    )
    with pytest.raises(SigedgeError, match="magnitude before"):
        calibrate_coil(tables=[replace(table, units=("deg", "dB"))])


def test_one_channel_keeps_its_shape():
    assert Calibration(coil=calibrate_coil([0.5])).correct([1, 2, 3]).tolist() == [2, 4, 6]


def readings(rng, directions):
    return SOFT_IRON @ (48 * directions) + HARD_IRON + 0.4 * rng.normal(size=directions.shape)


def test_iron_is_found_and_undone(rng):
    directions = Rotation.random(2000, random_state=1).apply([0, 0, 1]).T
    resting = np.repeat(directions[:, :1], 10_000, axis=1)
    iron = calibrate_iron(readings(rng, np.hstack([resting, directions])), field=48)
    np.testing.assert_allclose(iron.offset, HARD_IRON[:, 0], atol=0.1)
    np.testing.assert_allclose(iron.matrix, np.linalg.inv(SOFT_IRON), atol=0.005)
    corrected = Calibration(iron=iron).correct(SOFT_IRON @ (48 * directions) + HARD_IRON)
    np.testing.assert_allclose(corrected, 48 * directions, atol=0.3)


@pytest.mark.parametrize("motion", ["still", "flat on a table", "tilted a little"])
def test_too_few_rotations_are_refused(rng, motion):
    turns = {
        "still": np.zeros((2000, 3)),
        "flat on a table": rng.uniform(-np.pi, np.pi, (2000, 1)) * [0, 0, 1],
        "tilted a little": rng.uniform(-0.7, 0.7, (2000, 3)),
    }[motion]
    with pytest.raises(SigedgeError, match="cover too little"):
        calibrate_iron(readings(rng, Rotation.from_rotvec(turns).apply([0.5, 0, 0.866]).T))


def test_iron_on_a_measured_sensor_steadies_the_field(measured_data):
    values = sigedge.read(measured_data / "magnetic/train/imu_broad_03.npz").values
    spoiled = SOFT_IRON @ values + HARD_IRON
    strength = np.linalg.norm(Calibration(iron=calibrate_iron(spoiled)).correct(spoiled), axis=0)
    assert strength.std() / strength.mean() < 0.025


def test_the_file_keeps_everything_and_shows_damage(dark, tmp_path):
    path, reference = tmp_path / "c.json", 1000 + LAMP
    reference[3] = 0
    calibration = Calibration(spectrometer=calibrate_spectrometer(dark, scans(reference)))
    calibration.save(path)
    assert read_calibration(path).model_dump() == calibration.model_dump()
    stored = json.loads(path.read_text())
    for text, cause in (
        (json.dumps({**stored, "format_version": 3}), "Upgrade"),
        (json.dumps(stored).replace("absorbance", "transmittance"), "checksum"),
        (json.dumps(stored)[:100], "damaged"),
        ("[]", "of another kind"),
    ):
        path.write_text(text)
        with pytest.raises(SigedgeError, match=cause):
            read_calibration(path)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("spectrometer", [[20, 110, 30]], [[1, 0, np.nan]]),
        ("coil", [[4.0], [4.0]], [[2], [-1]]),
        ("iron", [[2], [4], [6]], [[2], [2], [3]]),
    ],
)
def test_files_of_format_1_still_open(name, values, expected):
    calibration = read_calibration(Path(__file__).parent / "format_1" / f"{name}.json")
    np.testing.assert_allclose(calibration.correct(np.array(values, dtype=float)), expected)

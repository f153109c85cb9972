"""The plain steps against independent references."""

from datetime import datetime

import numpy as np
import pytest

import sigedge
from sigedge import Recording
from sigedge.core.recording import Column


def run(recording, **step):
    return sigedge.Pipeline([step]).run(recording)


@pytest.mark.parametrize("factor", [2, 5, 64, 1000])
def test_decimation_keeps_the_pass_band_in_place_and_lets_nothing_alias(factor):
    ticks = np.arange(100 * factor)
    cycles = np.array([0, 0.1, 0.25, 0.4, 0.5, 0.51, 0.6, 0.99])[:, None]  # of the new rate
    tones = np.cos(2 * np.pi * cycles * ticks / factor + 1)
    result = run(Recording(50_000 + tones, 1000), step="decimate", factor=factor)
    expected = 50_000 + tones[:, ::factor] * (cycles < 0.5)
    assert result.rate_hz == 1000 / factor
    np.testing.assert_allclose(result.values[:, 30:-30], expected[:, 30:-30], rtol=0, atol=10 ** (-88 / 20))


def test_a_gap_costs_decimation_only_its_own_samples_and_an_offset_leaves_no_edge():
    values = np.full((2, 1003), 48_000.0)
    values[0, 507], values[0, 700:725] = np.nan, np.nan
    result = run(Recording(values, 100), step="decimate", factor=10).values
    assert np.argwhere(np.isnan(result)).tolist() == [[0, 50], [0, 70], [0, 71], [0, 72]]
    np.testing.assert_allclose(result[~np.isnan(result)], 48_000, rtol=1e-12)


def test_a_decimated_file_keeps_its_true_times_and_other_columns(tmp_path):
    lines = (f"2024-05-01T10:00:{n / 10:04.1f},{n},{n + 100},site\n" for n in range(200) if n not in (40, 41))
    (tmp_path / "in.csv").write_text("time,Bx (nT),line,place\n" + "".join(lines))
    result = run(sigedge.read(tmp_path / "in.csv", columns="Bx"), step="decimate", factor=20)
    sigedge.write(tmp_path / "out.csv", result)
    rows = [line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert rows[0] == ["time", "Bx (nT)", "line", "place"]
    assert [(row[0][-4:], row[2]) for row in rows[1:4]] == [("00.0", "100"), ("02.0", "120"), ("06.0", "160")]
    assert result.start == datetime(2024, 5, 1, 10)


def test_select_takes_names_and_numbers_in_the_order_given():
    recording = Recording(np.arange(6).reshape(3, 2), 10, names=("x", "y", "T"), units=("nT", "nT", "K"))
    result = run(recording, step="select", channels=["t", 1])
    assert (result.values.tolist(), result.names, result.units) == ([[4, 5], [0, 1]], ("T", "x"), ("K", "nT"))


def test_the_magnitude_of_converter_codes_does_not_overflow(rng):
    codes = rng.integers(-32_768, 32_767, (3, 50), dtype=np.int16)
    result = run(Recording(codes, 10, units=("nT",) * 3), step="magnitude")
    np.testing.assert_allclose(result.values[0], np.linalg.norm(codes.astype(float), axis=0))
    assert (result.names, result.units) == (("magnitude",), ("nT",))


def test_crop_follows_a_falling_axis_and_takes_other_columns_along():
    axis, pixels = np.arange(900.0, 399, -100), Column("pixel", np.arange(6))
    recording = Recording(np.arange(12).reshape(2, 6), axis=axis, names=("a", "b"), extras=(pixels,))
    result = run(recording, step="crop", low=500, high=750)
    assert (result.values.tolist(), result.axis.tolist()) == ([[2, 3, 4], [8, 9, 10]], [700, 600, 500])
    assert (result.names, result.extras[0].values.tolist()) == (("a", "b"), [2, 3, 4])
    assert run(Recording(np.arange(6)), step="crop", high=2).values.tolist() == [[0, 1, 2]]


def test_average_leaves_out_lost_spectra_but_not_missing_points_and_says_so():
    spectra = np.arange(21.0).reshape(7, 3)
    spectra[1], spectra[4, 0] = np.nan, np.nan
    pipeline = sigedge.Pipeline([{"step": "average", "count": 3}])
    result, remarks = pipeline.run(Recording(spectra, kind="spectrum"), report=True)
    np.testing.assert_array_equal(result.values, [[3, 4, 5], [np.nan, 13, 14], [18, 19, 20]])
    assert remarks == ["Means of fewer than 3 frames, which are noisier: 2."]

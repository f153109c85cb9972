import numpy as np
import pytest
from scipy import signal

import sigedge
from sigedge.board.backends.base import Backend
from sigedge.board.loading import find_bundle
from sigedge.board.tasks import make_model

TICKS = np.arange(20_000)
SLOW = 10 * np.sin(TICKS / 300)


@pytest.fixture(scope="module")
def model():
    return sigedge.load("magnetic", threads=1)


def said(model, values, **options):
    return " ".join(model.denoise(values, report=True, **options)[1].remarks())


@pytest.mark.parametrize("unit", [1, 1e-12])
def test_its_figures_are_those_of_the_result(model, rng, unit):
    noisy = unit * (5e4 + SLOW + np.array([[1], [3]]) * rng.normal(size=(2, TICKS.size)))
    clean, report = model.denoise(noisy, rate_hz=64, keep_hz=(8, 16), report=True)
    assert np.array_equal(clean, model.denoise(noisy, rate_hz=64, keep_hz=(8, 16)))
    assert (report.band_edges, report.band_unit) == ((0, 1, 2, 4, 8, 16, 32), "Hz")
    for row, deviation, before, after in zip(report.rows, (1, 3), noisy, clean, strict=True):
        assert row.noise_rms == pytest.approx(deviation * unit, rel=0.03, abs=0)
        assert row.removed_rms == pytest.approx(np.sqrt(np.mean((before - after) ** 2)), rel=1e-6, abs=0)
        assert row.removed_share == pytest.approx(np.mean((before - after) ** 2) / before.var())
        hz, powers = signal.welch(np.array([before, after]), 64, nperseg=128)
        expected_db = 10 * np.log10(powers[1, hz >= 16].sum() / powers[0, hz >= 16].sum())
        assert row.gains_db[4:] == pytest.approx((0, expected_db), abs=0.5)
        assert (row.denoised_share, row.warnings) == (1, ())


def test_a_long_record_is_measured_in_pieces_that_add_up(model, rng):
    noisy = np.linspace(0, 10, 300_000) + rng.normal(size=(2, 300_000))
    clean, report = model.denoise(noisy, report=True)
    expected = np.mean((noisy - clean) ** 2, axis=1) / noisy.var(axis=1)
    assert [row.removed_share for row in report.rows] == pytest.approx(expected)


def test_it_says_when_there_is_nothing_to_remove_and_what_to_try(model, rng):
    assert "Nothing to remove" in (text := said(model, rng.normal(size=5000).cumsum()))
    assert "--noise-rms" in text
    assert "calibrate noise" in text
    assert "mostly constant" in said(model, np.ones(500))
    half = np.r_[rng.normal(size=20_000).cumsum(), rng.normal(size=20_000)]
    assert "Left alone" in said(model, half)


def test_it_warns_of_a_record_that_is_all_noise_but_not_of_one_that_is_all_hum(model, rng):
    assert "looks like noise" in said(model, rng.normal(size=5000))
    hummed = SLOW + 100 * np.sin(0.1 * np.pi * TICKS) + rng.normal(size=TICKS.size)
    assert "looks like noise" not in said(model, hummed, rate_hz=1000, mains_hz=50)


def test_it_warns_of_a_burst_that_outlasts_its_memory_and_of_overstated_noise(model, rng):
    burst = SLOW + rng.normal(size=TICKS.size) * np.where(TICKS > 10_000, 10, 1)
    assert "times its lowest" in said(model, burst)
    assert "times the quietest level" in said(model, SLOW + rng.normal(size=TICKS.size), noise_rms=5)


class Removing(Backend):
    def __init__(self, part):
        self.part = part

    def run(self, inputs):
        return [np.tile(self.part.astype(np.float32), (len(inputs["window"]), 1))]


@pytest.mark.parametrize(
    ("part", "place"),
    [(0.5 * np.sin(np.pi / 4 * TICKS[:512]), "near 125 Hz"), (3.0 * (TICKS[:512] // 16 == 3), "near sample")],
)
def test_it_says_where_the_removed_part_has_structure(rng, part, place):
    greedy = make_model(find_bundle("magnetic"), lambda graph: Removing(part))
    assert f"has structure {place}" in said(greedy, SLOW + rng.normal(size=TICKS.size), rate_hz=1000)


def test_the_fixed_filter_says_when_lines_are_too_narrow(rng):
    fixed, points = sigedge.load("spectrum-lms"), np.arange(1000)
    wide, narrow = (100 * np.exp(-(((points - 400) / width) ** 2)) for width in (60, 2))
    spectra = np.array([wide, wide, narrow]) + rng.normal(size=(3, 1000))
    assert "too narrow" in said(fixed, spectra)
    assert "near point 400 of spectrum 2" in said(fixed, spectra)
    assert said(fixed, spectra[:2]) == said(fixed, wide) == ""


@pytest.mark.parametrize("name", ["magnetic", "spectrum"])
def test_despike_counts_and_marks_what_it_replaced(name, rng):
    noisy = SLOW[:3000] + rng.uniform(-1, 1, (3, 3000))
    noisy[[0, 2, 2], [700, 1500, 2900]] += 40
    noisy[1, 100:110] = noisy[0, 705:725] = np.nan
    model = sigedge.load(name)
    stream = model.stream(channels=3, despike=True)
    for piece in np.hsplit(noisy, 6) if name == "magnetic" else noisy:
        stream.push(piece)
    stream.flush()
    for report in (model.denoise(noisy, despike=True, report=True)[1], stream.report()):
        assert report.spikes == ((0, 700), (2, 1500), (2, 2900))
        assert sum(row.spike_count for row in report.rows) == 3
        assert "replaced 3 samples" in report.remarks()[-1]


def test_a_stream_reports_on_its_recent_past(model, rng):
    stream = model.stream()
    assert stream.report().rows == ()
    for deviation in (1, 5):
        stream.push(deviation * rng.normal(size=50_000))
        assert stream.report().rows[0].noise_rms == pytest.approx(deviation, rel=0.03)


@pytest.mark.parametrize("name", ["magnetic", "spectrum", "spectrum-lms"])
@pytest.mark.parametrize(
    "values", [np.full(40, np.nan), np.zeros((2, 40)), np.empty((2, 0)), 1e140 * SLOW[:99]]
)
def test_odd_data_give_a_report_of_finite_numbers(name, values):
    report = sigedge.load(name).denoise(values, report=True)[1]
    assert "null" not in report.model_dump_json(exclude_none=True)
    assert len(report.table()[1]) == len(report.rows)


def test_a_graph_that_gives_nan_falls_back_to_fp32_and_says_so(model, rng, caplog):
    broken = make_model(find_bundle("magnetic"), lambda graph: Removing(np.full(512, np.nan)), threads=2)
    broken.runs_on = "tensorrt fp16"
    noisy = rng.normal(size=(3, 30_000))
    assert np.array_equal(broken.denoise(noisy), model.denoise(noisy))
    assert broken.runs_on == "cpu fp32"
    assert "NaN" in broken.fallback
    assert caplog.text.count("now runs on cpu fp32") == 1

"""Every frame keeps its time through every format that can hold one."""

from datetime import datetime, timezone

import numpy as np
import pytest

import sigedge
from sigedge.core.knots import knots_of, thinned, times_at
from sigedge.core.parts import part
from sigedge.core.recording import Origin
from sigedge.io.pieces import write_pieces

START = datetime(2026, 3, 1, 10, tzinfo=timezone.utc)


def series(pause_s):
    """Three minutes at 1 Hz, with a pause before the last that one gap stands for."""
    elapsed_s = np.r_[0:120, 119 + pause_s / 2, 119 + pause_s + np.arange(60)].astype(float)
    values = np.where(np.arange(181) == 120, np.nan, np.round(elapsed_s / 1e4, 4)) * np.ones((4, 1))
    source = Origin(inserted=np.array([120]))
    return sigedge.Recording(
        values, 1, names=tuple("XYZF"), units=("nT",) * 4, start=START, elapsed_s=elapsed_s, source=source
    )


def measured_times_s(recording):
    return recording.times_s[~np.isnan(recording.values[0])]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "npz", "h5", "wav", "sec"])
@pytest.mark.parametrize("pause_s", [6 * 3600, 90 * 86400])
def test_a_time_series_with_a_pause(tmp_path, suffix, pause_s):
    sigedge.write(tmp_path / f"a.{suffix}", written := series(pause_s))
    found = measured_times_s(sigedge.read(tmp_path / f"a.{suffix}"))
    np.testing.assert_allclose(found, measured_times_s(written), rtol=0, atol=1e-5)


@pytest.mark.parametrize("suffix", ["csv", "npz", "h5", "jdx"])
def test_spectra_at_uneven_times(tmp_path, rng, suffix):
    elapsed_s = np.array([0, 0.25, 7, 3600.000125])
    written = sigedge.Recording(rng.random((4, 40)), axis=np.arange(40.0), start=START, elapsed_s=elapsed_s)
    sigedge.write(tmp_path / f"a.{suffix}", written)
    found = sigedge.read(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(found.times_s - START.timestamp(), elapsed_s, rtol=0, atol=1e-6)
    assert sigedge.read(tmp_path / f"a.{suffix}", since="2026-03-01T10:00:01").frames == 2


def test_the_case_of_a_dated_heading_does_not_matter(tmp_path):
    rows = [f"{400 + point},{point % 7}" for point in range(40)]
    (tmp_path / "a.csv").write_text(
        "\n".join(["wavelength (nm),SPECTRUM 2026-03-01t10:00:00.000000z", *rows])
    )
    assert sigedge.read(tmp_path / "a.csv").start == START


def test_denoising_writes_the_true_timestamps(cli, tmp_path):
    sigedge.write(tmp_path / "a.npz", series(6 * 3600))
    cli("denoise", "a.npz", "-o", "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[-1].startswith("2026-03-01T16:02:58")


@pytest.mark.parametrize("suffix", ["csv", "npy", "npz", "h5", "wav"])
def test_pieces_make_the_same_file_as_the_whole(tmp_path, suffix):
    whole = series(3600)
    sigedge.write(tmp_path / f"whole.{suffix}", whole)
    write_pieces(
        tmp_path / f"pieces.{suffix}", (part(whole, first, first + 50) for first in range(0, 181, 50))
    )
    expected, found = (sigedge.read(tmp_path / f"{name}.{suffix}") for name in ("whole", "pieces"))
    np.testing.assert_array_equal(found.values, expected.values)
    np.testing.assert_array_equal(found.times_s, expected.times_s)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"since": "noon"}, "is no time"),
        ({"since": "2030-01-01"}, "no frame in that time"),
        ({"run": 1}, "Only a daemon"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "Exchange"),
    ],
)
def test_a_wrong_range_is_named(tmp_path, keys, message):
    sigedge.write(tmp_path / "a.npz", series(60))
    with pytest.raises(sigedge.SigedgeError, match=message):
        sigedge.read(tmp_path / "a.npz", **keys)


def test_few_knots_give_every_time_within_the_tolerance(rng):
    times_s = np.cumsum(np.repeat(rng.uniform(0.5, 2, 20), 500)) + rng.uniform(-1e-4, 1e-4, 10_000)
    knots = thinned(knots_of(times_s), 1e-3)
    assert np.abs(times_at(knots, np.arange(10_000)) - times_s).max() <= 1e-3
    assert len(knots) < 100

import csv
from dataclasses import replace
from datetime import datetime, timezone

import h5py
import jcamp
import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sigedge import Recording, SigedgeError, read, write
from sigedge.board.inputs import read_variables
from sigedge.core.recording import Column
from sigedge.io import Variables, check_output, create_rows, describe, open_rows, write_variables

VALUES = np.random.default_rng(4).normal(size=(2, 40)) + np.array([[20826], [-86]])
VALUES[0, 7] = np.nan
START = datetime(2024, 12, 31, 23, 59, 58, 250000, tzinfo=timezone.utc)
SERIES = Recording(VALUES, 8.0, names=("H", "Z"), units=("nT", "nT"), start=START, made_by="magnetic")
SPECTRA = Recording(
    VALUES,
    axis=np.geomspace(900, 400, 40),
    axis_unit="nm",
    names=("a", "b"),
    units=("counts", "%"),
    extras=(Column("Pixel", np.arange(40.0)),),
    made_by="spectrum",
)
LOG = "n,time,Bx [nT],By [nT],status,remark\n" + "".join(
    f"{i},2024-03-25T10:00:{i:02}.50+01:00,{i % 3}.25,{i % 4}.5,{i % 2},{'a b' * (i == 2)}\n"
    for i in range(20)
    if i != 5
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("recording", "suffix"),
    [(SERIES, one) for one in ("csv", "tsv", "NPZ", "h5", "wav")]
    + [(SPECTRA, one) for one in ("csv", "npz", "h5", "jdx")],
)
def test_round_trip(recording, suffix):
    write(f"a.{suffix}", recording)
    again = read(f"a.{suffix}")
    assert_allclose(again.values, VALUES, rtol=1e-15)
    for field in ("kind", "rate_hz", "start", "axis_unit", "names", "units"):
        assert getattr(again, field) == getattr(recording, field)
    assert again.made_by == ("" if suffix.endswith("sv") else recording.made_by)
    if recording is SPECTRA:
        assert_allclose(again.axis, SPECTRA.axis, rtol=1e-15)
        assert [(one.name, one.values[-1]) for one in again.extras] == [("Pixel", 39)]


@pytest.mark.parametrize("by_way_of", ["csv", "npz", "h5"])
def test_result_is_its_input_but_for_the_processed_column(read_text, tmp_path, by_way_of):
    recording = read_text(LOG, columns="By")
    write(f"a.{by_way_of}", replace(recording, values=recording.values + 10))
    write("b.csv", read(f"a.{by_way_of}"))
    expected = pd.read_csv("data.csv", dtype={"time": str})
    expected["By [nT]"] += 10
    pd.testing.assert_frame_equal(pd.read_csv("b.csv", dtype={"time": str}), expected)


def test_other_libraries_read_what_is_written():
    for name, recording in [("a.npy", SERIES), ("a.npz", SERIES), ("a.h5", SERIES), ("a.wav", SERIES)]:
        write(name, recording)
    assert_array_equal(np.load("a.npy"), VALUES)
    with np.load("a.npz") as archive, h5py.File("a.h5") as file:
        for arrays in (archive, file):
            assert_array_equal(arrays["signal"], VALUES)
            assert arrays["rate_hz"][()] == 8
    assert_array_equal(soundfile.read("a.wav")[0].T, VALUES)
    write("a.jdx", Recording(VALUES[1], axis=SPECTRA.axis, axis_unit="nm"))
    found = jcamp.readfile("a.jdx")
    assert_array_equal([found["x"], found["y"]], [SPECTRA.axis, VALUES[1]])


def test_iaga_lines(tmp_path):
    write("a.sec", replace(SERIES, values=VALUES / 1000, units=("µT", "uT")))
    lines = (tmp_path / "a.sec").read_text().splitlines()
    assert set(map(len, lines)) == {70}
    assert (
        lines[-1]
        == f"2025-01-01 00:00:03.125 001   {VALUES[0, -1]:10.2f}{VALUES[1, -1]:10.2f}  88888.00  88888.00"
    )
    again = read("a.sec")
    assert_allclose(again.values[:2], VALUES, atol=0.005)
    assert (again.rate_hz, again.start, again.made_by) == (8, START, "magnetic")
    write("b.sec", again)
    assert (tmp_path / "b.sec").read_text().splitlines()[-40:] == lines[-40:]


def test_wav_keeps_the_channels_that_were_not_processed(rng):
    sound = rng.integers(-9999, 9999, (50, 2)) / 32768
    soundfile.write("a.wav", sound, 8000, "PCM_16")
    recording = read("a.wav", columns=[2])
    write("b.wav", replace(recording, values=recording.values / 3))
    assert_allclose(soundfile.read("b.wav")[0], sound / [1, 3], rtol=1e-7)


@pytest.mark.parametrize("text", ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@A1", "\t=1", "\n=1"])
def test_formula_stays_text(text):
    remark = Column("remark", np.array([text] * 40, object))
    write("a.csv", replace(SERIES, names=(text, "Z"), units=(), extras=(remark,)))
    with open("a.csv", newline="") as file:  # noqa: PTH123
        heading, row, *_ = csv.reader(file)
    assert heading[1] == row[-1] == f"'{text.strip()}"
    assert read("a.csv").names[0] == text.strip()


def test_name_cannot_start_a_jcamp_record():
    write("a.jdx", replace(SPECTRA, names=("a\n##YFACTOR=2 $$", "b")))
    assert_array_equal(read("a.jdx").values, VALUES)


@pytest.mark.parametrize(
    ("name", "recording", "cause"),
    [
        ("a.xyz", SERIES, r"\.csv"),
        ("a.wav", SPECTRA, "spectral axis"),
        ("a.wav", replace(SERIES, rate_hz=1 / 60), "whole rates"),
        ("a.wav", Recording(VALUES), "--rate"),
        ("a.jdx", SERIES, "axis"),
        ("a.sec", replace(SERIES, start=None), "date and time"),
        ("a.sec", replace(SERIES, rate_hz=1e-9), "2260"),
        ("a.sec", replace(SERIES, units=("V", "V")), "nT"),
        ("a.sec", replace(SERIES, values=VALUES * 5), "mark of a gap"),
    ],
)
def test_format_without_room_is_refused_before_writing(tmp_path, name, recording, cause):
    for attempt in (check_output, write):
        with pytest.raises(SigedgeError, match=cause):
            attempt(name, recording)
    assert not list(tmp_path.iterdir())


def test_times_past_the_range_of_dates_are_written_as_seconds():
    write("a.csv", replace(SERIES, rate_hz=1e-9))
    assert pd.read_csv("a.csv")["time (s)"].iloc[-1] == pytest.approx(39e9)


def test_values_must_match_their_names():
    with pytest.raises(SigedgeError, match="2 names"):
        write("a.csv", replace(SERIES, values=VALUES[:1]))


def test_later_version_is_refused():
    np.savez("a.npz", signal=VALUES, sigedge='{"version": 2}')
    with pytest.raises(SigedgeError, match="Upgrade"):
        read("a.npz")


def test_description(read_text):
    rows = dict(describe(read_text(LOG)))
    assert rows["start"] == "2024-03-25 09:00:00.500000+00:00"
    assert rows["row 2"] == "By: 0.5 to 3.5 nT, 1 missing"
    assert (rows["time from"], rows["not processed"]) == ("time", "n, status, remark")


def test_mapped_rows_are_written_whole_or_not_at_all(tmp_path):
    np.save("a.npy", np.arange(30, dtype=np.int16))
    rows = open_rows("a.npy")
    assert (rows.dtype, rows.shape, rows.flags.writeable) == (np.int16, (1, 30), False)
    with pytest.raises(KeyboardInterrupt), create_rows("b.npy", rows.shape):
        raise KeyboardInterrupt
    with pytest.raises(SigedgeError, match="Cannot write"), create_rows("b.npy", (1, 2**47)):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]
    with create_rows("b.npy", rows.shape) as result:
        result[:] = rows / 2
    assert_array_equal(np.load("b.npy"), rows / 2)


SCANS = Variables(
    {
        "run/scans": np.arange(240, dtype=np.int16).reshape(2, 3, 40),
        "probe": np.array("5 MHz"),
        "tx": np.arange(2),
    },
    {"": {"site": np.array("north")}, "run/scans": {"fs": np.array(5e7)}},
    "run/scans",
)


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_variables_round_trip(name):
    write_variables(name, SCANS)
    again = read_variables(name)
    np.testing.assert_equal((again.arrays, again.attributes), (SCANS.arrays, SCANS.attributes))
    assert (again.main, again.values.dtype, again.rate_hz) == ("run/scans", np.int16, 5e7)


def test_variables_are_dropped_only_on_request():
    for name in ("a.npy", "a.mat", "a.bin"):
        with pytest.raises(SigedgeError, match="'site'"):
            write_variables(name, SCANS)
        write_variables(name, SCANS, drop=True)
    assert_array_equal(np.load("a.npy"), SCANS.values)
    assert_array_equal(scipy.io.loadmat("a.mat", simplify_cells=True)["run"]["scans"], SCANS.values)
    assert_array_equal(np.fromfile("a.bin", np.int16), range(240))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT"])
def test_wav_codes_round_trip(rng, subtype):
    soundfile.write("a.wav", rng.uniform(-1, 1, (50, 2)), 8000, subtype)
    write_variables("b.wav", read_variables("a.wav"))
    assert soundfile.info("b.wav").subtype == subtype
    assert_array_equal(soundfile.read("b.wav")[0], soundfile.read("a.wav")[0])


def test_table_as_variables_round_trip(read_text, tmp_path):
    read_text(LOG)
    write_variables("b.csv", read_variables("data.csv"))
    assert (tmp_path / "b.csv").read_text() == LOG


@given(st.lists(st.floats(), min_size=6, max_size=6).map(np.array))
def test_csv_holds_every_digit(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "digits.csv"
    remarks = ["a,b", 'say "x"', "", "2024-03-25 10:00", "-", "NaN"]
    write(path, Recording(values, extras=(Column("remark", np.array(remarks, object)),)))
    with path.open(newline="") as file:
        _, *rows = csv.reader(file)
    assert_array_equal([float(row[0] or "nan") for row in rows], values)
    assert [row[1] for row in rows] == remarks

"""Each reader against files from the format's own library."""

import struct
import wave
from datetime import datetime, timedelta, timezone

import h5py
import nptdms
import numpy as np
import openpyxl
import pytest
import scipy.io
import soundfile
import xlwt
from numpy.testing import assert_allclose, assert_array_equal

from sigedge import SigedgeError, read
from sigedge.board.inputs import read_variables

FIELD = np.round(np.random.default_rng(3).normal(size=(3, 50)) * 5 + [[20826], [-86], [46874]], 3)
START = datetime(2024, 3, 25, 23, 59, 40)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_hdf5(path, arrays, attributes=(), **options):
    with h5py.File(path, "w", **options) as file:
        file.update(arrays)
        for owner, key, value in attributes:
            file[owner].attrs[key] = value


def test_npy_of_integers():
    np.save("a.npy", np.arange(20, dtype=">i2"))
    recording = read("a.npy", rate_hz=5)
    assert (recording.values.dtype, recording.values.shape, recording.kind) == (np.float64, (1, 20), "time")
    assert_array_equal(recording.values[0], range(20))


def test_npy_of_records():
    np.save("a.npy", np.rec.fromarrays([np.arange(50) / 4, *FIELD], names="time,x,y,z"))
    recording = read("a.npy")
    assert (recording.rate_hz, recording.names) == (4, ("x", "y", "z"))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(0), "shape"),
        (np.zeros((500, 3)), "transpose"),
        (np.zeros((2, 3, 40)), "shape"),
        (np.zeros(9, complex), "complex"),
        (np.array(["a"]), "real numbers"),
        (np.array([{}]), "not a .npy file of numbers"),
    ],
)
def test_npy_that_is_no_recording(array, cause):
    np.save("a.npy", array)
    with pytest.raises(SigedgeError, match=cause):
        read("a.npy")


def test_npz_with_an_offset():
    offset = FIELD.mean(axis=1)
    signal = (FIELD - offset[:, None]).astype(np.float32)
    np.savez(
        "a.npz", signal=signal, offset=offset, rate_hz=0.1, unit="nT", channels=list("HEZ"), licence="CC0"
    )
    recording = read("a.npz", columns="Z,H")
    assert_allclose(recording.values, FIELD[[2, 0]], atol=1e-5)
    assert (recording.rate_hz, recording.names, recording.units) == (0.1, ("Z", "H"), ("nT", "nT"))


@pytest.mark.parametrize("points", [3, 50])
def test_npz_of_spectra(points):
    spectra = np.tile(FIELD[:1, :points], (50, 1))
    np.savez("a.npz", spectra=spectra, axis=np.arange(points) + 400.0, axis_unit="nm", noise=FIELD[0])
    recording = read("a.npz")
    assert_array_equal(recording.values, spectra)
    assert (recording.kind, recording.axis[0], recording.axis_unit) == ("spectrum", 400, "nm")


SAVERS = {
    "a.npz": lambda arrays: np.savez("a.npz", **arrays),
    "a.h5": lambda arrays: write_hdf5("a.h5", {f"run/{name}": one for name, one in arrays.items()}),
    "a.mat": lambda arrays: scipy.io.savemat("a.mat", arrays),
    "struct.mat": lambda arrays: scipy.io.savemat("struct.mat", {"run": arrays}, do_compression=True),
}
LAYOUTS = {
    "rows and a rate": {"B": FIELD, "fs": 4},
    "columns and a rate": {"B": FIELD.T, "Fs": 4.0, "gain": [1.0, 2.0, 3.0]},
    "columns and times": {"B": FIELD.T, "t": np.arange(50) / 4},
    "a vector each": {"x": FIELD[0], "y": FIELD[1], "z": FIELD[2], "time_ms": np.arange(50) * 250},
    "time as the first column": {"data": np.vstack([np.arange(50) / 4, FIELD]).T},
    "an interval": {"A": FIELD[0], "B": FIELD[1], "C": FIELD[2], "Tinterval": 0.25, "Length": 50},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SAVERS)
def test_named_arrays(name, layout):
    SAVERS[name](LAYOUTS[layout])
    recording = read(name)
    assert_array_equal(recording.values, FIELD)
    assert recording.rate_hz == 4


@pytest.mark.parametrize("name", SAVERS)
def test_several_arrays_need_a_variable(name):
    SAVERS[name]({"acc": FIELD * 2, "mag": FIELD, "wavelength": np.linspace(400, 700, 50)})
    with pytest.raises(SigedgeError, match=r"acc.*mag.*--variable"):
        read(name)
    with pytest.raises(SigedgeError, match="no variable 'gyro'"):
        read(name, variable="gyro")
    recording = read(name, variable="mag")
    assert_array_equal(recording.values, FIELD)
    assert (recording.kind, recording.axis_unit) == ("spectrum", "nm")


def test_hdf5_attributes():
    codes = np.array([10, -999, 30, 20], np.int16)
    stated = {"units": "nT", "scale_factor": 0.5, "_FillValue": -999, "sample_rate": 2}
    attributes = [("/", "start_time", "2024-03-25T23:59:40Z"), *(("hx", *pair) for pair in stated.items())]
    write_hdf5("a.h5", {"hx": codes}, attributes)
    recording = read("a.h5")
    assert_array_equal(recording.values, [[5, np.nan, 15, 10]])
    assert (recording.names, recording.units, recording.rate_hz) == (("hx",), ("nT",), 2)
    assert recording.start == START.replace(tzinfo=timezone.utc)


def test_mat_7_3_is_stored_columns_first():
    unit = np.array([[ord("n")], [ord("T")]], np.uint16)
    arrays = {"signal": FIELD.T, "fs": [[4.0]], "unit": unit}
    write_hdf5("a.mat", arrays, [("unit", "MATLAB_class", np.bytes_("char"))], userblock_size=512)
    with open("a.mat", "rb+") as file:  # noqa: PTH123
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    recording = read("a.mat")
    assert_array_equal(recording.values, FIELD)
    assert (recording.rate_hz, recording.units) == (4, ("nT",) * 3)


def write_tdms(increments):
    with nptdms.TdmsWriter("a.tdms") as writer:
        for part in np.split(FIELD, 2, axis=1):
            writer.write_segment(
                nptdms.ChannelObject("run", name, row, {"wf_increment": step, "unit_string": "nT"})
                for name, row, step in zip("xyz", part, increments, strict=True)
            )


def test_tdms():
    write_tdms([0.25] * 3)
    recording = read("a.tdms")
    assert_array_equal(recording.values, FIELD)
    assert (recording.rate_hz, recording.names, recording.units) == (4, tuple("xyz"), ("nT",) * 3)


def test_tdms_with_two_rates():
    write_tdms([0.25, 0.25, 1.0])
    with pytest.raises(SigedgeError, match="differ in rate"):
        read("a.tdms")
    assert read("a.tdms", variable="x,y").rate_hz == 4


@pytest.mark.parametrize("size_bytes", [2, 3, 4])
def test_wav_full_scale_is_one(size_bytes):
    codes = np.array([[1, -2], [-(2 ** (8 * size_bytes - 1)), 77], [5, 6]])
    with wave.open("a.wav", "wb") as file:
        file.setparams((2, size_bytes, 8000, 0, "NONE", ""))
        file.writeframes(b"".join(struct.pack("<i", code)[:size_bytes] for code in codes.flat))
    recording = read("a.wav")
    assert_array_equal(recording.values, codes.T / 2 ** (8 * size_bytes - 1))
    assert recording.rate_hz == 8000


@pytest.mark.parametrize("bits", [16, 24])
def test_flac(rng, tmp_path, bits):
    codes = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (9000, 2), np.int32)
    soundfile.write("a.flac", codes << (32 - bits), 8000, f"PCM_{bits}")
    recording = read("a.flac")
    assert_array_equal(recording.values, codes.T / 2 ** (bits - 1))
    assert (recording.rate_hz, recording.source.format) == (8000, "FLAC")
    assert_array_equal(read_variables("a.flac").values, codes.T)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "a.flac").read_bytes()[:20_000])
    with pytest.raises(SigedgeError, match="cut short"):
        read("cut.flac")


def test_raw_binary(rng):
    codes = rng.integers(-2000, 2000, (300, 2)).astype(">i2")
    codes.tofile("a.bin")
    assert_array_equal(read("a.bin", dtype=">i2", channels=2).values, codes.T)
    for options, cause in [
        ({}, "--dtype"),
        ({"channels": 2}, "type too"),
        ({"dtype": "int9"}, "int9"),
        ({"dtype": "f8", "channels": 7}, "whole"),
    ]:
        with pytest.raises(SigedgeError, match=cause):
            read("a.bin", **options)


def write_workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
@pytest.mark.parametrize("spell", [float, str, lambda value: str(value).replace(".", ",")])
@pytest.mark.parametrize(
    "stamp", [lambda t: [t], lambda t: [t.date(), t.time()], lambda t: [f"{t:%d.%m.%Y %X}"]]
)
def test_workbook(spell, stamp):
    rows = [[None, *stamp(START + timedelta(seconds=i)), *map(spell, row)] for i, row in enumerate(FIELD.T)]
    heading = [None, *["date", "time"][-len(stamp(START)) :], "x (nT)", "y (nT)", "z (nT)"]
    write_workbook({"notes": [["site", "north"], ["gain", 2]], "log": [["Survey"], [], heading, *rows]})
    recording = read("a.xlsx")
    assert_array_equal(recording.values, FIELD)
    assert (recording.rate_hz, recording.start, recording.names) == (1, START, tuple("xyz"))


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_workbook_of_excel_97(tmp_path):
    book = xlwt.Workbook()
    sheet, as_date = book.add_sheet("log"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
    for at, heading in enumerate(["time", "x (µT)", "y (µT)", "z (µT)"]):
        sheet.write(0, at, heading)
    for row, values in enumerate(FIELD.T):
        sheet.write(row + 1, 0, START + timedelta(seconds=row), as_date)
        for at, value in enumerate(values):
            sheet.write(row + 1, at + 1, value)
    book.save("a.xls")
    recording = read("a.xls")
    assert_array_equal(recording.values, FIELD)
    assert (recording.rate_hz, recording.start, recording.units) == (1, START, ("µT",) * 3)
    (tmp_path / "cut.xls").write_bytes((tmp_path / "a.xls").read_bytes()[:3000])
    with pytest.raises(SigedgeError, match="cut short"):
        read("cut.xls")


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_two_sheets_of_data_need_a_variable():
    write_workbook({"first": FIELD.T.tolist(), "second": (2 * FIELD.T).tolist()})
    with pytest.raises(SigedgeError, match=r"'first', 'second'.*--variable"):
        read("a.xlsx")
    assert_array_equal(read("a.xlsx", variable="second").values, 2 * FIELD)


def test_iaga_fill_values_and_angles(read_text):
    header = [" Format                 IAGA-2002", " IAGA Code              ABC", " # A comment, 12 34"]
    header.append("DATE       TIME         DOY     ABCH      ABCD      ABCZ      ABCF")
    rows = [
        f"2024-03-25 00:0{i}:00.000 085     {h:.2f}    -12.50  46874.62  88888.00\n"
        for i, h in enumerate([20826.85, 99999, 20826])
    ]
    recording = read_text("".join(f"{line:<69}|\n" for line in header) + "".join(rows))
    assert_array_equal(recording.values[[0, 3]], [[20826.85, np.nan, 20826], [np.nan] * 3])
    assert recording.units == ("nT", "arcmin", "nT", "nT")
    assert (recording.rate_hz, recording.start) == (1 / 60, datetime(2024, 3, 25, tzinfo=timezone.utc))


def jcamp(table, points=10):
    return (
        "##TITLE=t\n##JCAMP-DX=4.24 $$ note\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##XFACTOR=1\n##YFACTOR=0.5\n"
        f"##FIRSTX=10\n##LASTX=1\n##NPOINTS={points}\n##XYDATA=(X++(Y..Y))\n{table}\n##END=\n"
    )


@pytest.mark.parametrize(
    "table",
    [
        "10 1 2 3 3 2 1\n4 0 -1 -2 -53",
        "10 1.0E0,2.0E+00,3,3,2,1\n4 0,-1,-2,-5.3e1",
        "10+1+2+3+3+2+1\n4+0-1-2-53",
        "10ABCCBA\n4@abe3",
        "10AJJ%jj\n5Ajjjn1\n1e3",
        "10AJT%jVn0j\n1e3".replace("Vn0j", "Wn1"),
        "10ABCTBA\n4@abe3 $$ comment",
    ],
)
def test_jcamp_forms(read_text, table):
    recording = read_text(jcamp(table))
    assert_array_equal(recording.values * 2, [[1, 2, 3, 3, 2, 1, 0, -1, -2, -53]])
    assert_array_equal(recording.axis, range(10, 0, -1))
    assert recording.axis_unit == "cm-1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (jcamp("10 1 2 3"), "states 10 points but holds 3"),
        (jcamp("10AJJ%jj\n5Bjjjn1"), "check value"),
        (jcamp("10As99999999999"), "more points"),
        (jcamp("10As99999999999", 10**12), "limit"),
        ("##TITLE=t\n##NPOINTS=9\n##XYPOINTS=(XY..XY)\n1.5, 2\n2.5, 3\n", "cut short"),
        ("##TITLE=t\n##PEAK TABLE=(XY..XY)\n1,2\n##END=", "peak table"),
    ],
)
def test_jcamp_refusals(refusal, text, cause):
    assert cause in refusal(text)


def test_folder_and_glob_of_spectra(tmp_path):
    def save(name, row, first_nm=400):
        lines = "".join(f"{first_nm + i},{value}\n" for i, value in enumerate(row))
        (tmp_path / name).write_text("Wavelength (nm),Counts\n" + lines)

    for number, row in zip((1, 2, 10), FIELD, strict=True):
        save(f"scan{number}.csv", row)
    (tmp_path / "README.md").write_text("Three scans")
    for recording in (read(tmp_path), read("scan*.csv")):
        assert_array_equal(recording.values, FIELD)
        assert (recording.names, recording.axis_unit) == (("scan1", "scan2", "scan10"), "nm")
    save("scan11.csv", FIELD[0], 401)
    with pytest.raises(SigedgeError, match=r"scan11.csv and scan1.csv have different axes"):
        read(tmp_path)
    with pytest.raises(SigedgeError, match="No data file"):
        read("*.txt")


@pytest.mark.parametrize("name", [*SAVERS, "a.npy", "a.xlsx"])
def test_truncated_file_is_refused(tmp_path, name):
    others = {
        "a.npy": lambda _: np.save("a.npy", FIELD),
        "a.xlsx": lambda _: write_workbook({"s": FIELD.T.tolist()}),
    }
    (SAVERS | others)[name]({"signal": FIELD})
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(SigedgeError, match="cut short"):
        read(name)


def test_missing_file():
    with pytest.raises(SigedgeError, match=r"absent\.csv: No such file"):
        read("absent.csv")

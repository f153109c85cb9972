from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigedge import SigedgeError, read
from sigedge.io.text import body, to_table

VALUES = np.round(np.random.default_rng(2).normal(size=(2, 30)) * 3 + [[20826.5], [-86.7]], 2)
LINES = [
    "time (s),Bx (µT),By (µT),flag",
    *(f"{i / 4},{x:.2f},{y:.2f},0" for i, (x, y) in enumerate(VALUES.T)),
]
CLEAN = "\n".join(LINES) + "\n"


def with_line(number, line):
    return "\n".join([*LINES[: number - 1], line, *LINES[number:]]) + "\n"


def respelled(spell, delimiter):
    rows = (delimiter.join([str(i / 4), spell(x), spell(y), "0"]) for i, (x, y) in enumerate(VALUES.T))
    return "\n".join([LINES[0].replace(",", delimiter), *rows])


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "".join(
        '"' + line.replace(",", '"|"').replace(".", ",").replace("|", ",") + '"\n' for line in LINES
    ),
    "thousands commas": respelled(lambda value: f'"{value:,.2f}"', ","),
    "thousands spaces": respelled(lambda value: f"{value:,.2f}".replace(",", "\xa0").replace(".", ","), ";"),
    "units in cells": respelled(lambda value: f"{value} µT", ","),
    "fortran exponents": respelled(lambda value: f"{value:.8E}".replace("E", "D"), ","),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "title": "Survey 7, north line\nOperator,,,\n\n" + CLEAN,
    "totals": CLEAN + "Total,1.5,2.5,0\n",
    "padding": CLEAN + ",,,\n,,,\n\n\x1a",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "blank and comment lines": with_line(3, f"\n   \n# restarted\n{LINES[2]}"),
    "repeated heading": with_line(12, f"{LINES[0]}\n{LINES[11]}"),
    "units row": with_line(1, "time,Bx,By,flag\ns,µT,µT,"),
    "reversed columns": "".join(
        ",".join([line.split(",")[i] for i in (3, 1, 2, 0)]) + "\n" for line in LINES
    ),
    "row number": "".join(f"{i or 'Sample'},{line}\n" for i, line in enumerate(LINES)),
    "wrapped headings": with_line(1, '"time\n(s)","Bx\n(µT)","By\n(µT)",flag'),
    "cut last line": CLEAN + "7.5,208",
}


def assert_clean(recording):
    np.testing.assert_array_equal(recording.values, VALUES)
    assert (recording.rate_hz, recording.names, recording.units) == (4, ("Bx", "By"), ("µT", "µT"))


@pytest.mark.parametrize("variant", SAME)
def test_variant_gives_the_clean_result(read_text, variant):
    assert_clean(read_text(SAME[variant]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(read_text, encoding):
    assert_clean(read_text(CLEAN.replace("\n", "\r\n"), encoding))


@pytest.mark.parametrize("first_line", ["", "# site\n", "λ\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lone_greek_letter_is_not_taken_for_western_ones(read_text, encoding, first_line):
    assert read_text(f"{first_line}t,B (\u03bcT)\n0,1.5\n1,2.5\n", encoding).units == ("\u03bcT",)


def test_stated_encoding(read_text):
    assert read_text("t,Поле\n0,1.5\n1,2.5\n", "cp1251", encoding="cp1251").names == ("Поле",)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "-", "inf", "∞"])
@pytest.mark.parametrize("line", [2, 10, 31])
def test_cell_without_a_value_is_a_gap(read_text, cell, line):
    recording = read_text(with_line(line, f"{(line - 2) / 4},{cell},{VALUES[1, line - 2]},0"))
    expected = VALUES.copy()
    expected[0, line - 2] = np.nan
    np.testing.assert_array_equal(recording.values, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1.5\n\n2.5\n0.5\n\n", [[1.5, np.nan, 2.5, 0.5]]),
        ("x,y\n,\n1.5,2\n,\n0.5,1\n,\n", [[1.5, np.nan, 0.5], [2, np.nan, 1]]),
        ("x,y\nNaN,NaN\n1.5,2\n0.5,1\nNaN,NaN\n", [[np.nan, 1.5, 0.5, np.nan], [np.nan, 2, 1, np.nan]]),
        ("field\n12,5\n11,25\n12,0\n", [[12.5, 11.25, 12]]),
        ("0,1\n1.5,2.5\n0.5,3.5\n1.0,1.5\n", [[1.5, 0.5, 1], [2.5, 3.5, 1.5]]),
        ("5.5\n", [[5.5]]),
        ("x;y\n46 876;2\n987;1\n", [[46876, 987], [2, 1]]),
        (
            "".join(f"{name},{','.join(map(str, row))}\n" for name, row in zip("xy", VALUES, strict=True)),
            VALUES,
        ),
    ],
)
def test_table_without_time(read_text, text, expected):
    recording = read_text(text)
    np.testing.assert_array_equal(recording.values, expected)
    assert recording.kind is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        pytest.param("\n" * 9000 + CLEAN, "no rows of numbers", id="endless preamble"),
        (LINES[0], "no rows of numbers"),
        (with_line(2, "0.0,about 5,1.0,0"), "Line 2, column 2, holds 'about 5'"),
        (with_line(2, "about 0.0,5.0,1.0,0"), "Line 2, column 1"),
        (with_line(9, "1.75,(5.0),1.0,0"), "Line 9, column 2"),
        (with_line(3, "sensor overflow"), "Line 3, 'sensor overflow'"),
        (with_line(20, "sensor overflow"), "Line 20, 'sensor overflow'"),
        (with_line(9, "1.75,5,25,1.0,0"), "Line 9 has 5 cells"),
        (with_line(9, "1.75,1.0,0").replace(",", " "), "Line 9 has 3 cells"),
        (CLEAN.replace(".", ","), "decimal commas"),
        (CLEAN + "\nSecond run\nt,a,b,c\n" + "\n".join(LINES[1:]), "split the file"),
        ("a\tb\n1,234\t5,678\n2,345\t1,001\n", "--decimal"),
        ("12,5\n11,25\n12,1\n", "--decimal"),
        ("a;b\n1.234;5\n987;6\n", "--decimal"),
        ("t,axis,B\n" + "".join(f"{i // 2},{'xy'[i % 2]},1.5\n" for i in range(20)), "between 'x', 'y'"),
        ("t,sensor_id,B\n" + "".join(f"{i},{i % 3},1.5\n" for i in range(20)), "between '0', '1', '2'"),
        ("MAG,1.5,2.5\nACC,0.1,9.8\nACC,0.2,9.7\n" * 9, "between 'MAG', 'ACC'"),
        ("Wavelength,A\n" + "400,1.5\n401,2.5\n402,0.5\n" * 2, "turns back at line 5"),
        ("".join(f"{10 + i / 50},{i % 7}\n" for i in range(40)), "--kind"),
        ("nm,A,nm,B\n" + "".join(f"{400 + i},1.5,{500 + i},2.5\n" for i in range(9)), "--columns"),
    ],
)
def test_refusal_names_the_cause(refusal, text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (with_line(9, "1.75,-9999,1.0,0"), "It holds -9999"),
        ("a;b\n46.876;5\n46.877;6\n", "point in '46.876'"),
        ("$M,1.5,2.5*3F\n$M,1.7,2.4*0A\n", "'2.5*3F', so it is not a signal"),
        ("time,x\n10:01,1.5\n10:02,2.5\n", "hours and minutes"),
    ],
)
def test_what_could_be_meant_otherwise_is_noted(read_text, text, note):
    assert note in " ".join(read_text(text).source.notes)


ODD_LINES = [
    "",
    "  ",
    "# restarted",
    "// x,1,2",
    ",,,",
    "{t},,,",
    "{t},n/a,#DIV/0!,",
    "{t},1.5,2.5,door",
    "{t},1.5,∞,",
]


@pytest.mark.parametrize("stamp", [str, lambda row: f"2024-03-25T10:{row // 60:02}:{row % 60:02}"])
@given(odd=st.dictionaries(st.integers(1, 698), st.sampled_from(ODD_LINES), max_size=5))
def test_the_fast_way_gives_what_reading_line_by_line_does(tmp_path_factory, stamp, odd):
    lines = (odd.get(row, f"{{t}},{row % 7}.25,{row % 5}.5,").format(t=stamp(row)) for row in range(700))
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    path.write_text("time (s),x,y,remark\n" + "\n".join(lines) + "\n", encoding="utf-8")
    with mock.patch.object(body, "regular_columns", return_value=None):
        slow = read(path)
    fast = read(path)
    np.testing.assert_array_equal(fast.values, slow.values)
    np.testing.assert_equal([one.values for one in fast.extras], [one.values for one in slow.extras])
    assert fast.source.notes == slow.source.notes  # which name lines


def test_options_settle_what_is_ambiguous(read_text):
    grouped = "a\tb\n1,234\t5,678\n2,345\t1,001\n"
    assert read_text(grouped, decimal=",").values[0, 0] == 1.234
    assert read_text(grouped, decimal=".").values[0, 0] == 1234
    bare = "".join(f"{10 + i / 50},{i % 7}\n" for i in range(40))
    assert read_text(bare, kind="time").rate_hz == 50
    assert read_text(bare, kind="spectrum").axis[-1] == 10.78
    assert read_text(bare, axis_column="none").values.shape == (2, 40)
    twins = "nm,A,nm,B\n" + "".join(f"{400 + i},1.5,{500 + i},2.5\n" for i in range(9))
    assert read_text(twins, columns="B").axis[0] == 500


@pytest.mark.parametrize("columns", ["By,Bx", "by (µT), bx", "3,2", [3, "Bx"]])
def test_columns_by_name_or_number(read_text, columns):
    np.testing.assert_array_equal(read_text(CLEAN, columns=columns).values, VALUES[::-1])


@pytest.mark.parametrize(
    ("columns", "cause"), [("Bz", "'Bx', 'By'"), ("time", "time or axis"), ("9", "1 to 4")]
)
def test_wrong_columns(refusal, columns, cause):
    assert cause in refusal(CLEAN, columns=columns)


@pytest.mark.parametrize("preamble", ["", "Site: north\n\n", 'Probe,"3 inch\n'])
@pytest.mark.parametrize("footer", ["", "End of log\n"])
@pytest.mark.parametrize("note", ["", "door opened"])
def test_long_file_agrees_with_pandas(tmp_path, rng, monkeypatch, preamble, footer, note):
    monkeypatch.setattr(to_table, "_BLOCK_CHARACTERS", 50_000)
    frame = pd.DataFrame(
        {"time": np.arange(9000) / 8, "x": rng.normal(size=9000), "note": "", "label": "a,b"}
    )
    frame.loc[rng.choice(9000, 50), "x"] = np.nan
    frame.loc[7000, "note"] = note
    (tmp_path / "long.csv").write_text(preamble + frame.to_csv(index=False) + footer)
    recording = read(tmp_path / "long.csv")
    np.testing.assert_allclose(recording.values, [frame["x"]], rtol=1e-12)
    extras = {column.name: column.values for column in recording.extras}
    assert not note or list(extras["note"]) == list(frame["note"])
    assert set(extras["label"]) == {"a,b"}


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;.\t \n"-:e019#a', max_size=4)),
        max_size=4,
    )
)
def test_damage_never_crashes(tmp_path_factory, edits):
    text = CLEAN
    for at, length, new in edits:
        text = text[:at] + new + text[at + length :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text, encoding="utf-8")
    try:
        assert read(path).values.dtype == np.float64
    except SigedgeError as error:
        assert "damaged.csv" in str(error)


@pytest.mark.parametrize("columns", [None, "By,Bx", "By"])
def test_long_file_of_numbers_gives_writable_rows(read_text, monkeypatch, columns):
    monkeypatch.setattr(to_table, "_BLOCK_CHARACTERS", 300)
    recording = read_text(CLEAN, columns=columns)
    np.testing.assert_array_equal(
        recording.values, VALUES[::-1][: len(recording.values)] if columns else VALUES
    )
    recording.values[:] = 0
    assert recording.extras[0].values[-1] == 7.25

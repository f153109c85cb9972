"""The daemon's files. They are built here from docs/daemon-formats.md, so that version 1 stays readable."""

import json
import struct
import zlib
from datetime import datetime, timezone

import numpy as np
import pytest

import sigedge
from sigedge import SigedgeError
from sigedge.board.inputs import read_measured, read_variables
from sigedge.board.journal.layout import Header, block_bytes, header_bytes
from sigedge.board.pipeline.blocks import Block
from sigedge.core.signal import Signal

SIGNAL = {
    "kind": "time",
    "width": 2,
    "rate_hz": 10.0,
    "names": ["x", "y"],
    "units": ["nT", "nT"],
    "axis": [],
    "axis_unit": "",
    "task": "denoise",
    "made_by": "magnetic",
    "raw_fits": True,
    "preamble": "",
}
RAW = 4


def sealed(data):
    return data + struct.pack("<I", zlib.crc32(data))


def header(version=1, **changes):
    text = json.dumps(SIGNAL | changes).encode()
    return sealed(b"\x89SGR" + struct.pack("<II", version, len(text)) + text)


def block(first, flags=0):
    """Two frames, each holding its number and that negated. Frame 4 is a day after 1970 began."""
    time_s = 86400 + (first - 4) / 10
    data = struct.pack("<4d", first, -first, first + 1, -first - 1)
    head = b"\x89BLK" + struct.pack("<QIIdI", first, 2, 2, time_s, flags) + b"<f8\0" + struct.pack("<I", 32)
    return sealed(head) + sealed(data)


@pytest.fixture
def folder(tmp_path):
    def write(*files):
        for number, content in enumerate(files, 1):
            (tmp_path / f"{number:08d}-19700102T000000Z.sgr").write_bytes(content)
        return tmp_path

    return write


def test_files_are_one_recording_and_a_pattern_picks_some(folder):
    path = folder(header() + block(4) + block(6), header(added_later=1) + block(9))
    recording = sigedge.read(path)
    np.testing.assert_array_equal(recording.values[1], [-4, -5, -6, -7, np.nan, -9, -10])
    assert (recording.rate_hz, recording.names, recording.units) == (10, ("x", "y"), ("nT", "nT"))
    assert (recording.start, recording.made_by) == (datetime(1970, 1, 2, tzinfo=timezone.utc), "magnetic")
    assert sigedge.read(path / "*2-*.sgr", columns="x").values.tolist() == [[9, 10]]


def test_the_writer_follows_the_documented_layout():
    signal = Signal("time", 2, 10.0, ("x", "y"), ("nT", "nT"), task="denoise", made_by="magnetic")
    written = Block(signal, 4, 2, 86400.0, np.array([[4.0, -4], [5, -5]]))
    added = {"numbering": "", "is_dated": False, "offset": 0, "carried": []}
    assert header_bytes(Header(signal)) + block_bytes(written) == header(2, **added) + block(4)


def test_companions_give_a_block_its_times_and_carried_columns(folder):
    def companion(kind, data, width):
        head = struct.pack("<QIIdI4sI", 4, 2, width, 86407.0, 0, kind, len(data))
        return sealed(b"\x89BLK" + head) + sealed(data)

    times = companion(b"tim", struct.pack("<4d", 0, 86400, 1, 86407), 2)
    columns = companion(b"col", b'[[21.5,22],["ok","hot"]]', 2)
    described = header(2, is_dated=True, carried=[["T", "C"], ["state", ""]])
    recording = sigedge.read(folder(described + times + columns + block(4)))
    assert recording.times_s.tolist() == [86400, 86407]
    assert [(one.name, one.unit, one.values.tolist()) for one in recording.extras] == [
        ("T", "C", [21.5, 22]),
        ("state", "", ["ok", "hot"]),
    ]


def test_a_cut_or_a_flipped_byte_costs_only_its_block_and_is_noted(folder):
    for position in range(len(block(2))):
        flipped = bytearray(block(2))
        flipped[position] ^= 0x40
        for damaged in (bytes(flipped), block(2)[: position + 1][: len(flipped) - 1]):
            recording = sigedge.read(folder(header() + block(0) + damaged + block(4)))
            np.testing.assert_array_equal(recording.values[0], [0, 1, np.nan, np.nan, 4, 5])
            assert "damaged" in recording.source.notes[0]


def test_a_damaged_header_costs_only_its_file(folder):
    recording = sigedge.read(folder(header() + block(0), header()[:-1] + block(2), header() + block(4)))
    np.testing.assert_array_equal(recording.values[0], [0, 1, np.nan, np.nan, 4, 5])


@pytest.mark.parametrize(("fits", "expected"), [(True, [0, 1, 2, 3]), (False, [0, 1, np.nan, np.nan])])
def test_raw_frames_stand_among_results_only_if_they_are_the_same_quantity(folder, fits, expected):
    recording = sigedge.read(folder(header(raw_fits=fits) + block(0) + block(2, RAW)))
    np.testing.assert_array_equal(recording.values[0], expected)
    assert recording.extras[0].values.tolist() == [0, 0, 1, 1]


def test_a_gap_of_years_is_shortened_and_every_frame_keeps_its_time(folder):
    recording = sigedge.read(folder(header() + block(4) + block(10**9 + 9)))
    assert recording.values.shape == (2, 7)
    assert recording.times_s[[0, 1, 5, 6]] - 86400 == pytest.approx([0, 0.1, 1e8 + 0.5, 1e8 + 0.6], abs=1e-5)
    assert "shortened" in recording.source.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([header(version=3) + block(0)], "Upgrade"),
        ([header()], "no whole block"),
        ([b"\x89SGR"], "header is damaged"),
        ([header(width="two") + block(0)], "header is damaged"),
        ([header(width=3, names=[], units=[]) + block(0)], "does not fit"),
        ([header(width=10**9, names=[], units=[]) + block(0)], "limit"),
        ([header() + block(0), header() + block(0)], "overlap"),
    ],
)
def test_what_cannot_be_one_recording_is_refused(folder, files, message):
    with pytest.raises(SigedgeError, match=message):
        sigedge.read(folder(*files))


def test_training_gets_the_raw_input_and_never_a_models_result(folder):
    path = folder(header() + block(0))
    for results in (path, path / "*.sgr", next(path.iterdir())):
        with pytest.raises(SigedgeError, match="keep_raw"):
            read_measured(results)
    (path / "raw").mkdir()
    (path / "raw" / "00000001-x.sgr").write_bytes(header(task="") + block(6))
    for inputs in (path, path / "raw"):
        assert read_measured(inputs, columns="x").values.tolist() == [[6, 7]]
        assert read_variables(inputs, measured=True).values[0].tolist() == [6, 7]
    assert sigedge.read(path).values[0].tolist() == [0, 1]

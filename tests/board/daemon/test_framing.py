"""From bytes to numbered frames."""

import struct

import numpy as np
import pytest
from doubles.daemon import packet_format, packets
from hypothesis import given
from hypothesis import strategies as st

from sigedge.board.devices.base import Frames, Source
from sigedge.board.devices.binary import BinaryFormat, BinaryParser
from sigedge.board.devices.checksums import CHECKSUMS
from sigedge.board.devices.continuity import Continuity
from sigedge.board.devices.text import TextFormat, TextParser
from sigedge.board.pipeline.blocks import Flag


def parsed(parser, data, piece_bytes=1 << 20):
    pieces = (data[start : start + piece_bytes] for start in range(0, len(data), piece_bytes))
    return [frames for piece in pieces for frames in parser.feed(piece)] + parser.pause()


def rows(found):
    return [row for frames in found for row in frames.values.tolist()]


@pytest.mark.parametrize(
    ("name", "check_value"),
    [
        ("crc16-ccitt", 0x29B1),
        ("crc16-xmodem", 0x31C3),
        ("crc16-modbus", 0x4B37),
        ("crc32", 0xCBF43926),
        ("sum8", 477 % 256),
        ("sum16", 477),
        ("xor8", 0x31),
    ],
)
def test_checksums_give_their_published_check_values(name, check_value):
    assert CHECKSUMS[name].of_rows(np.frombuffer(b"123456789", np.uint8)[None]) == check_value


@pytest.mark.parametrize("piece_bytes", [1, 7, 1000])
@pytest.mark.parametrize("deleted", range(2, 8))
def test_a_lost_byte_costs_one_packet_even_with_no_checksum_and_sync_bytes_in_the_values(
    piece_bytes, deleted
):
    values = [[number, 0x5AA5 if number % 2 else 7, -number] for number in range(10)]
    data = bytearray(b"".join(b"\xa5\x5a" + struct.pack("<3h", *row) for row in values))
    del data[2 * 8 + deleted]
    found = parsed(BinaryParser(BinaryFormat(sync="A5 5A", dtype="int16"), 3), bytes(data), piece_bytes)
    assert rows(found) == values[:2] + values[3:]
    assert sum(frames.lost for frames in found) == 1


@pytest.mark.parametrize("piece_bytes", [1, 50, 9999])
@pytest.mark.parametrize("deleted", range(9))
@pytest.mark.parametrize("rise", [0, 1])
def test_the_counter_keeps_a_steady_value_from_passing_for_the_sync_byte(piece_bytes, deleted, rise):
    """The two bytes after the false sync byte stand still, or count as a counter does."""
    values = [[3 * number, -21900 + number % 7, 5000 + rise * number] for number in range(60)]
    data = bytearray(b"".join(b"\xaa" + struct.pack("<H3h", at, *row) for at, row in enumerate(values)))
    del data[20 * 9 + deleted]
    parser = BinaryParser(BinaryFormat(sync="AA", counter="uint16", dtype="int16"), 3)
    found = rows(parsed(parser, bytes(data), piece_bytes))
    assert [row for row in values if row in found] == found
    assert len(found) >= 58


@pytest.mark.parametrize("end", [b"\n\0", b"\r\n\0", b"\0\n", b"\0"])
def test_a_nul_may_end_each_line(end):
    assert rows(parsed(TextParser(TextFormat(), 2), b"1,2%b3,4%b" % (end, end), 5)) == [[1, 2], [3, 4]]


@given(
    st.lists(st.tuples(st.integers(0, 479), st.integers(0, 20), st.binary(max_size=30)), max_size=4),
    st.integers(1, 99),
)
def test_with_a_checksum_every_intact_packet_is_found_and_no_other(damages, piece_bytes):
    values = np.arange(80, dtype="<i2").reshape(40, 2) * 0x0101
    sent = packets(values)
    data = bytearray(b"".join(sent))
    for start, deleted, garbage in damages:
        data[start : start + deleted] = garbage
    found = parsed(BinaryParser(BinaryFormat(**packet_format("int16")), 2), bytes(data), piece_bytes)
    assert rows(found) == [row for row, packet in zip(values.tolist(), sent, strict=True) if packet in data]


@pytest.mark.parametrize("order", ["little", "big"])
def test_24_bit_values_after_a_timestamp_and_padding(order):
    values = [[-(1 << 23), -1], [1, (1 << 23) - 1]]
    body = b"".join(value.to_bytes(3, order, signed=True) for row in values for value in row)
    layout = BinaryFormat(
        dtype="int24", byte_order=order, timestamp="uint32", skip_before=1, skip_after=2, frames=2
    )
    (frames,) = BinaryParser(layout, 2).feed((1234).to_bytes(4, order) + b"?" + body + b"??")
    assert (frames.values.tolist(), frames.marks.tolist()) == (values, [1234])


def test_a_datagram_of_the_wrong_length_does_not_shift_the_next():
    parser = BinaryParser(BinaryFormat(dtype="uint8"), 2)
    found = parser.feed_whole([b"\1\2", b"\3", b"\5\6"])
    assert (rows(found), [frames.lost for frames in found], parser.damaged) == ([[1, 2], [5, 6]], [0, 1], 1)


@pytest.mark.parametrize("piece_bytes", [1, 1000])
def test_bad_lines_are_lost_and_other_talk_is_not(piece_bytes):
    parser = TextParser(TextFormat(prefix="$M,", fields=3, columns=(3, 1)), 2)
    data = b"$M,1,ok,2\r\n$GPS,9\n$M,3,ok\n$M,\xff,ok,1\r$M,5,ok,6e1\n"
    found = parsed(parser, data, piece_bytes)
    assert (rows(found), [frames.lost for frames in found]) == ([[2, 1], [60, 5]], [0, 2])


def test_a_line_that_was_joined_in_its_middle_or_never_ends_gives_no_value():
    parser = TextParser(TextFormat(), 1)
    parser.reset(mid_stream=True)
    assert rows(parsed(parser, b"345.6\n12345.7\n" + b"1" * 20_000 + b"\n8\n", 1000)) == [[12345.7], [8]]


class Device(Source):
    def read(self):
        raise EOFError


def numbered(marks, arrivals_s=None, away_before=None, rate_hz=100, **traits):
    """The place in `marks` of each frame that is kept, by its number; and the flags that were raised."""
    source = Device(Device.Settings(type="device", rate_hz=rate_hz))
    vars(source).update(traits)
    continuity, runs = Continuity(source), []
    if arrivals_s is None:
        runs += continuity.add(Frames(np.arange(len(marks))[:, None], np.array(marks)), 0.0)
    for place, arrived_s in enumerate(arrivals_s or ()):
        if place == away_before:
            continuity.interrupt()
        runs += continuity.add(Frames(np.array([[place]]), marks and np.array([marks[place]])), arrived_s)
    runs += continuity.release()
    kept = {run.first + n: place for run in runs for n, place in enumerate(run.values[:, 0].tolist())}
    return kept, Flag(np.bitwise_or.reduce([run.flags for run in runs]).item())


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("marks", "traits", "kept", "flags"),
    [
        ([254, 255, 0, 1], {"mark_bits": 8}, {0: 0, 1: 1, 2: 2, 3: 3}, Flag.NONE),
        ([254, 255, 2, 3], {"mark_bits": 8}, {0: 0, 1: 1, 4: 2, 5: 3}, Flag.GAP),
        ([7, 8, 12], {}, {0: 0, 1: 1, 5: 2}, Flag.GAP),
        ([1232, 1233, 124, 1235, 1236], {}, {0: 0, 1: 1, 3: 3, 4: 4}, Flag.GAP),
        ([1232, 1233, 1934, 1235, 1236], {}, {0: 0, 1: 1, 3: 3, 4: 4}, Flag.GAP),
        ([5, 6, 6, 7], {}, {0: 0, 1: 1, 2: 3}, Flag.NONE),
        ([900, 901, 0, 1], {"mark_bits": 32}, {0: 0, 1: 1, 3: 2, 4: 3}, Flag.GAP | Flag.ESTIMATED),
        ([1, 4, 5, 2, 3, 6], {"ordered": False}, {0: 0, 3: 1, 4: 2, 5: 5}, Flag.GAP),
        ([0, 11, 19, 51, 60], {"mark_tick_s": 1e-3}, {0: 0, 1: 1, 2: 2, 5: 3, 6: 4}, Flag.GAP),
        ([3, 3, 3, 4, 4], {"mark_tick_s": 1.0}, {0: 0, 1: 1, 2: 2, 3: 3, 4: 4}, Flag.UNCHECKED),
    ],
    ids=[
        "wrap",
        "lost",
        "last",
        "garbled-down",
        "garbled-up",
        "repeat",
        "reset",
        "late",
        "jitter",
        "coarse-clock",
    ],
)
def test_marks_place_the_frames(marks, traits, kept, flags, one_by_one):
    assert numbered(marks, [0.0] * len(marks) if one_by_one else None, **traits) == (kept, flags)


def test_the_hosts_clock_counts_the_turns_of_a_short_counter_while_the_device_is_away():
    kept, flags = numbered([9, 10, (10 + 600) % 256], [0, 0.01, 6.2], away_before=2, mark_bits=8)
    assert (kept, flags) == ({0: 0, 1: 1, 601: 2}, Flag.GAP | Flag.ESTIMATED)


def test_without_marks_an_absence_is_timed_and_a_slow_read_is_no_loss():
    kept, flags = numbered(None, [0, 5, 7], away_before=2)
    assert (kept, flags) == ({0: 0, 1: 1, 201: 2}, Flag.GAP | Flag.ESTIMATED | Flag.UNCHECKED)

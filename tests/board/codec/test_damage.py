import os
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigedge
from sigedge.board.codec import container
from sigedge.board.codec.archive import Archive
from sigedge.board.codec.container import (
    ArrayLayout,
    PacketHead,
    RecordKind,
    find_records,
    make_record,
    split_records,
)
from sigedge.board.codec.decoding import DamageWarning
from sigedge.board.codec.report import describe_archive
from sigedge.board.codec.verify import find_problems

FUZZ_TURNS = int(os.environ.get("SIGEDGE_FUZZ_TURNS", 1500))


@pytest.fixture(scope="module")
def packets(codec, scans):
    return split_records(codec.compress(scans.astype(np.float32), packet_scans=12))


def flipped(data, place):
    changed = bytearray(data)
    changed[place] ^= 0x10
    return bytes(changed)


DAMAGES = {
    "magic": lambda packet: flipped(packet, 1),
    "version": lambda packet: flipped(packet, 4),
    "length": lambda packet: flipped(packet, 8),
    "payload": lambda packet: flipped(packet, 200),
    "checksum": lambda packet: flipped(packet, -1),
    "bytes lost": lambda packet: packet[:100] + packet[103:],
    "bytes added": lambda packet: packet[:100] + container.MAGIC + packet[100:],
    "cut": lambda packet: packet[:50],
    "gone": lambda packet: b"",
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("hit", [0, 2, 3])
def test_damage_costs_only_the_packet_it_touches(packets, scans, damage, hit):
    packed = b"".join(DAMAGES[damage](one) if index == hit else one for index, one in enumerate(packets))
    named = f"scans {12 * hit} to {12 * hit + 11} "
    with pytest.raises(sigedge.SigedgeError, match=named):
        sigedge.decompress(packed)
    with pytest.warns(DamageWarning, match=named):
        salvaged = sigedge.decompress(packed, salvage=True)
    expected = scans.astype(np.float32)
    expected[12 * hit : 12 * hit + 12] = np.nan
    np.testing.assert_array_equal(salvaged, expected)
    np.testing.assert_array_equal(sigedge.decompress(packed, scans=slice(12, 24)), scans[12:24])
    assert named in " ".join(find_problems(Archive(packed)))


def test_a_cut_packet_does_not_swallow_the_next(packets, scans):
    longer, following = make_record(RecordKind.VARIABLES, bytes(20_000)), packets[3]
    packed = b"".join([*packets[:3], longer[: -len(following)], following])
    np.testing.assert_array_equal(sigedge.decompress(packed), scans)


@given(st.slices(48))
def test_random_access_equals_slicing(packets, scans, wanted):
    np.testing.assert_array_equal(sigedge.decompress(b"".join(packets), scans=wanted), scans[wanted])


def test_a_stream_that_was_cut_says_so(codec, scans):
    packed = codec.stream(packet_scans=12).push(scans)
    last = len(packed) - len(split_records(packed)[-1])
    for kept in (last + 3, last + 100):
        with pytest.raises(sigedge.SigedgeError, match="damaged"):
            sigedge.decompress(packed[:kept])
        with pytest.warns(DamageWarning):
            np.testing.assert_array_equal(sigedge.decompress(packed[:kept], salvage=True)[:36], scans[:36])
        np.testing.assert_array_equal(sigedge.decompress(packed[:kept], scans=slice(36)), scans[:36])
    with pytest.raises(sigedge.SigedgeError, match="before its first packet"):
        sigedge.decompress(flipped(packed, 2), scans=slice(5))


@pytest.mark.parametrize("streams", [False, True])
def test_either_copy_of_the_decoder_is_enough(codec, scans, streams):
    options = {"method": "gan", "max_error": 2, "packet_scans": 4}
    packed = codec.stream(**options).push(scans[:4]) if streams else codec.compress(scans[:4], **options)
    first, second = (one.span for one in find_records(memoryview(packed)) if one.kind == RecordKind.DECODER)
    for place in (first[0], first[500], second[0], second[500]):
        np.testing.assert_array_equal(sigedge.decompress(flipped(packed, place)), sigedge.decompress(packed))
        assert find_problems(Archive(flipped(packed, place)))
    with pytest.raises(sigedge.SigedgeError, match="both copies of its decoder"):
        sigedge.decompress(flipped(flipped(packed, first[500]), second[500]))


def test_joined_archives_are_not_mixed_up(packets):
    with pytest.raises(sigedge.SigedgeError, match="two archives"):
        sigedge.decompress(b"".join(packets + packets))


def test_a_later_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", 3)
        packed = make_record(RecordKind.PACKET, b"anything")
    with pytest.raises(sigedge.SigedgeError, match=r"format 3.*Upgrade"):
        sigedge.decompress(packed)


@pytest.mark.parametrize(
    ("shape", "count", "cause"), [((2**40, 1000), 1, "unpack to"), ((1000, 2**30), 1000, "no whole packet")]
)
def test_sizes_are_checked_before_memory_is_taken(shape, count, cause):
    head = PacketHead(ArrayLayout(np.dtype("f8"), shape, 1), range(count))
    with pytest.raises(sigedge.SigedgeError, match=cause):
        sigedge.decompress(make_record(RecordKind.PACKET, b"", head.to_bytes()), salvage=True)


@pytest.mark.parametrize("packed", [b"", b"\x89SGZ", b"not an archive" * 9, "scans.sgz", None])
def test_other_things_are_refused(packed):
    with pytest.raises(sigedge.SigedgeError):
        sigedge.decompress(packed)


def test_fuzzing_behind_valid_checksums_gives_only_clear_errors(old_archives, rng):
    outcomes = {"decoded": 0, "refused": 0}
    for turn in range(FUZZ_TURNS):
        records = list(find_records(memoryview(old_archives[turn % len(old_archives)].read_bytes())))
        parts = [[bytearray(record.head), bytearray(record.payload())] for record in records]
        part = parts[rng.integers(len(parts))][int(rng.random() < 0.85)] or parts[0][1]
        for _ in range(rng.integers(1, 4)):
            place = int(len(part) * rng.random() ** 3)  # sizes and kinds stand near the front
            part[place : place + rng.choice([0, 1, 1, 1, 1, 9])] = (
                rng.choice([0, 1, 127, 255, rng.integers(256)]).item().to_bytes(1, "little")
            )
        packed = b"".join(
            make_record(one.kind, body, head) for one, (head, body) in zip(records, parts, strict=True)
        )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                warnings.simplefilter("ignore", DamageWarning)
                describe_archive(packed)
                sigedge.decompress(packed, salvage=turn % 7 == 0, max_bytes=1 << 20)
            outcomes["decoded"] += 1
        except sigedge.SigedgeError:
            outcomes["refused"] += 1
    assert min(outcomes.values()) > 100

import sys

import numpy as np
import pytest

import sigedge
from sigedge.board.codec.container import split_records
from sigedge.board.codec.primitives.kernel import _load_quickly


def streamed(codec, scans, chunk, **options):
    stream = codec.stream(packet_scans=10, **options)
    buffer, pieces = np.empty_like(scans[:chunk]), []
    for start in range(0, len(scans), chunk):
        part = scans[start : start + chunk]
        buffer[: len(part)] = part  # as a driver that fills one buffer again and again
        pieces.append(stream.push(buffer[: len(part)]))
    return b"".join([*pieces, stream.flush()])


@pytest.mark.parametrize("options", [{}, {"snr_db": 30}, {"max_error": 2, "method": "gan"}])
def test_any_chunks_give_the_packets_of_the_whole(codec, scans, options):
    packed = streamed(codec, scans, 48, **options)
    assert streamed(codec, scans, 1, **options) == streamed(codec, scans, 7, **options) == packed
    whole = codec.compress(scans, packet_scans=10, **options)
    np.testing.assert_array_equal(sigedge.decompress(packed), sigedge.decompress(whole))


def test_each_packet_decodes_alone_and_holds_the_snr(codec, scans, snr_db):
    fading = scans * np.logspace(0, -4, 48)[:, None]
    *packets, end_mark = split_records(streamed(codec, fading, 7, snr_db=30))
    assert sigedge.decompress(end_mark).shape == (0, 700)
    for packet, original in zip(packets, np.split(fading, range(10, 48, 10)), strict=True):
        assert snr_db(original, sigedge.decompress(packet)) >= 30


def test_a_flush_marks_the_end_once_and_the_mark_tells_of_lost_packets(codec, scans):
    stream = codec.stream(packet_scans=24)
    first, second = split_records(stream.push(scans))
    mark = stream.flush()
    assert stream.flush() == b""
    np.testing.assert_array_equal(sigedge.decompress(first + second + mark), scans)
    with pytest.raises(sigedge.SigedgeError, match="scans 24 to 47"):
        sigedge.decompress(first + mark)


def test_a_later_file_of_a_gan_stream_needs_only_the_preamble(codec, scans):
    stream = codec.stream(method="gan", max_error=2)
    assert (stream.push(scans[:20]) + stream.flush()).startswith(stream.preamble)
    later = stream.push(scans[20:]) + stream.flush()
    assert np.abs(sigedge.decompress(stream.preamble + later) - scans[20:]).max() <= 2
    with pytest.raises(sigedge.SigedgeError, match="decoder"):
        sigedge.decompress(later)


def test_a_change_of_shape_or_type_is_refused_and_loses_nothing(codec, scans):
    stream = codec.stream()
    assert stream.flush() == stream.push(scans[:0]) == stream.push(scans[0]) == b""
    for other in (scans[:, :600], scans.astype(np.float32)):
        with pytest.raises(sigedge.SigedgeError, match="700 samples of int16"):
            stream.push(other)
    np.testing.assert_array_equal(sigedge.decompress(stream.flush()), scans[:1])


def test_after_warming_up_no_data_makes_a_stream_wait_for_the_compiler(codec, scans, rng):
    def compiled():
        modules = [module for name, module in sys.modules.items() if name.startswith("sigedge.board.codec.")]
        return sum(len(getattr(one, "signatures", ())) for module in modules for one in vars(module).values())

    sigedge.load("ultrasound").warm_up()
    before = compiled()
    gappy = np.where(rng.random(scans.shape) < 0.01, np.nan, scans * 0.3)
    others = rng.normal(size=(20, 99)).astype("f4"), np.tile(scans, (2, 1)), np.int32(scans) ** 2
    for data in (scans, scans[:1], scans // 500, 0 * scans, gappy, *others):
        for options in ({}, {"snr_db": 30, "gate": (9, 50)}, {"snr_db": 110}, {"max_error": 0.7}):
            codec.compress(data, **options)
    assert compiled() == before > 0


def test_kernels_load_the_usual_way_if_numba_has_changed_inside():
    changed = object()  # it has none of the methods that quick loading calls
    assert _load_quickly(changed, lambda *arguments: arguments, "signature", None) == ("signature", None)

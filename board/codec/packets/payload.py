"""The payload of a packet: its quality, its samples that are not finite, and its sections.

A section holds the same stretch of every scan. A gate makes up to three; otherwise there is one.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from sigedge.board.codec.gan.decoder import CarriedDecoder
from sigedge.board.codec.gan.layer import Gan
from sigedge.board.codec.packets import lossy
from sigedge.board.codec.packets.layers import EXACT, SECTION_KINDS, Layers, get_layers
from sigedge.board.codec.packets.promise import Promise
from sigedge.board.codec.packets.quality import Columns, Quality
from sigedge.board.codec.packets.scaling import Scaled, Scaling
from sigedge.board.codec.prediction.lossless import code_step, get_exact, put_exact, typical_value
from sigedge.board.codec.primitives.wire import Reader, Writer, require
from sigedge.core.arrays import Array

_MAX_SECTIONS = 3
_SAFETY = 1 - 1e-4  # for those who check the SNR in float32


def encode_packet(scans: Array, promise: Promise, gan: Gan | None) -> bytearray:
    """Of [scans, samples]. Where no lossy layer can keep the promise, the samples are stored exactly."""
    out = Writer()
    if not scans.size:
        return out.data
    _keep_heap(scans.size)
    scans = np.ascontiguousarray(scans, scans.dtype.newbyteorder("="))
    gaps = _gaps(scans, promise.lossless)
    values = scans
    if gaps is not None:
        values = np.where(gaps, scans.dtype.type(0) if gaps.all() else typical_value(scans[~gaps]), scans)
    sections, quality = _lossy_sections(values, gaps, promise, gan) or ([_exact(values)], Quality(promise))

    quality.put(out)
    out.count(gaps is not None)
    if gaps is not None:
        out.deflated(
            np.packbits(gaps).tobytes() + scans[gaps].astype(scans.dtype.newbyteorder("<")).tobytes()
        )
    out.count(len(sections))
    for section in sections:
        out.block(section)
    return out.data


def decode_packet(
    payload: memoryview, scans: int, samples: int, dtype: np.dtype, decoders: Mapping[bytes, CarriedDecoder]
) -> Array:
    """[scans, samples] in native byte order."""
    _keep_heap(scans * samples)
    dtype = dtype.newbyteorder("=")
    _, gap_bytes, sections = _parts(payload, scans, samples, dtype)
    parts = []
    with np.errstate(all="ignore"):  # bytes that no encoder wrote may overflow
        for width, kind, source in sections:
            if kind == EXACT:
                parts.append(get_exact(source, scans, width, dtype))
            else:
                parts.append(get_layers(source, kind, scans, width, dtype, decoders))
    values = parts[0] if len(parts) == 1 else np.hstack(parts)
    if gap_bytes:
        source = Reader(gap_bytes)
        gaps = np.unpackbits(source.array(-(-values.size // 8), np.uint8))[: values.size].view(bool)
        values[gaps.reshape(values.shape)] = source.array(int(np.count_nonzero(gaps)), dtype)
    return values


def describe_packet(
    payload: memoryview, scans: int, samples: int, dtype: np.dtype
) -> tuple[Quality, list[str]]:
    """Its quality and the kind of each section, without decoding it."""
    quality, _, sections = _parts(payload, scans, samples, dtype)
    return quality, [SECTION_KINDS[kind] for _, kind, _ in sections]


def _keep_heap(samples: int) -> None:
    """Between packets glibc gives scratch memory back, and faulting it in again takes a third of the time.

    It keeps twice the largest block, up to 32 MiB, that it has seen freed. So one is freed here, unused.
    """
    np.empty(min(64 * samples, 30 << 20), np.uint8)


def _parts(
    payload: memoryview, scans: int, samples: int, dtype: np.dtype
) -> tuple[Quality, bytes, list[tuple[int, int, Reader]]]:
    source = Reader(payload)
    quality = Quality.get(source, samples)
    gap_bytes = source.deflated(scans * samples * (dtype.itemsize + 1)) if source.count(1) else b""
    readers = [Reader(source.block()) for _ in range(source.count(_MAX_SECTIONS, 1))]
    sections = [(one.count(samples, 1), one.count(len(SECTION_KINDS) - 1), one) for one in readers]
    require(sum(width for width, _, _ in sections) == samples, "its sections do not add up to a scan")
    return quality, gap_bytes, sections


def _gaps(scans: Array, lossless: bool) -> Array | None:
    """The samples that are stored apart, bit for bit."""
    if scans.dtype.kind != "f":
        return None
    gaps = ~np.isfinite(scans)
    if lossless:
        gaps |= (scans == 0) & np.signbit(scans)
    return gaps if gaps.any() else None


def _exact(values: Array) -> bytearray:
    out = Writer()
    out.count(values.shape[1], EXACT)
    put_exact(out, values)
    return out.data


def _lossy_sections(
    values: Array, gaps: Array | None, promise: Promise, gan: Gan | None
) -> tuple[list[bytearray], Quality] | None:
    if promise.lossless:
        return None
    spans = [slice(*ends) for ends in pairwise(sorted({0, *(promise.gate or ()), values.shape[1]}))]
    scalings = [Scaling.of(values[:, span]) for span in spans]
    if not all(scaling.is_usable for scaling in scalings):
        return None
    parts = [
        Scaled(values[:, span], scaling, None if gaps is None else gaps[:, span])
        for span, scaling in zip(spans, scalings, strict=True)
    ]
    columns = Columns.joined([part.columns for part in parts])
    variance = columns.variance()

    sections, squared_errors, max_error = [], np.zeros(values.shape[1]), 0.0
    for span, part in zip(spans, parts, strict=True):
        is_gate = (span.start, span.stop) == promise.gate
        layers = _layers(part, promise, min(variance, part.columns.variance()) if is_gate else variance, gan)
        section, layers = _smaller(values[:, span], layers, promise)
        sections.append(section)
        if layers:
            squared_errors[span], max_error = layers.squared_errors, max(max_error, layers.max_error)
    quality = Quality.measured(promise, columns, squared_errors, max_error)
    return (sections, quality) if quality.holds else None


def _layers(part: Scaled, promise: Promise, variance: float, gan: Gan | None) -> Layers | None:
    if gan and promise.preview:
        return lossy.preview(part, gan)
    if part.scaling.least == part.scaling.most:
        return None
    if promise.snr_db is not None:
        return lossy.within_mean_square(part, _SAFETY * variance / 10 ** (promise.snr_db / 10), gan)
    assert promise.max_error is not None
    return lossy.within_bound(part, promise.max_error, gan)


def _smaller(values: Array, layers: Layers | None, promise: Promise) -> tuple[bytearray, Layers | None]:
    """The section of `layers`, unless the exact one is smaller, as it can be for errors under one code."""
    if layers is None:
        return _exact(values), None
    out = Writer()
    out.count(values.shape[1])
    layers.put(out)
    if promise.method != "gan" and layers.squared_errors.sum() / values.size < 0.1 * code_step(values) ** 2:
        exact = _exact(values)
        if len(exact) <= len(out.data):
            return exact, None
    return out.data, layers

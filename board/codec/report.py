"""An archive in words."""

import math
from collections import Counter
from collections.abc import Sequence

from sigedge.board.codec.archive import OPEN_END, Archive, Loss, Packet, name_losses
from sigedge.board.codec.companions import read_companions
from sigedge.board.codec.container import RecordKind
from sigedge.board.codec.files import open_archive
from sigedge.board.codec.packets.quality import STRETCH_SAMPLES, Quality
from sigedge.core.storage import PathLike
from sigedge.io import Variables

Rows = list[tuple[str, str]]


def describe_archive(archive: Archive | bytes | PathLike) -> Rows:
    """(label, value) rows on the bytes or the file of an archive: what it holds, promises and reached."""
    if not isinstance(archive, Archive):
        archive = Archive(archive) if isinstance(archive, bytes) else open_archive(archive)
    losses, qualities, kinds = list(archive.missing), [], Counter[str]()
    for packet in archive.filled_packets:
        described = archive.describe(packet)
        if isinstance(described, Loss):
            losses.append(described)
        else:
            qualities.append((packet, described[0]))
            kinds[" and ".join(sorted(set(described[1])))] += 1

    rows = _contents(archive)
    rows.append(("packets", ", ".join(f"{count:,} by {kind}" for kind, count in kinds.items()) or "none"))
    if copies := archive.sound_payloads(RecordKind.DECODER):
        rows.append(("decoder", f"{len(copies)} x {len(copies[0]):,} bytes, counted in the size"))
    rows += _quality(qualities) if qualities else []
    rows += _companions(read_companions(archive))
    rows += [("end", OPEN_END)] if archive.has_open_end else []
    return rows + ([("lost", name_losses(losses))] if losses else [])


def _contents(archive: Archive) -> Rows:
    source = archive.source
    samples = archive.scans * source.samples
    shape = [*source.shape[:-1]]
    shape[source.axis : source.axis] = source.shape[-1:]
    origin = (
        f"a stream, from its scan {archive.first_scan:,}" if source.is_stream else f"shape {tuple(shape)}"
    )
    size = f"{archive.size_bytes:,} bytes"
    if samples:
        ratio = samples * source.dtype.itemsize / archive.size_bytes
        size += f": {8 * archive.size_bytes / samples:.3g} bits a sample, a ratio of {ratio:,.2f}"
    return [
        ("format", f"sigedge archive {archive.packets[-1].record.version}"),
        ("scans", f"{archive.scans:,} of {source.samples:,} samples of {source.dtype.name}; {origin}"),
        ("size", size),
    ]


def _quality(qualities: Sequence[tuple[Packet, Quality]]) -> Rows:
    promise = qualities[0][1].promise
    rows = [("promise", str(promise))]
    if promise.lossless:
        return rows
    rows.append(("SNR", f"{min(one.snr_db for _, one in qualities):.2f} dB in the worst packet"))
    if promise.gate:
        gate_db = min(one.gate_snr_db for _, one in qualities)
        rows.append(("SNR in the gate", f"{gate_db:.2f} dB in the worst packet"))
    rows.append(("largest error", f"{max(one.max_error for _, one in qualities):.4g}"))
    packet, worst = min(qualities, key=lambda pair: pair[1].stretch_snr_db)
    stretch = (
        f"{worst.stretch_snr_db:.1f} dB in up to {STRETCH_SAMPLES} samples "
        f"from sample {worst.stretch_start} of scans {packet.scans.start} to {packet.scans.stop - 1}, "
        f"whose level is {worst.stretch_level_db:+.0f} dB"
    )
    exact = "none: the gate is exact" if promise.gate else "none: all is exact"
    return [*rows, ("worst stretch", exact if worst.stretch_snr_db == math.inf else stretch)]


def _companions(variables: Variables | None) -> Rows:
    if variables is None:
        return [("lost", "the file's other variables and attributes")]
    rows = [("rate", f"{variables.rate_hz:,.10g} Hz")] if variables.rate_hz else []
    others = [repr(name) for name in variables.arrays if name != variables.main]
    if attributes := sum(map(len, variables.attributes.values())):
        others.append(f"{attributes} attributes")
    return rows + ([("also kept", ", ".join(others))] if others else [])

"""Checks an archive by itself, and against the original."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sigedge.board.codec.archive import OPEN_END, Archive, Loss, Packet, name_losses
from sigedge.board.codec.companions import read_companions
from sigedge.board.codec.container import RecordKind
from sigedge.board.codec.encoding import as_scans
from sigedge.board.codec.packets.promise import Promise
from sigedge.board.codec.packets.quality import decibels
from sigedge.core.arrays import Array
from sigedge.core.progress import Progress, silent
from sigedge.io import Variables


def find_problems(
    archive: Archive, original: Variables | None = None, progress: Progress = silent, threads: int = 1
) -> list[str]:
    """Decode every packet, and hold it to its promise if there is an `original`. Returns sentences."""
    problems, scans = _spare_damage(archive), None
    companions = read_companions(archive)
    if companions is None:
        problems.append("The file's other variables and attributes are lost.")
    if original is not None:
        scans, mismatch = _original_scans(archive, original.values)
        problems += mismatch
        if companions is not None and archive.source.has_variables:
            problems += _changed_companions(companions, original)
    if archive.has_open_end and scans is None:
        problems.append(f"It has {OPEN_END}.")

    def check(packet: Packet) -> Loss | str | None:
        decoded = archive.decode(packet)
        if isinstance(decoded, Loss):
            return decoded
        return None if scans is None else _breach(archive, packet, scans, decoded)

    losses, broken, packets = list(archive.missing), [], archive.filled_packets
    with ThreadPoolExecutor(threads, "sigedge") as pool:
        for done, (packet, found) in enumerate(zip(packets, pool.map(check, packets), strict=True), 1):
            if isinstance(found, Loss):
                losses.append(found)
            elif found:
                broken.append(Loss(packet.scans, found))
            progress(done / len(packets), "")
    problems += [f"It has lost {name_losses(losses)}."] if losses else []
    return problems + ([f"It differs from the original in {name_losses(broken)}."] if broken else [])


def _spare_damage(archive: Archive) -> list[str]:
    """Damage that need not have cost any scans."""
    problems = []
    if stray := archive.size_bytes - sum(len(record.span) for record in archive.records):
        problems.append(f"{stray:,} bytes belong to no record.")
    for kind in (RecordKind.DECODER, RecordKind.VARIABLES):
        if len(archive.sound_payloads(kind)) < sum(record.kind == kind for record in archive.records):
            problems.append(f"A copy of its {kind.name.lower()} is damaged.")
    if len(archive.sound_payloads(RecordKind.DECODER)) == 1:
        problems.append("Only one copy of its decoder is left.")
    return problems


def _original_scans(archive: Archive, values: Array) -> tuple[Array | None, list[str]]:
    source = archive.source
    if source.is_stream or values.ndim == len(source.shape):
        scans, found = as_scans(values, -1 if source.is_stream else source.axis)
        fits = scans.shape == (archive.scans, source.samples) and (
            source.is_stream or found.shape == source.shape
        )
        if fits and found.dtype == source.dtype:
            return scans, []
    return None, [f"The original is {values.shape} of {values.dtype}, which is not what the archive holds."]


def _changed_companions(kept: Variables, original: Variables) -> list[str]:
    def contents(variables: Variables) -> dict[str, object]:
        named = {name: one for name, one in variables.arrays.items() if name != variables.main}
        named |= {
            f"{owner}@{key}": one for owner, own in variables.attributes.items() for key, one in own.items()
        }
        return {name: (one.dtype, one.shape, one.tobytes()) for name, one in named.items()}

    have = contents(kept)
    changed = [repr(name) for name, content in contents(original).items() if have.get(name) != content]
    return [f"It differs from the original in {', '.join(changed[:10])}."] if changed else []


def _breach(archive: Archive, packet: Packet, scans: Array, decoded: Array) -> str | None:
    described = archive.describe(packet)
    assert not isinstance(described, Loss)
    quality, wanted = described[0], scans[packet.scans.start : packet.scans.stop].astype(decoded.dtype)
    if wanted.tobytes() == decoded.tobytes():
        return None
    promise, finite = quality.promise, np.isfinite(wanted)
    if promise.preview:  # it promises nothing, but must have reached what it says
        promise = Promise(max_error=quality.max_error)
    failure = f"promised: {promise}"
    if promise.lossless or wanted[~finite].tobytes() != decoded[~finite].tobytes():
        return failure
    with np.errstate(all="ignore"):
        for span in (slice(None), slice(*promise.gate)) if promise.gate else (slice(None),):
            known, found = (_finite_part(one[:, span], finite[:, span]) for one in (wanted, decoded))
            if not known.size:
                continue
            errors = np.abs(found - known)
            if promise.snr_db is None:
                return None if errors.max() <= promise.max_error else f"{failure}; found: {errors.max():.4g}"
            snr_db = decibels(known.var(), np.mean(errors**2))
            if not snr_db >= promise.snr_db:
                return f"{failure}; found: {snr_db:.2f} dB"
    return None


def _finite_part(values: Array, finite: Array) -> Array:
    return (values if finite.all() else values[finite]).astype(np.float64)

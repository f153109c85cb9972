"""From an archive back to scans."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

import numpy as np

from sigedge.board.codec.archive import Archive, Loss, Packet, name_losses
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError


class DamageWarning(UserWarning):
    """Scans were lost, and the rest salvaged."""


def decompress(
    packed: bytes | memoryview,
    *,
    scans: slice | None = None,
    salvage: bool = False,
    max_bytes: int | None = None,
    threads: int = 1,
    **unknown: Any,
) -> Array:
    """The array that was compressed, or the given `scans` of it as [scans, samples].

    With `salvage`, lost scans are NaN, or 0 in integers, and a `DamageWarning` names them.
    """
    if unknown:
        raise SigedgeError(
            f"decompress has no option {next(iter(unknown))!r}. Use scans, salvage, max_bytes or threads."
        )
    values, losses = read_scans(
        Archive(packed, skim=scans is not None and not salvage), scans, salvage, max_bytes, threads
    )
    if losses:
        warnings.warn(f"The archive has lost {name_losses(losses)}.", DamageWarning, stacklevel=2)
    return values


def read_scans(
    archive: Archive, scans: slice | None, salvage: bool, max_bytes: int | None = None, threads: int = 1
) -> tuple[Array, list[Loss]]:
    """As `decompress`, with the losses among the wanted scans."""
    source, wanted = archive.source, _wanted(scans, archive.scans)
    for name, number in (("threads", threads), ("max_bytes", 1 if max_bytes is None else max_bytes)):
        if not isinstance(number, Integral) or number < 1:
            raise SigedgeError(f"{name} is {number!r}. Give a whole number from 1 up.")
    rising = wanted if wanted.step > 0 else wanted[::-1]
    losses = [loss for loss in archive.missing if _within(rising, loss.scans) or _shifts(loss, scans)]
    _refuse_losses(losses, salvage)
    _require_room(len(wanted) * source.samples * source.dtype.itemsize, max_bytes)
    values = np.zeros((len(wanted), source.samples), source.dtype)
    rows = values if wanted.step > 0 else values[::-1]

    def fill(packet: Packet) -> Loss | None:
        decoded, places = archive.decode(packet), _within(rising, packet.scans)
        if isinstance(decoded, Loss):
            return decoded
        rows[places.start : places.stop] = decoded[rising[places.start] - packet.scans.start :: rising.step][
            : len(places)
        ]
        return None

    needed = [packet for packet in archive.filled_packets if _within(rising, packet.scans)]
    with ThreadPoolExecutor(threads, "sigedge") as pool:
        losses += filter(None, (pool.map if min(threads, len(needed)) > 1 else map)(fill, needed))
    _refuse_losses(losses, salvage)
    for loss in losses if source.dtype.kind == "f" else ():
        places = _within(rising, loss.scans)
        rows[places.start : places.stop] = np.nan

    if scans is None and not source.is_stream:
        values = values.reshape(source.shape)
        values = np.moveaxis(values, -1, source.axis) if source.shape else values
    return values, losses


def _wanted(scans: slice | None, count: int) -> range:
    try:
        return range(*(slice(None) if scans is None else scans).indices(count))
    except (AttributeError, TypeError, ValueError) as error:
        raise SigedgeError(f"scans is {scans!r}. Give a slice, such as slice(100, 200).") from error


def _within(rising: range, scans: range) -> range:
    """The places in `rising` of the scans that are also among `scans`."""
    start, stop = (
        len(range(rising.start, min(end, rising.stop), rising.step)) for end in (scans.start, scans.stop)
    )
    return range(start, stop)


def _shifts(loss: Loss, scans: slice | None) -> bool:
    """Whether the unknown number of scans lost at a stream's end could change what a slice means."""
    if loss.scans:
        return False
    if scans is None or loss.scans.start == 0 or scans.stop is None or (scans.step or 1) < 0:
        return True
    return not ((scans.start or 0) >= 0 and 0 <= scans.stop <= loss.scans.start)


def _refuse_losses(losses: list[Loss], salvage: bool) -> None:
    if losses and not salvage:
        raise SigedgeError(
            f"The archive is damaged, and has lost {name_losses(losses)}. "
            "Copy it again, or recover the rest with --salvage (salvage=True)."
        )


def _require_room(size_bytes: int, max_bytes: int | None) -> None:
    limit = max_bytes or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    if size_bytes > limit:
        raise SigedgeError(
            f"These scans unpack to {size_bytes:,} bytes, and the limit is {limit:,}. "
            "Take fewer at a time with --scans (scans=slice(...)), or raise --max-bytes (max_bytes)."
        )

"""Leaving a reserve on each disk, and foreseeing when that is all that is left."""

import errno
import math
import os
import shutil
import time
from pathlib import Path
from weakref import WeakSet

from sigedge.core.errors import SigedgeError

_USUAL_RESERVE_BYTES, _USUAL_RESERVE_SHARE = 1e9, 0.05  # whichever is less


def room_bytes(folder: Path, reserve_gb: float | None = None) -> float:
    """What may still be written into a folder, which need not exist yet."""
    usage = shutil.disk_usage(nearest_existing(folder))
    usual_bytes = min(_USUAL_RESERVE_BYTES, _USUAL_RESERVE_SHARE * usage.total)
    return usage.free - (usual_bytes if reserve_gb is None else 1e9 * reserve_gb)


def require_room(folder: Path, size_bytes: int, reserve_gb: float | None = None) -> None:
    if room_bytes(folder, reserve_gb) < size_bytes:
        raise OSError(errno.ENOSPC, "Only the disk's reserve is left")


def nearest_existing(path: Path) -> Path:
    return next(one for one in (path, *path.parents) if one.exists() or one.is_symlink())


def require_writable(folder: Path) -> None:
    """Raises unless this process could write into the folder, which need not exist yet."""
    try:
        is_writable = (existing := nearest_existing(folder)).is_dir() and os.access(
            existing, os.W_OK | os.X_OK
        )
    except OSError:  # it may not even look there
        is_writable = False
    if not is_writable:
        as_service = " After a change of daemon.toml, run install-service.sh again." * (
            "STATE_DIRECTORY" in os.environ
        )
        raise SigedgeError(
            f"Cannot write into the directory {folder}. Check its name and rights.{as_service}"
        )


def cause_of(error: Exception) -> object:
    """Why a write failed, without the path or a remedy."""
    return getattr(error.__cause__ or error, "strerror", None) or error


class Growth:
    """How fast one folder grows. All that are on one disk share its room."""

    _all: "WeakSet[Growth]" = WeakSet()

    def __init__(self, folder: Path, reserve_gb: float | None, settling_s: float) -> None:
        self.written_bytes = 0
        self.headroom_bytes = math.inf  # by how much it may grow before its oldest files are deleted
        self._folder, self._reserve_gb, self._device = folder, reserve_gb, folder.stat().st_dev
        self._started_s, self._settling_s = time.monotonic(), settling_s
        self._all.add(self)

    @property
    def bytes_per_s(self) -> float:
        """0 until it has run for long enough to tell."""
        elapsed_s = time.monotonic() - self._started_s
        return self.written_bytes / elapsed_s if elapsed_s > self._settling_s else 0.0

    def full_in_s(self) -> float | None:
        """At the earliest; None if the disk will not fill."""
        growing = [one for one in list(self._all) if one._device == self._device and one.bytes_per_s]
        left_bytes = max(0.0, room_bytes(self._folder, self._reserve_gb))
        if sum(one.headroom_bytes for one in growing) <= left_bytes:
            return None
        # One that soon stops growing takes its headroom, and leaves the rest to the others.
        growing.sort(key=lambda one: one.headroom_bytes / one.bytes_per_s)
        while (
            growing[0].headroom_bytes / growing[0].bytes_per_s
            < (left_s := left_bytes / sum(one.bytes_per_s for one in growing))
            and len(growing) > 1
        ):
            left_bytes -= growing.pop(0).headroom_bytes
        return left_s

    def end(self) -> None:
        self._all.discard(self)

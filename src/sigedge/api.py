"""The public names."""

from typing import TYPE_CHECKING, Any

from sigedge.board.loading import load
from sigedge.board.reading import read
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording, write

if TYPE_CHECKING:
    from sigedge.board.daemon.client import Subscription

__all__ = ["Recording", "SigedgeError", "decompress", "load", "read", "subscribe", "write"]


def decompress(packed: bytes, **options: Any) -> Array:
    """The scans of an archive made by `compress`. See docs/ultrasound.md for the options."""
    from sigedge.board.codec import decoding  # loads numba, which denoising must not wait for

    return decoding.decompress(packed, **options)


def subscribe(address: str, timeout_s: float | None = None, **broker: Any) -> "Subscription":
    """The messages that a daemon publishes at `address`. See docs/daemon.md."""
    from sigedge.board.daemon import client

    return client.subscribe(address, timeout_s, **broker)

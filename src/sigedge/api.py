"""The public names."""

from typing import Any

from sigedge.board.loading import load
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording, read, write

__all__ = ["Recording", "SigedgeError", "decompress", "load", "read", "write"]


def decompress(packed: bytes, **options: Any) -> Array:
    """The scans of an archive made by `compress`. See docs/api.md for the options."""
    from sigedge.board.codec import decoding  # loads numba, which denoising must not wait for

    return decoding.decompress(packed, **options)

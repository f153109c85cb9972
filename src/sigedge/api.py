"""The public names."""

from sigedge.board.loading import load
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Recording, read, write

__all__ = ["Recording", "SigedgeError", "load", "read", "write"]

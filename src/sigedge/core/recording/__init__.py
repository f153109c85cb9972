"""Recordings and the files that hold them."""

from sigedge.core.recording.files import read, write
from sigedge.core.recording.recording import Recording

__all__ = ["Recording", "read", "write"]

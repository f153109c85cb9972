"""JCAMP-DX, the exchange format of spectrometers."""

from sigedge.core.recording.jcamp.reading import read
from sigedge.core.recording.jcamp.writing import check, write

__all__ = ["check", "read", "write"]

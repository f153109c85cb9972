"""JCAMP-DX, the exchange format of spectrometers."""

from sigedge.io.jcamp.records import read
from sigedge.io.jcamp.writing import check, write

__all__ = ["check", "read", "write"]

"""Delimited text: a preamble, headings, rows of numbers and a footer."""

from sigedge.core.recording.text.reading import read
from sigedge.core.recording.text.writing import check, write

__all__ = ["check", "read", "write"]

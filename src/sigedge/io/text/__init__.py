"""Delimited text: a preamble, headings, rows of numbers and a footer."""

from sigedge.io.text.to_table import read
from sigedge.io.text.writing import check, write

__all__ = ["check", "read", "write"]

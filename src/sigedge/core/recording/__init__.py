"""Recordings and the files that hold them."""

from sigedge.core.recording.description import describe
from sigedge.core.recording.files import check_output, write, write_variables
from sigedge.core.recording.mapped import create_rows, open_rows, plain_array_shape
from sigedge.core.recording.named.variables import Variables
from sigedge.core.recording.recording import Column, Recording, Source

__all__ = [
    "Column",
    "Recording",
    "Source",
    "Variables",
    "check_output",
    "create_rows",
    "describe",
    "open_rows",
    "plain_array_shape",
    "write",
    "write_variables",
]

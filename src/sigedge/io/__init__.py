"""The files that hold recordings. See docs/files.md."""

from sigedge.io.description import describe
from sigedge.io.files import check_output, write, write_variables
from sigedge.io.mapped import create_rows, open_rows, plain_array_shape
from sigedge.io.named.variables import Variables

__all__ = [
    "Variables",
    "check_output",
    "create_rows",
    "describe",
    "open_rows",
    "plain_array_shape",
    "write",
    "write_variables",
]

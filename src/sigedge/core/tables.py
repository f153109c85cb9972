"""Tables of text, as commands print them and reports show them."""

from collections.abc import Sequence

TextTable = tuple[Sequence[str], Sequence[Sequence[str]]]  # the header, then the rows

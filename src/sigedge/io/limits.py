"""The largest files that are read. Each limit is checked before the memory is taken."""

from sigedge.core.errors import SigedgeError

MAX_VALUES = 250_000_000  # of one recording, gaps included: 2 GB as float64
MAX_UNPACKED_BYTES = 4_000_000_000  # of all arrays in one file
MAX_TEXT_BYTES = 2_000_000_000
MAX_JCAMP_BYTES = 200_000_000
MAX_JCAMP_POINTS = 20_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_WORKBOOK_CELLS = 20_000_000  # in the rectangle around the cells of a sheet
MAX_COLUMNS = 20_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_FILES = 20_000  # in a folder or glob


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise SigedgeError(
            f"It has {amount:,} {what}, and the limit is {limit:,}. Split it into smaller parts."
        )

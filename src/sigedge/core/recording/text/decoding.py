"""Opening a text file of unstated encoding."""

from pathlib import Path
from typing import TextIO

import charset_normalizer

from sigedge.core.errors import SigedgeError
from sigedge.core.recording.limits import MAX_TEXT_BYTES, check_limit

_SAMPLE_BYTES = 1 << 20
# A header's lone 'µ' or '°' fits dozens of code pages, so the choice is kept to those that instruments use.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def open_text(path: Path, encoding: str | None) -> TextIO:
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text")
    if encoding is None:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        best = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10).best()
        encoding = best.encoding if best else "utf_8"
    try:
        return path.open(encoding=encoding, errors="replace")
    except LookupError as error:
        raise SigedgeError(f"{encoding!r} is not an encoding. Give one such as utf-8 or cp1252.") from error

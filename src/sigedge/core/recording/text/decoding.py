"""Opening a text file of unstated encoding."""

from pathlib import Path
from typing import TextIO

import charset_normalizer

from sigedge.core.errors import SigedgeError
from sigedge.core.recording.limits import MAX_TEXT_BYTES, check_limit

_SAMPLE_BYTES = 1 << 20
# A header's lone 'µ' or '°' fits dozens of code pages, so the choice is kept to those that instruments use.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # the likeliest first


def open_text(path: Path, encoding: str | None) -> TextIO:
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text")
    if encoding is None:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        fits = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)
        encoding = min((fit.encoding for fit in fits), key=_ENCODINGS.index, default="utf_8")
    try:
        return path.open(encoding=encoding, errors="replace")
    except LookupError as error:
        raise SigedgeError(f"{encoding!r} is not an encoding. Give one such as utf-8 or cp1252.") from error

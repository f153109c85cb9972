"""Opening a text file of unstated encoding."""

from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from sigedge.core.errors import SigedgeError
from sigedge.io.limits import MAX_TEXT_BYTES, check_limit

_SAMPLE_BYTES = 1 << 20
_NOT_ASCII = bytes(range(128, 256))
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
# By default it also judges how much like prose the text is, and a lone 'μ' then counts against UTF-8.
_BY_VALIDITY: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": 100}


def open_text(path: Path, encoding: str | None) -> TextIO:
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text")
    if encoding is None:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES).rstrip(_NOT_ASCII)  # so that it ends in a whole character
        match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, **_BY_VALIDITY).best()
        if match is None:
            raise SigedgeError("Its encoding is unknown. Give it with --encoding, such as cp1251.")
        encoding = match.encoding
    try:
        return path.open(encoding=encoding, errors="replace")
    except LookupError as error:
        raise SigedgeError(f"{encoding!r} is not an encoding. Give one such as utf-8 or cp1252.") from error

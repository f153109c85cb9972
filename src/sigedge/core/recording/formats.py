"""The table of file formats.

A format is one module of this package, imported when first needed, and one entry below. The module has
`read(path, options) -> Recording`, and `write(path, recording)` if its entry lists suffixes to write.
A format of named arrays also has `load(path, options) -> Variables` and `save(path, variables)`.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike

_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Format:
    name: str
    module_name: str
    recognises: Callable[[Path, bytes], bool]  # given the first bytes; of a folder, none
    writes: tuple[str, ...] = ()

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.module_name}")


# The first that recognises a path reads it.
FORMATS = (
    Format("NumPy array", "npy", lambda path, head: head.startswith(b"\x93NUMPY"), (".npy",)),
    Format("NumPy archive", "npz", lambda path, head: head.startswith(b"PK"), (".npz",)),
)


def format_to_read(path: Path) -> Format:
    head = b""
    if not path.is_dir():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    return next(entry for entry in FORMATS if entry.recognises(path, head))


def format_to_write(path: PathLike) -> Format:
    for entry in FORMATS:
        if Path(path).suffix.lower() in entry.writes:
            return entry
    suffixes = ", ".join(suffix for entry in FORMATS for suffix in entry.writes)
    raise SigedgeError(f"The suffix of {path} names no format that can be written. Use one of {suffixes}.")


WRITTEN_SUFFIXES = tuple(suffix for entry in FORMATS for suffix in entry.writes)


def files_of(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]

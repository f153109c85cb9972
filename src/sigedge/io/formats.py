"""The table of file formats.

A format is one entry below, and one module of this package that fits some of `sigedge.io.protocols`. The
module is imported when it is first needed.
"""

import glob
import importlib
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike
from sigedge.io.limits import MAX_FILES, check_limit
from sigedge.io.options import Options

_HEAD_BYTES = 4096
_HDF5_MARK = b"\x89HDF\r\n\x1a\n"
_BESIDE_SPECTRA = re.compile(
    r"[.~].*|readme.*|thumbs\.db|.*\.(md|json|ini|log|pdf|png|jpe?g|svg|py)", re.IGNORECASE
)


@dataclass(frozen=True)
class Format:
    name: str
    module_name: str
    recognises: Callable[[Path, bytes], bool]  # given the first bytes; of a folder or glob, none
    writes: tuple[str, ...] = ()  # suffixes, for recordings
    saves: tuple[str, ...] = ()  # suffixes, for named arrays

    @property
    def module(self) -> object:
        return importlib.import_module(f"{__package__}.{self.module_name}")


def _starts(pattern: bytes) -> Callable[[Path, bytes], bool]:
    return lambda path, head: bool(re.match(pattern, head, re.DOTALL))


def _text_starts(pattern: bytes) -> Callable[[Path, bytes], bool]:
    """In any encoding that spells ASCII with NULs or none."""
    return lambda path, head: bool(
        re.match(rb"[\s\x80-\xff]*" + pattern, head.replace(b"\0", b""), re.IGNORECASE)
    )


def _is_workbook(path: Path, head: bytes) -> bool:
    if head.startswith(b"PK") and zipfile.is_zipfile(path):
        return bool(re.search(rb"\[Content_Types\]\.xml|xl/|_rels/|docProps/", head[:200]))
    return head.startswith(b"\xd0\xcf\x11\xe0") and path.suffix.lower() == ".xls"


def _is_text(path: Path, head: bytes) -> bool:
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", head))
    return head.startswith((b"\xff\xfe", b"\xfe\xff")) or controls <= len(head) / 100


_HDF5_SUFFIXES = (".h5", ".hdf5")
_RAW = Format("raw binary", "raw", lambda path, head: False, saves=(".bin", ".raw", ".dat"))

# The first that recognises a path reads it.
FORMATS = (
    Format("folder of spectra", "folder", lambda path, head: not path.is_file()),
    Format("NumPy array", "npy", _starts(rb"\x93NUMPY"), (".npy",), (".npy",)),
    Format("Excel workbook", "workbook", _is_workbook),
    Format("NumPy archive", "npz", _starts(rb"PK[\x03\x05]"), (".npz",), (".npz",)),
    Format("MAT", "mat", _starts(rb"MATLAB \d\.\d MAT"), saves=(".mat",)),
    Format("HDF5", "hdf5", lambda path, head: _HDF5_MARK in head, _HDF5_SUFFIXES, _HDF5_SUFFIXES),
    Format("TDMS", "tdms", _starts(rb"TDS[mh]")),
    Format("WAV", "wav", _starts(rb"(RIF[FX]|RF64)....WAVE|riff\x2e\x91"), (".wav",), (".wav",)),
    Format("FLAC", "wav", _starts(rb"fLaC")),
    Format("MAT", "mat", lambda path, head: path.suffix.lower() == ".mat" and b"\0" in head[:4]),
    Format(
        "JCAMP-DX",
        "jcamp",
        _text_starts(rb"(\$\$[^\n]*\n\s*)*## ?(TITLE|JCAMP.?DX) ?="),
        (".jdx", ".dx", ".jcamp"),
    ),
    Format("IAGA-2002", "iaga", _text_starts(rb"Format +IAGA.?2002"), (".sec", ".min", ".hor", ".iaga")),
    Format("delimited text", "text", _is_text, (".csv", ".tsv")),
    _RAW,
)
WRITTEN_SUFFIXES = tuple(suffix for entry in FORMATS for suffix in entry.writes)


def format_to_read(path: Path, options: Options) -> Format:
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if options.dtype is not None:
            return _RAW
    elif not path.is_dir() and not _is_pattern(path):
        raise SigedgeError(
            "It is not an ordinary file." if path.exists() else "No such file. Check the name."
        )
    if head.startswith(b"\x89SGZ"):
        raise SigedgeError("It is a compressed archive. Run `sigedge decompress` on it first.")
    if head.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf")):
        raise SigedgeError("It is packed. Unpack it, and read what was in it.")
    if b"application/vnd.oasis.opendocument" in head[:100]:
        raise SigedgeError("It is an OpenDocument file. Save it as .xlsx or .csv.")
    for entry in FORMATS:
        if entry.recognises(path, head):
            return entry
    raise SigedgeError(
        "It is binary, in no format that sigedge knows. Export it as text from the instrument's program; "
        "or, if it holds bare samples, give their type with --dtype, such as int16."
    )


def format_to_write(path: PathLike, variables: bool = False) -> Format:
    suffixes = {
        suffix: entry for entry in FORMATS for suffix in (*entry.writes, *(entry.saves if variables else ()))
    }
    if entry := suffixes.get(Path(path).suffix.lower()):
        return entry
    raise SigedgeError(
        f"The suffix of {path} names no format that can be written. Use one of {', '.join(suffixes)}."
    )


def files_of(path: Path) -> list[Path]:
    """The data files that a file, folder or glob stands for, with 'scan2' before 'scan10'."""
    if path.is_dir():
        found = [file for file in path.iterdir() if not _BESIDE_SPECTRA.fullmatch(file.name)]
    else:
        found = list(map(Path, glob.glob(str(path)))) if _is_pattern(path) else [path]  # noqa: PTH207
    check_limit(len(found), MAX_FILES, "files")
    return sorted(
        filter(Path.is_file, found), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file))
    )


def _is_pattern(path: Path) -> bool:
    return not path.exists() and glob.escape(str(path)) != str(path)

"""Between the files of instruments and archives."""

import mmap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sigedge.board.codec.archive import OPEN_END, Archive, Loss
from sigedge.board.codec.companions import pack_companions, read_companions
from sigedge.board.codec.decoding import read_scans
from sigedge.board.inputs import read_variables
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.storage import PathLike, refuse_overwriting, whole_file
from sigedge.io import Variables, check_output, write_variables
from sigedge.io.files import naming
from sigedge.io.formats import WRITTEN_SUFFIXES

if TYPE_CHECKING:
    from sigedge.board.codec.options import CodecOptions
    from sigedge.board.model import Model


def open_archive(path: PathLike, skim: bool = False) -> Archive:
    """Mapped into memory, so that only the packets in use are read."""
    with naming(path), Path(path).open("rb") as file:
        is_empty = not file.seek(0, 2)
        return Archive(
            b"" if is_empty else memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), skim
        )


def compress_file(
    codec: "Model",
    source: PathLike,
    target: PathLike,
    options: "CodecOptions",
    *,
    drop: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> None:
    """Archive a file's scans under `options`, and the rest exactly. `drop` lets go what cannot be kept."""
    from sigedge.board.codec.runner import Codec  # loads pydantic, which decompressing must not wait for

    if not isinstance(codec, Codec):
        raise SigedgeError(f"The model {codec.manifest.name} is no codec. Use one, such as ultrasound.")
    refuse_overwriting(target, [source])
    if Path(target).suffix.lower() in WRITTEN_SUFFIXES:
        raise SigedgeError(f"{target} names another format than an archive's. End the name in .sgz.")
    variables = read_variables(source, **reading)
    if variables.unkept and not drop:
        raise SigedgeError(
            f"An archive cannot keep this of {source}: {', '.join(variables.unkept[:10])}. "
            "Pass --drop to go on without it."
        )
    with whole_file(target) as scratch, scratch.open("wb") as file:
        file.writelines(codec.records(variables.values, options, pack_companions(variables), progress))


def decompress_file(
    source: PathLike,
    target: PathLike,
    *,
    scans: slice | None = None,
    salvage: bool = False,
    drop: bool = False,
    max_bytes: int | None = None,
    threads: int = 1,
) -> list[Loss]:
    """Write an archive out in the format that the suffix names. Returns what is or may be missing."""
    refuse_overwriting(target, [source])
    check_output(target, variables=True)
    archive = open_archive(source, skim=scans is not None and not salvage)
    with naming(source):
        variables = read_companions(archive)
        if variables is None and not salvage:
            raise SigedgeError(
                "The archive is damaged, and has lost the file's other variables and attributes. "
                "Copy it again, or recover the scans with --salvage."
            )
        values, losses = read_scans(archive, scans, salvage, max_bytes, threads)
    if archive.has_open_end and scans is None:
        losses.append(Loss(range(archive.scans, archive.scans), f"any later scans: it has {OPEN_END}"))
    lost_scans = [(loss.scans.start, loss.scans.stop) for loss in losses if loss.scans]
    if variables is None:
        variables = Variables({}, main="scans")
        losses.append(Loss(range(0), "the file's other variables and attributes"))
    arrays = variables.arrays | {variables.main: values}
    if lost_scans and Path(target).suffix.lower() in (".npz", ".h5", ".hdf5", ".mat"):
        # Zeros among integers look like data, so the file itself says where they stand for nothing.
        arrays.setdefault("lost_scans", np.array(sorted(lost_scans)))
    write_variables(target, replace(variables, arrays=arrays), drop)
    return losses

"""Writing files and folders whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sigedge.core.errors import SigedgeError

PathLike = str | os.PathLike[str]


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise SigedgeError(f"{target} is a folder. Give the name of a file to write.")
    with _scratch_beside(target) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


@contextmanager
def whole_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty scratch folder, which becomes `path` only if the block succeeds."""
    target = Path(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SigedgeError(f"{target} already exists and is not an empty folder. Remove it or pick another.")
    with _scratch_beside(target.resolve()) as scratch:
        scratch.mkdir()
        yield scratch
        scratch.replace(target.resolve())


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    for source in map(Path, inputs):
        if source.exists() and Path(output).exists() and source.samefile(output):
            raise SigedgeError(f"{output} is an input, and inputs are never overwritten. Pick another name.")


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    # A rename is atomic only within one file system.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(prefix=".sigedge-", dir=target.parent)
        try:
            yield Path(folder) / target.name
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise SigedgeError(
            f"Cannot write {target}: {error.strerror or error}. Check its folder's rights and free space."
        ) from error

"""Image mixtures and their sources, in files."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from sigedge.board.separate.result import Separation
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import whole_file

WRITTEN_SUFFIXES = (".npz", ".npy", ".png")
MAX_PIXELS = 4096 * 4096
_FAINTEST_INK = 0.05


def read_png(path: Path) -> Array:
    """[height, width] from 0 (black or transparent) to 1."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise SigedgeError(f"{path} has over {MAX_PIXELS:,} pixels. Crop it to the model's size.")
            if image.mode.startswith("I"):
                return np.asarray(image) / 65535
            grey, opacity = np.moveaxis(np.asarray(image.convert("LA")) / 255, 2, 0)
            return grey * opacity
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise SigedgeError(
            f"Cannot read {path} as a PNG: {error}. Check the path, or save it again."
        ) from error


def read_array(path: Path, variable: str | None = None) -> Array:
    """The array of a .npy, or the named or only one of a .npz, as it is stored."""
    try:
        stored = np.load(path, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return real_array(stored)
        with stored:
            name = variable or (stored.files[0] if len(stored.files) == 1 else None)
            if name not in stored.files:
                raise SigedgeError(f"{path} holds {', '.join(stored.files)}. Pick one with --variable.")
            return real_array(stored[name])
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise SigedgeError(
            f"Cannot read images from {path}: {error}. Give a .png, .npy or .npz file."
        ) from error


def files_in(path: Path) -> list[Path]:
    """The files of a kind: `path` itself, or those in it."""
    if not path.is_dir():
        return [path]
    files = sorted(one for one in path.iterdir() if one.is_file() and not one.name.startswith("."))
    if not files:
        raise SigedgeError(f"The folder {path} holds no files. Put examples of one kind of source in it.")
    return files


def read_images(path: Path, variable: str | None = None) -> Array:
    """PNG files, or arrays of [n, height, width]. Integers count from 0 to the largest of their type."""
    arrays = []
    for file in files_in(path):
        array = read_png(file) if file.suffix.lower() == ".png" else read_array(file, variable)
        arrays.append(array / np.float32(np.iinfo(array.dtype).max) if array.dtype.kind in "iu" else array)
    arrays = [array[None] if array.ndim == 2 else array for array in arrays]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise SigedgeError(f"The images in {path} differ in size. Crop or pad them to one.")
    images = np.concatenate(arrays)
    if images.size and images.max() < _FAINTEST_INK:  # such as bytes in an array of int64
        raise SigedgeError(
            f"The images in {path} are nearly black: the brightest pixel is {images.max():.2g} of white. "
            "Save them as floats from 0 to 1, or as uint8 from 0 to 255."
        )
    return images


def write_images(path: Path, found: Separation) -> None:
    """Everything as .npz; the sources alone as .npy, or as a PNG with a row for each mixture."""
    with whole_file(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, **vars(found))
        elif path.suffix.lower() == ".npy":
            np.save(file, found.sources)
        else:
            rows = found.sources.reshape(-1, *found.sources.shape[-3:])
            sheet = np.block([list(row) for row in rows])
            Image.fromarray(np.round(255 * sheet).astype(np.uint8)).save(file, "PNG")

"""Separation from one file to another."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.inputs import read
from sigedge.board.separate.images import WRITTEN_SUFFIXES, read_array, read_png, write_images
from sigedge.board.separate.result import Separation
from sigedge.board.separate.runner import Separator, sources_of
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Signal
from sigedge.io import check_output, write

_WHITES_TRIED = 16


@dataclass(frozen=True, eq=False)
class FileSeparation:
    """What was read and found, always with the axis of mixtures."""

    mixtures: Array
    found: Separation
    names: tuple[str, ...]  # of the mixtures
    rate_hz: float | None = None
    white: float | None = None  # the value that a PNG's white was taken for
    notes: tuple[str, ...] = ()  # the reader's


def separate_images(
    model: Separator,
    source: Path,
    target: Path,
    *,
    white: float | None = None,
    invert: bool = False,
    variable: str | None = None,
    **options: Any,
) -> FileSeparation:
    """Separate a PNG, or an array of [n, height, width]. `white` and `invert` are for a PNG."""
    if target.suffix.lower() not in WRITTEN_SUFFIXES:
        raise SigedgeError(f"Images cannot be written as {target.name}. Use {', '.join(WRITTEN_SUFFIXES)}.")
    if source.suffix.lower() == ".png":
        image = 1 - read_png(source) if invert else read_png(source)
        white = white or _likeliest_white(model, image, options.get("sources") or 2)
        mixtures = white * image[None]
    else:
        mixtures = read_array(source, variable)
        mixtures = mixtures[None] if mixtures.ndim == 2 else mixtures
    found = model.separate(mixtures, **options)
    write_images(target, found)
    return FileSeparation(
        mixtures, found, tuple(f"image {row + 1}" for row in range(len(mixtures))), white=white
    )


def _likeliest_white(model: Separator, image: Array, count: int) -> float:
    """A sum of sources exceeds white, so it was scaled to be saved. Find the scale that remixes best."""
    model.separate(image, count, refine_steps=0)  # refuses a wrong size or count in the user's own terms
    whites = np.geomspace(1, count, _WHITES_TRIED)
    found = model.separate(whites[:, None, None] * image, count)
    return float(whites[np.argmax(found.remix_snr_db)])


def separate_recording(
    model: Separator, source: Path, target: Path, reading: dict[str, Any], **options: Any
) -> FileSeparation:
    """Separate each row of a recording, and write the sources as the rows of another."""
    if source.suffix.lower() == ".png":
        raise SigedgeError(
            f"The model {model.manifest.name} takes signals. For images, give --model digits or hanzi."
        )
    check_output(target)
    recording = read(source, **reading)
    found = model.separate(recording.values, rate_hz=recording.rate_hz, **options)
    given = Signal("time", len(recording.values), names=recording.names, units=recording.units)
    sources = sources_of(given, found.sources.shape[1])
    rows = found.sources.reshape(sources.width, -1)
    made_by = model.manifest.name
    write(target, replace(recording, values=rows, names=sources.names, units=sources.units, made_by=made_by))
    return FileSeparation(
        recording.values, found, given.labels, recording.rate_hz, notes=recording.source.notes
    )

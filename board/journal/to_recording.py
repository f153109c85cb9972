"""From a daemon's folder, or some of its files, to one recording."""

from dataclasses import replace
from datetime import datetime, timezone
from itertools import pairwise
from pathlib import Path

import numpy as np

from sigedge.board.journal.layout import (
    RAW_FOLDER,
    SUFFIX,
    DamagedHeaderError,
    read_contents,
)
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column, Origin, Recording
from sigedge.io.formats import files_of
from sigedge.io.limits import MAX_VALUES
from sigedge.io.options import Options
from sigedge.io.selection import apply_options

_MEASURED_TASKS = ("", "calibrate", "compress")
_MAX_GAP_VALUES = 50_000_000
_IN_PARTS = "Read some of its files with a pattern, such as '*-20260131T*.sgr'."
_NOTES = {
    Flag.UNCHECKED: "The source had no counter or timestamps, so losses may have gone undetected.",
    Flag.ESTIMATED: "The length of some gaps is an estimate, as after a restart or an unplugging.",
    Flag.CLOCK_JUMP: "The host's clock was set while recording. The samples are spaced as they were taken.",
}


def read_journal(path: Path, options: Options, measured: bool) -> Recording:
    """If `measured`, the raw input that was kept beside the results, and never a model's results."""
    has_raw = path.is_dir() and any((path / RAW_FOLDER).glob(f"*{SUFFIX}"))
    blocks, notes = _read_blocks(path / RAW_FOLDER if measured and has_raw else path)
    signal = blocks[0].signal
    if measured and signal.task not in _MEASURED_TASKS:
        raise SigedgeError(
            "It holds a pipeline's results, not what the sensor measured. "
            f"Record with keep_raw = true, and give the whole folder or files of its {RAW_FOLDER}/."
        )
    places = _places(blocks, notes)
    frames = places[-1] + blocks[-1].frames
    _check_size(frames * signal.width)
    values = np.full((signal.width, frames) if signal.has_channels else (frames, signal.width), np.nan)
    by_frame = signal.oriented(values)
    passed_raw = np.zeros(frames, np.uint8)
    for place, block in zip(places, blocks, strict=True):
        if block.flags & Flag.RAW:
            passed_raw[place : place + block.frames] = 1
        if block.signal.raw_fits or not block.flags & Flag.RAW:
            by_frame[place : place + block.frames] = _values(block)
    notes += [note for flag, note in _NOTES.items() if any(block.flags & flag for block in blocks)]
    if passed_raw.any():
        fate = "hold the raw input" if signal.raw_fits else "are gaps here"
        notes.append(f"{passed_raw.sum():,} frames were not processed, and {fate}. passed_raw marks them.")
    return apply_options(_recording(blocks, values, passed_raw, notes), options)


def _read_blocks(path: Path) -> tuple[list[Block], list[str]]:
    files = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else files_of(path)
    if not files:
        raise SigedgeError("No such file. Check the name.")
    blocks: list[Block] = []
    notes, size = [], 0
    for file in files:
        try:
            contents = read_contents(file)
        except DamagedHeaderError:
            if len(files) == 1:
                raise
            notes.append(f"{file.name} has a damaged header, and was left out.")
            continue
        if blocks and (contents.signal.layout, contents.signal.task) != (
            blocks[0].signal.layout,
            blocks[0].signal.task,
        ):
            raise SigedgeError(f"From {file.name} on, it holds another signal than before. {_IN_PARTS}")
        if contents.unread_bytes:
            notes.append(f"{file.name}: {contents.unread_bytes:,} cut or damaged bytes were left out.")
        blocks += contents.blocks
        size += sum(block.frames for block in contents.blocks) * contents.signal.width
        _check_size(size)
    if not blocks:
        raise SigedgeError("It holds no whole block of samples. Copy it again.")
    return blocks, notes


def _check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise SigedgeError(f"It has more than the limit of {MAX_VALUES:,} values. {_IN_PARTS}")


def _places(blocks: list[Block], notes: list[str]) -> list[int]:
    """Where each block starts in the recording."""
    gaps = [block.first - before.stop for before, block in pairwise(blocks)]
    if min(gaps, default=0) < 0:
        raise SigedgeError("Its files overlap, so they come from different folders. Read them apart.")
    signal = blocks[0].signal
    if sum(gaps) * signal.width > _MAX_GAP_VALUES:
        # By whole steps, so that a result and its raw input stay aligned.
        step = 100_000 if signal.kind == "time" else 100
        gaps = [gap and (gap - 1) % step + 1 for gap in gaps]
        notes.append(f"Gaps of over {step:,} frames were shortened, so later times are off. {_IN_PARTS}")
    places = [0]
    for block, gap in zip(blocks, gaps, strict=False):
        places.append(places[-1] + block.frames + gap)
    return places


def _values(block: Block) -> Array:
    values = block.array
    if values.shape != (block.frames, block.signal.width):
        raise SigedgeError(
            f"The block at frame {block.first:,} does not fit its file's header. Copy it again."
        )
    return values


def _recording(blocks: list[Block], values: Array, passed_raw: Array, notes: list[str]) -> Recording:
    signal = blocks[0].signal
    is_series, marked = signal.kind == "time", passed_raw.any()
    return replace(
        Recording.of(signal, values),
        start=datetime.fromtimestamp(blocks[0].time_s, timezone.utc),
        extras=(Column("passed_raw", passed_raw),) if marked and is_series else (),
        made_by=", ".join(dict.fromkeys(block.signal.made_by for block in blocks)),
        source=Origin(
            "daemon recording",
            variables={"passed_raw": passed_raw} if marked and not is_series else {},
            notes=tuple(notes),
        ),
    )

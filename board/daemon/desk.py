"""A daemon's pipeline on a file, to try at the desk what the board will do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.devices.base import new_numbering, with_gaps
from sigedge.board.devices.replay import (
    ReadingSource,
    as_described,
    configured_reading,
    of_kind,
    piece_frames,
    read_as_configured,
)
from sigedge.board.inputs import journal_pieces, journal_timelines
from sigedge.board.journal.layout import SUFFIX, write_blocks
from sigedge.board.pipeline.blocks import Block, Flag
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress
from sigedge.core.rates import rates_differ
from sigedge.core.recording import Recording
from sigedge.core.storage import whole_file
from sigedge.io import check_output, write
from sigedge.io.options import Options
from sigedge.io.pieces import joined_within_limit, write_pieces


def chosen_pipeline(path: Path, name: str | None) -> PipelineConfig:
    configs = read_config(path, is_served=False).pipelines
    chosen = [config for config in configs if name in (None, config.settings.name)]
    if len(chosen) != 1:
        names = ", ".join(config.settings.name for config in configs)
        raise SigedgeError(f"{path} has the pipelines {names}. Name one of them with --pipeline.")
    return chosen[0]


def run_file(
    config: PipelineConfig, pipeline: Pipeline, source: Path, target: Path, progress: Progress, **reading: Any
) -> list[str]:
    """Write the result for the file `source`, and return what the user should know of it."""
    suffix, notes, remarks = target.suffix.lower(), list[str](), list[str]()
    if suffix != SUFFIX and pipeline.gives_packets != (suffix == ".sgz"):
        wanted = ".sgz" if pipeline.gives_packets else "the suffix of a recording, such as .csv"
        raise SigedgeError(
            f"Only a pipeline that ends in the codec gives an archive. End {target} in {wanted}."
        )
    if suffix not in (SUFFIX, ".sgz"):
        check_output(target)
    pieces, is_whole = _read(config, pipeline, source, reading, progress, notes)
    if suffix == SUFFIX:
        write_blocks(target, pipeline.stream(_blocks(pieces, config.source.rate_hz), remarks))
    elif is_whole or pipeline.gives_packets:
        recording = joined_within_limit(pieces, "An archive is made at once")
        result, remarks = pipeline.run(recording, progress=progress, report=True)
        if isinstance(result, Recording):
            write(target, result)
        else:
            with whole_file(target) as scratch:
                scratch.write_bytes(result)
    else:
        write_pieces(target, pipeline.run_pieces(pieces, remarks))
    return [*dict.fromkeys(notes), *remarks]


def _read(
    config: PipelineConfig,
    pipeline: Pipeline,
    path: Path,
    reading: dict[str, Any],
    progress: Progress,
    notes: list[str],
) -> tuple[Iterator[Recording], bool]:
    """The input in pieces, and whether that is one. Only a daemon's recording has several."""
    settings = config.source
    kind = reading.get("kind") or settings.kind or next(iter(pipeline.takes), None)
    # A file source's rate is meant to replace its files' own. An instrument's says nothing of this file.
    states_rate = isinstance(settings, ReadingSource.Settings) or "rate_hz" in reading
    reading = reading if states_rate else reading | {"rate_hz": None}
    options = Options(**configured_reading(settings, kind) | reading)
    timelines = journal_timelines(path, options, measured=True, runs="one")

    def pieces() -> Iterator[Recording]:
        done = 0
        found = journal_pieces(path, timelines[0], options, None) if timelines else None
        for piece in found or [read_as_configured(path, settings, kind, measured=True, **reading)]:
            notes.extend(note for note in piece.source.notes if note not in notes)
            piece = as_described(of_kind(piece, kind), settings)
            piece = replace(piece, values=with_gaps(piece.values, settings.gap_values))
            yield piece if states_rate else _at_rate(piece, path, config)
            if timelines:
                progress((done := done + piece.frames) / timelines[0].frames, "")
        notes.extend(timelines[0].notes if timelines else ())

    return pieces(), not timelines


def _at_rate(recording: Recording, path: Path, config: PipelineConfig) -> Recording:
    rate_hz = config.source.rate_hz
    if recording.kind != "time":
        return recording
    if rates_differ(recording.rate_hz, rate_hz):
        raise SigedgeError(
            f"{path} is at {recording.rate_hz:g} Hz, and {config.key}.source at {rate_hz:g}. "
            "Give the true rate with --rate."
        )
    return replace(recording, rate_hz=recording.rate_hz or rate_hz)


def _blocks(pieces: Iterable[Recording], rate_hz: float | None) -> Iterator[Block]:
    """The frames of all pieces, without those that stand for long pauses."""
    signal, first = None, 0
    for piece in pieces:
        if signal is None:
            own = piece.signal
            units = own.units if own.has_channels else own.units[:1]
            signal = replace(
                own, rate_hz=own.rate_hz or rate_hz, units=units, numbering=new_numbering(), is_dated=True
            )
        whole, size = Block.of(piece, signal, first, piece.start_s or 0), piece_frames(signal)
        is_there = np.ones(whole.frames + 2, bool)
        is_there[[0, -1]] = False
        if piece.source.inserted is not None:
            is_there[piece.source.inserted + 1] = False
        for start, stop in (first + np.flatnonzero(np.diff(is_there))).reshape(-1, 2).tolist():
            for at in range(start, stop, size):
                block = whole.part(at, min(at + size, stop))
                yield replace(block, flags=Flag.GAP) if at == start > first else block
        first = whole.stop

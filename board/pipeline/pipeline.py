"""`sigedge.Pipeline`: a list of stages, loaded and ready for any signal that fits them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.pipeline.blocks import Block
from sigedge.board.pipeline.chain import Chain, task_of
from sigedge.board.pipeline.entries import load_entries
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind, Signal
from sigedge.io.files import consistent

MAX_STAGES = 32
_BLOCK_VALUES = 1 << 18


class Pipeline:
    """Stages that run one after another. See docs/pipelines.md.

    Relative paths start at `folder`. Errors name each stage by its entry of `places`.
    """

    def __init__(
        self,
        stages: Sequence[Mapping[str, Any]],
        threads: int | None = None,
        *,
        folder: Path = Path(),
        places: Sequence[str] = (),
    ) -> None:
        if not isinstance(stages, list | tuple) or len(stages) > MAX_STAGES:
            raise SigedgeError(
                f'Give a list of up to {MAX_STAGES} stages, such as [{{"model": "magnetic"}}].'
            )
        places = places or [f"stages[{number}]" for number in range(1, len(stages) + 1)]
        with ExitStack() as on_failure:
            self.entries = load_entries(dict(zip(places, stages, strict=True)), folder, threads, on_failure)
            self._loaded = on_failure.pop_all()
        self.models = [entry.model for entry in self.entries if entry.model]
        self.task = task_of(self.entries)
        self.gives_packets = any(model.gives_packets for model in self.models)
        # What its input may be, the usual kind first. Without stages, it may be anything.
        self.takes: list[Kind] = list(self.entries[0].takes) if self.entries else []
        for entry in self.entries[1:]:
            self.takes = [kind for kind in entry.takes if kind in self.takes] or self.takes

    def run(self, recording: Recording, *, progress: Progress = silent, report: bool = False) -> Any:
        """The result for a whole recording: a `Recording`, or an archive's bytes if the codec is last.

        With `report`, it comes in a pair with sentences that say what the stages did.
        """
        recording = consistent(recording, keeps_type=True)
        recording = replace(recording, kind=self._kind_of(recording))
        given, frames = recording.signal, recording.signal.oriented(recording.values)
        chain = self.open(given, report)
        packer = chain.detach_packer()  # it takes the whole result at once, to make one archive
        blocks, size = [], max(1, _BLOCK_VALUES // given.width)
        start = Block(given, 0, 0, recording.start_s or 0.0, frames)
        for first in range(0, len(frames), size):
            piece = frames[first : first + size]
            blocks += chain.push(Block(given, first, len(piece), start.time_of(first), piece))
            progress((first + len(piece)) / len(frames), "")
        parts = [np.empty((0, chain.signal.width), frames.dtype)]
        parts += [block.array for block in (*blocks, *chain.flush())]
        values = np.concatenate(
            [chain.signal.oriented(part) for part in parts],
            axis=int(chain.signal.has_channels),
            dtype=None if packer else np.float64,
        )
        result = recording.processed(chain.signal, values, chain.step_frames)
        found = packer.archive(result) if packer else result
        return (found, chain.findings().remarks) if report else found

    def stream(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The results for the blocks of one signal, such as `sigedge.acquire` gives, as they finish."""
        chain = None
        try:
            for block in blocks:
                chain = chain or self.open(block.signal)
                yield from chain.push(block)
        except SigedgeError:
            yield from chain.flush() if chain else ()  # what was measured before a source failed
            raise
        yield from chain.flush() if chain else ()

    def open(self, given: Signal, reports_all: bool = False) -> Chain:
        """The stages made for `given`. Raises if one does not fit."""
        return Chain(self.entries, given, reports_all)

    def close(self) -> None:
        """Release the models that it loaded."""
        self._loaded.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _kind_of(self, recording: Recording) -> Kind:
        if recording.kind and recording.likely_kind in self.takes:
            return recording.likely_kind
        return recording.kind or next(iter(self.takes), "time")

"""`sigedge.Pipeline`: a list of stages, loaded and ready for any signal that fits them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.board.pipeline.blocks import Block
from sigedge.board.pipeline.chain import Chain, task_of
from sigedge.board.pipeline.entries import load_entries
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.parts import joined, part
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
        recording = self._checked(recording)
        chain = self.open(recording.signal, report)
        packer = chain.detach_packer()  # it takes the whole result at once, to make one archive
        blocks = _pushed(chain, Block.of(recording, recording.signal, 0, recording.start_s or 0), progress)
        values = _values(chain, [*blocks, *chain.flush()], None if packer else np.float64)
        result = recording.processed(chain.signal, values, chain.step_frames)
        found = packer.archive(result) if packer else result
        return (found, chain.findings().remarks) if report else found

    def run_pieces(
        self, pieces: Iterable[Recording], remarks: list[str] | None = None
    ) -> Iterator[Recording]:
        """`run` for a recording in pieces, with results in pieces. The remarks go into that list."""
        if self.gives_packets:
            raise SigedgeError("The codec gives no recording. Use run for an archive, or stream for packets.")
        chain, waiting, first = None, list[Recording](), 0
        for piece, following in pairwise(itertools.chain(pieces, [None])):
            assert piece
            waiting.append(piece := self._checked(piece))
            if chain is None:
                given, chain = piece.signal, self.open(piece.signal, remarks is not None)
            blocks = _pushed(chain, Block.of(piece, given, first, piece.start_s or 0), silent)
            values = _values(chain, blocks if following else blocks + chain.flush(), np.float64)
            first += piece.frames
            if chain.signal.kind == "table":
                waiting.clear()
                yield Recording.of(chain.signal, values)
            elif values.size:  # the input that these results stand for lends them its times and columns
                held, answered = joined(waiting), values.shape[piece.has_channels] * chain.step_frames
                waiting = [part(held, answered, held.frames)] if answered < held.frames else []
                yield part(held, 0, answered).processed(chain.signal, values, chain.step_frames)
        if chain and remarks is not None:
            remarks += chain.findings().remarks

    def stream(self, blocks: Iterable[Block], remarks: list[str] | None = None) -> Iterator[Block]:
        """The results for blocks such as `sigedge.acquire` gives, as they finish. `remarks` is as above."""
        for _, alike in groupby(blocks, lambda block: block.signal):
            chain = None
            try:
                for block in alike:
                    chain = chain or self.open(block.signal, remarks is not None)
                    yield from chain.push(block)
            except SigedgeError:
                yield from chain.flush() if chain else ()  # what was measured before a source failed
                raise
            assert chain
            yield from chain.flush()
            if remarks is not None:
                remarks += chain.findings().remarks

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

    def _checked(self, recording: Recording) -> Recording:
        recording = consistent(recording, keeps_type=True)
        if recording.kind and recording.likely_kind in self.takes:
            return recording.as_kind(recording.likely_kind)
        return recording.as_kind(recording.kind or next(iter(self.takes), "time"))


def _pushed(chain: Chain, whole: Block, progress: Progress) -> list[Block]:
    results, size = [], max(1, _BLOCK_VALUES // whole.signal.width)
    for done in range(0, whole.frames, size):
        results += chain.push(whole.part(whole.first + done, whole.first + done + size))
        progress(min(1, (done + size) / whole.frames), "")
    return results


def _values(chain: Chain, results: list[Block], dtype: type | None) -> Array:
    """[rows, samples]."""
    parts = [block.array for block in results] or [np.empty((0, chain.signal.width))]
    axis = int(chain.signal.has_channels)
    return np.concatenate([chain.signal.oriented(one) for one in parts], axis, dtype=dtype)

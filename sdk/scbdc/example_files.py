"""Examples of each kind of source, from the user's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sigedge.board.inputs import is_journal, read_measured_runs
from sigedge.board.separate.images import files_in, read_images
from sigedge.core.bundle import Contract
from sigedge.core.recording import Recording
from sigedge.sdk.scbdc.examples import Examples, Images, Signals
from sigedge.sdk.training.datasets import shared_contract


def read_kinds(
    signals: Sequence[Path], images: Sequence[Path], window: int, reading: dict[str, Any]
) -> tuple[list[Examples], Contract]:
    """One kind for each file or folder, and the rate that the recordings share."""
    kinds: list[Examples] = [
        Images(path.resolve().stem, read_images(path, reading.get("variable"))) for path in images
    ]
    recordings: list[Recording] = []
    for path in signals:
        files = [path] if is_journal(path) else files_in(path)
        own = [run for file in files for run in read_measured_runs(file, **reading)]
        kinds.append(Signals(path.resolve().stem, [row for one in own for row in one.values], window))
        recordings += own
    # Each window is standardised, so the unit does not matter.
    return kinds, Contract(rate_hz=shared_contract(recordings).rate_hz)

"""The scans that the codec is measured on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sigedge.board.codec.encoding import as_scans
from sigedge.board.reading import read_variables
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording.formats import files_of
from sigedge.core.simulate.ultrasound import ultrasound_scans


def load_excerpts(paths: Sequence[str], samples: int) -> dict[str, Array]:
    """About `samples` codes from the middle of each file, as [scans, samples]. Simulated without files."""
    if not paths:
        rng = np.random.default_rng(7)
        count = max(samples // 1024, 1)
        return {
            f"simulated, {centre} cycles": ultrasound_scans(rng, count, 1024, centre)
            for centre in (0.05, 0.2)
        }
    excerpts = {}
    for file in (file for path in paths for file in files_of(Path(path)) or [Path(path)]):
        scans = as_scans(read_variables(file, measured=True).values, -1)[0]
        if scans.dtype.kind == "f" or not scans.size:
            raise SigedgeError(f"{file} holds no integer scans. The comparison needs a converter's codes.")
        count = min(max(samples // scans.shape[1], 1), len(scans))
        excerpts[file.stem] = np.array(
            scans[(len(scans) - count) // 2 :][:count], scans.dtype.newbyteorder("=")
        )
    return excerpts


def usual_bound(scans: Array) -> int:
    """A tenth of the standard deviation, in whole codes."""
    return max(round(float(scans.std()) / 10), 1)

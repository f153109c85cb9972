"""Reading and writing recordings."""

import numpy as np

from sigedge.core.recording.recording import Recording
from sigedge.core.storage import PathLike, whole_file


def read(path: PathLike) -> Recording:
    return Recording(np.atleast_2d(np.load(path)).astype(np.float64))


def write(path: PathLike, recording: Recording) -> None:
    with whole_file(path) as scratch:
        np.save(scratch, recording.values)

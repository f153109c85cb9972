"""`sigedge bench --suite`: the table of suites, and what each of them is given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sigedge.benchmarks.tables import Figures
from sigedge.board.inputs import is_journal, read_measured
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress, silent
from sigedge.core.recording import Recording
from sigedge.io.formats import files_of

Tables = Iterator[tuple[str, Figures]]  # each with its title

# Each is a function from a `Run` to `Tables`. Its docstring says what it measures, and what it takes.
SUITES = {
    "added-noise": "denoisers:added_noise",
    "repeats": "denoisers:repeats",
    "lms-paper": "denoisers:lms_paper",
    "start-up": "denoisers:start_up",
    "denoising-speed": "denoisers:speed",
    "trace-analysis": "trace_analysis:trace_analysis",
    "train-cyclegan": "training:cyclegan",
    "train-noisy": "training:noisy_alone",
    "train-noise": "training:noise_alone",
    "train-repeats": "training:repeats_alone",
    "codec-sizes": "codec:sizes",
    "codec-fidelity": "codec:fidelity",
    "codec-speed": "codec:speed",
    "separation": "separation:accuracy",
    "search": "separation:search",
    "steps": "steps:steps",
    "interfaces": "interfaces:interfaces",
    "daemon": "daemon:paced",
    "long-recordings": "long_recordings:long_recordings",
    "text-files": "text_files:text_files",
}


@dataclass(frozen=True)
class Run:
    """What the user gave a suite."""

    models: Sequence[str] = ()
    data: Sequence[str] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 1.0  # for each timing
    scale: float = 1.0  # times the usual amount of input
    seed: int = 0
    minutes: float | None = None  # the limits of each training
    steps: int | None = None
    progress: Progress = silent

    def count(self, usual: int) -> int:
        return max(1, round(self.scale * usual))

    def model(self, usual: str, takes: str, place: int = 0) -> Model:
        """The model named at that place, or else `usual`, on one thread. Its task must be `takes`."""
        model = load(self.models[place] if place < len(self.models) else usual, threads=1)
        if model.manifest.task != takes:
            raise SigedgeError(f"This suite needs a model made to {takes}, and got {model.manifest.name}.")
        return model

    def files(self) -> list[Path]:
        """Each folder or pattern stands for its files."""
        paths = map(Path, self.data)
        return [file for path in paths for file in ([] if is_journal(path) else files_of(path)) or [path]]

    def recordings(self, least: int = 1) -> dict[str, Recording]:
        if len(files := self.files()) < least:
            raise SigedgeError(f"This suite needs {least} or more files, and got {len(files)}. Give --data.")
        names = [file.stem for file in files]
        names = names if len(set(names)) == len(names) else list(map(str, files))
        return {name: read_measured(file, **self.reading) for name, file in zip(names, files, strict=True)}


def suite(name: str) -> Any:
    if name not in SUITES:
        raise SigedgeError(f"There is no suite {name!r}. Use one of: {', '.join(SUITES)}.")
    return resolve_name(f"sigedge.benchmarks.suites.{SUITES[name]}")

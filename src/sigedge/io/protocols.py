"""What the module of a file format can do. It reads in one or both ways, and the rest is optional."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from sigedge.core.recording import Recording
from sigedge.io.named.variables import Variables
from sigedge.io.options import Options


@runtime_checkable
class RecordingReader(Protocol):
    def read(self, path: Path, options: Options) -> Recording: ...


@runtime_checkable
class ArrayLoader(Protocol):
    def load(self, path: Path, options: Options) -> Variables: ...


@runtime_checkable
class RecordingWriter(Protocol):
    def write(self, path: Path, recording: Recording) -> None: ...


@runtime_checkable
class RecordingChecker(Protocol):
    def check(self, recording: Recording) -> None:
        """Raise if the format cannot hold the recording."""


@runtime_checkable
class ArraySaver(Protocol):
    def save(self, path: Path, variables: Variables) -> None: ...

    def unheld(self, variables: Variables) -> list[str]:
        """What `save` would lose."""

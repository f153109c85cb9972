"""The daemon's rotating files, read as one recording. See docs/daemon-formats.md."""

from sigedge.core.recording.journal.reading import measured_path, read

__all__ = ["measured_path", "read"]

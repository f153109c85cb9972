"""Which of the user's recordings suit which model, where the user has not said."""

from collections.abc import Sequence
from typing import Literal

from sigedge.core.recording import Recording

Content = Literal["spectra", "series", "scans"]

_MOST_CHANNELS = 16  # more rows than this are a probe's scans, not the axes of one sensor


def holding(content: Content, recordings: Sequence[Recording]) -> list[Recording]:
    return [one for one in recordings if _content_of(one) == content]


def _content_of(recording: Recording) -> Content:
    if recording.kind == "spectrum":
        return "spectra"
    return "series" if len(recording.values) <= _MOST_CHANNELS else "scans"

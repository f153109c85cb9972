"""The times of spectra and scans in formats that give each only a name: the time becomes part of it."""

import re
from dataclasses import replace

import numpy as np

from sigedge.core.recording import Recording
from sigedge.io.table.stamps import frame_times, start_of

_DATED = re.compile(r"(spectrum|scan) (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6})(Z?)", re.IGNORECASE)


def with_dated_names(recording: Recording) -> Recording:
    if recording.has_channels or recording.elapsed_s is None or recording.start is None:
        return recording
    noun, zone = "scan" if recording.kind == "scans" else "spectrum", "Z" * bool(recording.start.tzinfo)
    stamps = np.datetime_as_string(frame_times(recording), "us")
    own = (_DATED.sub("", name) for name in recording.names or [""] * len(stamps))
    names = (f"{noun} {stamp}{zone} {name.strip()}".strip() for stamp, name in zip(stamps, own, strict=True))
    return replace(recording, names=tuple(names))


def dated_by_names(recording: Recording) -> Recording:
    """`recording`, with the times in its names, if all have one."""
    if recording.kind == "time" or not recording.names or not _DATED.match(recording.names[0]):
        return recording
    matches = [match for name in recording.names if (match := _DATED.match(name))]
    try:
        times = np.array([match[2].upper() for match in matches], "datetime64[us]")
    except ValueError:  # such as a 13th month
        return recording
    if len(matches) < len(recording.names):
        return recording
    return replace(
        recording,
        kind=recording.kind or ("scans" if matches[0][1].lower() == "scan" else "spectrum"),
        start=start_of(1000 * int(times[0].astype(np.int64)), is_utc=bool(matches[0][3])),
        elapsed_s=(times - times[0]) / np.timedelta64(1, "s"),
    )

"""WAV, and reading FLAC. Full scale is 1. What the header has no room for goes into the comment, as JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.knots import knots_of, thinned, times_at
from sigedge.core.recording import Column, Origin, Recording, all_columns, texts
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.named.variables import Variables, beside_samples
from sigedge.io.options import Options
from sigedge.io.selection import apply_options

_VERSION = 1
_MAX_CHANNELS = 1024
_MAX_RATE_ERROR = 0.01  # of the whole number in the header, which other programs go by
_MAX_RIFF_BYTES = 2**32 - 2**20
_MAX_COMMENT_CHARACTERS = 2000  # libsndfile skips longer ones
_MAX_KNOTS, _TIME_TOLERANCE_S = 50, 1e-3  # of its times; 50 fit into the comment
_TAGS = ("title", "copyright", "software", "artist", "comment", "date", "album", "tracknumber", "genre")
# The type that libsndfile gives the codes in, and how far it shifts them up.
_CODES = {
    "PCM_U8": ("int16", 8),
    "PCM_S8": ("int16", 8),
    "PCM_16": ("int16", 0),
    "PCM_24": ("int32", 8),
    "PCM_32": ("int32", 0),
    "FLOAT": ("float32", 0),
    "DOUBLE": ("float64", 0),
}
_SUBTYPES = {
    "int8": "PCM_16",
    "uint8": "PCM_16",
    "int16": "PCM_16",
    "int32": "PCM_32",
    "float32": "FLOAT",
    "float64": "DOUBLE",
}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with parsing("a sound file"), soundfile.SoundFile(path) as file:
        check_limit(file.frames * file.channels, MAX_VALUES, "values")
        if not file.frames:
            raise SigedgeError("It holds no samples. Record or export it again.")
        yield file


def read(path: Path, options: Options) -> Recording:
    with _opened(path) as file:
        values = np.ascontiguousarray(file.read(dtype="float64", always_2d=True).T)
        is_cut = (
            "data :" in file.extra_info and "(should be" in file.extra_info.split("data :")[1].split("\n")[0]
        )
        notes = ("It is shorter than its header says, so its end may be lost.",) if is_cut else ()
        own = json.loads(file.comment) if file.comment.startswith('{"sigedge":') else {}
        if own.get("sigedge", _VERSION) > _VERSION:
            raise SigedgeError("It was written by a later sigedge. Upgrade sigedge to read it.")
        if own.get("header") != [file.samplerate, file.channels]:  # another program has changed it since
            own = {}
        tags = {key: value for key, value in file.copy_metadata().items() if not (own and key == "comment")}
        recording = Recording(
            values,
            float(own.get("rate_hz", file.samplerate)),
            names=tuple(own.get("names", ())),
            units=tuple(own.get("units", ())),
            start=datetime.fromisoformat(own["start"]) if "start" in own else None,
            made_by=own.get("made_by", ""),
            source=Origin(header=tags | {"subtype": file.subtype}, notes=notes),
            elapsed_s=times_at(np.array(own["times"]), np.arange(file.frames)) if "times" in own else None,
        )
    return apply_options(recording, options)


def check(recording: Recording) -> None:
    if recording.kind == "spectrum":
        raise SigedgeError("WAV has no room for a spectral axis. Write .csv, .jdx, .npz or .h5 instead.")
    _header_rate(recording.rate_hz, len(_channels(recording)))
    if len(_time_knots(recording)) > _MAX_KNOTS:
        raise SigedgeError(
            "WAV has no room for the times of a recording with this many pauses or changes of pace. "
            "Write .csv, .npz or .h5 instead."
        )


def write(path: Path, recording: Recording) -> None:
    channels, header = _channels(recording), recording.source.header
    samples = np.stack([channel.values for channel in channels], axis=1)
    own = {
        "sigedge": _VERSION,
        "header": [_header_rate(recording.rate_hz, len(channels)), len(channels)],
        "rate_hz": recording.rate_hz,
        "start": recording.start and recording.start.isoformat(),
        "times": _time_knots(recording),
        "made_by": recording.made_by,
        "units": recording.units and [channel.unit for channel in channels],
        "names": recording.names and [channel.name for channel in channels],
        "comment": header.get("comment"),
    }
    own = {key: value for key, value in own.items() if value}
    while len(comment := json.dumps(own)) > _MAX_COMMENT_CHARACTERS:
        own.popitem()
    # Rounding a result back to 16 bits would add noise to it. Floats of 32 bits are finer than 24-bit codes.
    is_single = (
        header.get("subtype", "PCM_32") not in ("PCM_32", "DOUBLE")
        and np.nanmax(np.abs(samples), initial=0) < 2
    )
    is_single = is_single or np.array_equal(samples.astype(np.float32), samples, equal_nan=True)
    _write(
        path, samples, recording.rate_hz, "FLOAT" if is_single else "DOUBLE", {**header, "comment": comment}
    )


def load(path: Path, options: Options) -> Variables:
    with _opened(path) as file:
        dtype, shift = _CODES.get(file.subtype, ("float64", 0))
        codes = np.ascontiguousarray(file.read(dtype=dtype, always_2d=True).T)
        found = {"rate_hz": file.samplerate, "subtype": file.subtype, **file.copy_metadata()}
    attributes = {key: np.asarray(value) for key, value in found.items()}
    return Variables({"signal": codes >> shift if shift else codes}, {"": attributes})


def unheld(variables: Variables) -> list[str]:
    values, rate_hz = variables.values, variables.rate_hz
    if values.ndim > 2 or values.dtype.name not in _SUBTYPES:
        raise SigedgeError(
            f"WAV cannot hold {values.dtype} of shape {values.shape}. Write .npz or .h5 instead."
        )
    is_whole = _header_rate(rate_hz, len(np.atleast_2d(values))) == rate_hz
    lost = beside_samples(variables, ("rate_hz", "subtype", *_TAGS))
    return lost if is_whole else [*lost, f"the exact rate of {rate_hz} Hz"]


def save(path: Path, variables: Variables) -> None:
    settings = {key: texts(value)[0] for key, value in variables.attributes.get("", {}).items() if value.size}
    values, subtype = np.atleast_2d(variables.values).T, settings.get("subtype", "")
    if _CODES.get(subtype, ("",))[0] != values.dtype.name:
        subtype = _SUBTYPES[values.dtype.name]
    dtype, shift = _CODES[subtype]
    codes = values.astype(dtype)
    if shift:  # a lossy copy can overshoot the range of its codes
        limit = np.iinfo(dtype).max >> shift
        codes = np.clip(codes, -limit - 1, limit) << shift
    _write(path, codes, variables.rate_hz, subtype.replace("S8", "U8"), settings)


def _time_knots(recording: Recording) -> list[tuple[int, float]]:
    """Samples and their seconds after the start, where the rate does not give those."""
    if recording.elapsed_s is None or not recording.has_channels:
        return []
    knots = thinned(knots_of(recording.elapsed_s), _TIME_TOLERANCE_S)
    return [(int(sample), round(time_s, 6)) for sample, time_s in knots.tolist()]


def _channels(recording: Recording) -> list[Column]:
    """The rows; and of a sound file, the channels that were not processed too."""
    is_sound = "subtype" in recording.source.header
    return [one for one in all_columns(recording) if is_sound or one not in recording.extras]


def _header_rate(rate_hz: float | None, channels: int) -> int:
    if rate_hz is None:
        raise SigedgeError("WAV needs a sample rate, and the input states none. Give --rate.")
    if abs(round(rate_hz) / rate_hz - 1) > _MAX_RATE_ERROR or rate_hz >= 2**31:
        raise SigedgeError(
            f"WAV holds whole rates up to 2 GHz, not {rate_hz:.6g} Hz. Write .csv, .npz or .h5 instead."
        )
    if channels > _MAX_CHANNELS:
        raise SigedgeError(
            f"WAV holds {_MAX_CHANNELS} channels, not {channels:,}. Write .npz or .h5 instead."
        )
    return round(rate_hz)


def _write(path: Path, samples: Array, rate_hz: float | None, subtype: str, tags: Mapping[str, str]) -> None:
    container = "RF64" if samples.nbytes > _MAX_RIFF_BYTES else "WAV"
    channels = samples.shape[1]
    try:
        with soundfile.SoundFile(
            path, "w", _header_rate(rate_hz, channels), channels, subtype, format=container
        ) as file:
            for tag in filter(tags.get, _TAGS):
                setattr(file, tag, tags[tag])
            file.write(samples)
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that all was written
        raise OSError(str(error) or "the disk is full") from error

"""What the daemon publishes: one line of JSON, then the data. See docs/daemon-formats.md."""

import json
from dataclasses import dataclass

import numpy as np

from sigedge.board.pipeline.blocks import Block, unpack
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind, Signal

FORMAT_VERSION = 1
_PACKETS = "sgz"


@dataclass(frozen=True, eq=False)
class Message:
    pipeline: str
    run: str  # changes when the daemon restarts, and `sequence` and `first` start again from 0
    sequence: int
    first: int  # the number of the first frame; those that were lost keep their numbers
    frames: int
    time_s: float  # of the first frame, since 1970 in UTC
    rate_hz: float | None
    kind: Kind
    names: list[str]
    units: list[str]
    flags: list[str]
    model: str
    dtype: str
    width: int
    data: bytes
    preamble: bytes = b""
    missed: int = 0  # messages since the last one that this subscriber did not get

    @property
    def signal(self) -> Signal:
        return Signal(
            self.kind, self.width, self.rate_hz, tuple(self.names), tuple(self.units), made_by=self.model
        )

    @property
    def values(self) -> Array:
        """[channels or columns, frames], or [spectra or scans, points]. Packets are decoded."""
        if self.dtype == _PACKETS:
            frames = unpack(self.preamble + self.data)
        else:
            frames = np.frombuffer(self.data, self.dtype).reshape(self.frames, self.width).copy()
        return self.signal.oriented(frames)


def encode(block: Block, pipeline: str, run: str, sequence: int, preamble: bytes = b"") -> bytes:
    signal = block.signal
    if isinstance(block.data, bytes):
        dtype, width, data = _PACKETS, signal.width, block.data
    else:
        dtype, width, data = block.data.dtype.str, block.data.shape[1], block.data.tobytes()
    header = {
        "version": FORMAT_VERSION,
        "pipeline": pipeline,
        "run": run,
        "sequence": sequence,
        "first": block.first,
        "frames": block.frames,
        "time_s": block.time_s,
        "rate_hz": signal.rate_hz,
        "kind": signal.kind,
        "names": signal.names,
        "units": signal.units,
        "flags": block.flags.words,
        "model": signal.made_by,
        "dtype": dtype,
        "width": width,
        "preamble_bytes": len(preamble),
    }
    return b"".join([json.dumps(header).encode(), b"\n", preamble, data])


def decode(payload: bytes) -> Message:
    line, _, rest = payload.partition(b"\n")
    try:
        header = json.loads(line)
        if (version := header["version"]) > FORMAT_VERSION:
            raise SigedgeError(f"A message has the newer format {version}. Upgrade sigedge.")
        known = {name: header[name] for name in header.keys() & Message.__dataclass_fields__}
        split = header["preamble_bytes"]
        return Message(**known, preamble=rest[:split], data=rest[split:])
    except (ValueError, LookupError, TypeError) as error:
        raise SigedgeError("A message is not a sigedge daemon's. Check the address and the topic.") from error

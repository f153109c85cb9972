"""What the daemon publishes: one line of JSON, then the data. See docs/daemon-formats.md."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sigedge.board.pipeline.blocks import Block, End, Flag, unrepeated
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.signal import Kind, Signal

FORMAT_VERSION = 1
_PACKETS = "sgz"


@dataclass(frozen=True, eq=False)
class Message:
    pipeline: str
    run: str  # changes when the daemon restarts, and `sequence` starts again from 0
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
    numbering: str = ""  # frames with the same numbering and number are the same, in whichever run
    axis: Array | None = None
    axis_unit: str = ""
    knots: Array | None = None  # of its frames' times, where `time_s` and the rate do not give them

    @property
    def signal(self) -> Signal:
        names, units = tuple(self.names), tuple(self.units)
        axis = () if self.axis is None else tuple(self.axis.tolist())
        return Signal(
            self.kind, self.width, self.rate_hz, names, units, axis, self.axis_unit, made_by=self.model
        )

    @property
    def values(self) -> Array:
        """[channels or columns, frames], or [spectra or scans, points]. Packets are decoded."""
        return np.array(self._block.values)

    @property
    def times_s(self) -> Array:
        """The time of each frame."""
        return self._block.times_s

    @property
    def end(self) -> End:
        return End.of(self._block)

    def described_as(self, earlier: "Message") -> "Message":
        """With the decoder and axis of an earlier message, as only some messages have their own."""
        is_alike = self.axis is None and self.width == earlier.width
        return replace(
            self, preamble=self.preamble or earlier.preamble, axis=earlier.axis if is_alike else self.axis
        )

    def after(self, end: End | None) -> "Message | None":
        """What is new in it, to a subscriber that has had its numbering up to `end`."""
        if "repeated" not in self.flags or end is None:
            return self
        if not (new := unrepeated(self._block, end)):
            return None
        data = new.data if isinstance(new.data, bytes) else new.data.tobytes()
        place: dict[str, Any] = {
            "first": new.first,
            "frames": new.frames,
            "time_s": new.time_s,
            "knots": new.knots,
        }
        return replace(self, data=data, flags=new.flags.words, **place)

    @property
    def _block(self) -> Block:
        signal = Signal(self.kind, self.width, self.rate_hz, preamble=self.preamble, is_dated=True)
        data: Array | bytes = self.data
        if self.dtype != _PACKETS:
            data = np.frombuffer(self.data, self.dtype).reshape(self.frames, self.width)
        flags = Flag(sum(flag for name, flag in Flag.__members__.items() if name.lower() in self.flags))
        return Block(signal, self.first, self.frames, self.time_s, data, flags, knots=self.knots)


def encode(block: Block, pipeline: str, run: str, sequence: int, is_described: bool = False) -> bytes:
    """If it `is_described`, it has what is too long for every message: the decoder and the axis."""
    signal = block.signal
    if isinstance(block.data, bytes):
        dtype, width, data = _PACKETS, signal.width, block.data
    else:
        dtype, width, data = block.data.dtype.str, block.data.shape[1], block.data.tobytes()
    preamble = signal.preamble if is_described else b""
    header = {
        "version": FORMAT_VERSION,
        "pipeline": pipeline,
        "run": run,
        "sequence": sequence,
        "numbering": signal.numbering,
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
    if block.knots is not None:
        header["knots"] = block.knots.tolist()
    if signal.axis:
        header |= {"axis_unit": signal.axis_unit} | ({"axis": signal.axis} if is_described else {})
    return b"".join([json.dumps(header).encode(), b"\n", preamble, data])


def decode(payload: bytes) -> Message:
    line, _, rest = payload.partition(b"\n")
    try:
        header = json.loads(line)
        if (version := header["version"]) > FORMAT_VERSION:
            raise SigedgeError(f"A message has the newer format {version}. Upgrade sigedge.")
        known = {name: header[name] for name in header.keys() & Message.__dataclass_fields__}
        known |= {name: np.array(known[name], np.float64) for name in known.keys() & {"axis", "knots"}}
        split = header["preamble_bytes"]
        return Message(**known, preamble=rest[:split], data=rest[split:])
    except (ValueError, LookupError, TypeError) as error:
        raise SigedgeError("A message is not a sigedge daemon's. Check the address and the topic.") from error

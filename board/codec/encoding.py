"""From arrays and streams of scans to records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.codec.container import (
    DTYPES,
    MAX_PACKET_SAMPLES,
    MAX_RANK,
    ArrayLayout,
    PacketHead,
    RecordKind,
    make_record,
)
from sigedge.board.codec.gan.layer import Gan
from sigedge.board.codec.packets.payload import encode_packet
from sigedge.core.arrays import Array, real_array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import Progress

if TYPE_CHECKING:  # `verify` uses this module, and must not wait for pydantic
    from sigedge.board.codec.options import CodecOptions

_USUAL_PACKET_SCANS = 512
_ARRAY_PACKET_SAMPLES, STREAM_PACKET_SAMPLES = 1 << 19, 1 << 16
_PACKETS_AT_ONCE = 32
_REPEATED_VARIABLES_BYTES = 1 << 16

Job = tuple[PacketHead, Array]


def as_scans(values: ArrayLike, axis: int) -> tuple[Array, ArrayLayout]:
    """An array of any rank as [scans, samples], and how to put it back."""
    array = real_array(values)
    if array.dtype.str[1:] not in DTYPES or array.ndim > MAX_RANK:
        raise SigedgeError(
            f"An archive cannot hold {array.ndim} axes of {array.dtype}. "
            f"Give at most {MAX_RANK} axes of integers or floats of up to 64 bits."
        )
    rank = max(array.ndim, 1)
    if not -rank <= axis < rank:
        raise SigedgeError(f"axis is {axis}, but the scans have shape {array.shape}. Name one of their axes.")
    if axis % rank != rank - 1:
        array = np.moveaxis(array, axis, -1)
    source = ArrayLayout(array.dtype, array.shape, int(axis) % rank)
    if source.samples > MAX_PACKET_SAMPLES:
        raise SigedgeError(
            f"A scan has {source.samples:,} samples, and the limit is {MAX_PACKET_SAMPLES:,}. "
            "Reshape the recording to [scans, samples], or name the axis of its samples."
        )
    return array.reshape(source.scans, source.samples), source


@dataclass(frozen=True)
class Encoder:
    options: "CodecOptions"
    gan: Gan | None
    decoder_record: bytes  # empty without the GAN
    map: Callable[[Callable[[Job], bytes], Sequence[Job]], list[bytes]]

    def archive(self, values: ArrayLike, variables: bytes, progress: Progress) -> Iterator[bytes]:
        """The records of a whole array. What all packets need stands at both ends, far apart."""
        scans, source = as_scans(values, self.options.axis)
        source = replace(source, has_variables=bool(variables))
        most = self.packet_scans(source.samples, _ARRAY_PACKET_SAMPLES)
        if not scans.size:
            borders = [0, len(scans)]
        elif self.options.packet_scans:
            borders = [*range(0, len(scans), most), len(scans)]
        else:
            packets = -(-len(scans) // most)
            borders = [len(scans) * index // packets for index in range(packets + 1)]
        jobs = [(PacketHead(source, range(*ends)), scans[slice(*ends)]) for ends in pairwise(borders)]
        variables_record = make_record(RecordKind.VARIABLES, variables) if variables else b""

        yield self.decoder_record + variables_record
        for first in range(0, len(jobs), _PACKETS_AT_ONCE):
            yield b"".join(self.packets(jobs[first : first + _PACKETS_AT_ONCE]))
            progress(min((first + _PACKETS_AT_ONCE) / len(jobs), 1), "")
        yield self.decoder_record + (variables_record if len(variables) <= _REPEATED_VARIABLES_BYTES else b"")

    def packet_scans(self, samples: int, usual_samples: int) -> int:
        """How many scans a packet takes. Also refuses options that do not fit such scans."""
        gate, asked = self.options.gate, self.options.packet_scans
        if gate and gate[1] > samples:
            raise SigedgeError(
                f"The gate ends at {gate[1]}, but a scan has {samples} samples. Shorten the gate."
            )
        if asked and asked * samples > MAX_PACKET_SAMPLES:
            raise SigedgeError(
                f"A packet holds at most {MAX_PACKET_SAMPLES:,} samples. "
                f"Give packet_scans up to {MAX_PACKET_SAMPLES // samples}."
            )
        return asked or min(max(usual_samples // max(samples, 1), 1), _USUAL_PACKET_SCANS)

    def packets(self, jobs: Sequence[Job]) -> list[bytes]:
        return self.map(self._packet, jobs)

    def _packet(self, job: Job) -> bytes:
        head, scans = job
        return make_record(
            RecordKind.PACKET, encode_packet(scans, self.options.promise, self.gan), head.to_bytes()
        )


class CodecStream:
    """Scans in, whole packets out. Any run of them, after `preamble`, is an archive."""

    def __init__(self, encoder: Encoder) -> None:
        self.preamble = self._unsent_preamble = 2 * encoder.decoder_record  # the first output begins with it
        self._encoder = encoder
        self._source: ArrayLayout | None = None
        self._waiting = np.empty((0, 0))  # room for one packet
        self._waiting_scans = self._sent_scans = self._marked_scans = 0

    def push(self, scans: ArrayLike) -> bytes:
        """Take [scans, samples], or one scan. Returns the packets that are now full."""
        rows = self._checked(scans)
        size, full = len(self._waiting), []
        while len(rows):
            room = size - self._waiting_scans
            taken, rows = rows[:room], rows[room:]
            self._waiting[self._waiting_scans :][: len(taken)] = taken
            self._waiting_scans += len(taken)
            if self._waiting_scans == size:
                full.append(self._waiting)
                self._waiting, self._waiting_scans = np.empty_like(self._waiting), 0
        return self._send(full)

    def flush(self) -> bytes:
        """A packet of the scans that wait, and an empty one as an end mark. The stream may go on."""
        waiting, self._waiting_scans = self._waiting[: self._waiting_scans], 0
        if self._sent_scans + len(waiting) == self._marked_scans:
            return b""
        sent = self._send([waiting, waiting[:0]] if len(waiting) else [waiting])
        self._marked_scans = self._sent_scans
        return sent

    def _checked(self, scans: ArrayLike) -> Array:
        rows, found = as_scans(scans, self._encoder.options.axis)
        source = ArrayLayout(found.dtype, (found.samples,), 0, is_stream=True)
        if not rows.size:
            return rows[:0]
        if self._source is None:
            size = self._encoder.packet_scans(source.samples, STREAM_PACKET_SAMPLES)
            self._source, self._waiting = source, np.empty((size, source.samples), source.dtype)
        if source != self._source:
            raise SigedgeError(
                f"The stream holds scans of {self._source.samples} samples of {self._source.dtype}, "
                f"but got {source.samples} of {source.dtype}. Start another stream for these."
            )
        return rows

    def _send(self, packets: list[Array]) -> bytes:
        if not packets:
            return b""
        assert self._source is not None
        jobs = []
        for scans in packets:
            jobs.append(
                (PacketHead(self._source, range(self._sent_scans, self._sent_scans + len(scans))), scans)
            )
            self._sent_scans += len(scans)
        sent = self._unsent_preamble + b"".join(self._encoder.packets(jobs))
        self._unsent_preamble = b""
        return sent

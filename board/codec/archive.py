"""An archive, indexed: which packets it has, and which it has lost."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sigedge.board.codec.container import MAGIC, ArchiveRecord, PacketHead, RecordKind, find_records
from sigedge.board.codec.gan.decoder import CarriedDecoder
from sigedge.board.codec.packets.payload import decode_packet, describe_packet
from sigedge.board.codec.packets.quality import Quality
from sigedge.board.codec.primitives.wire import MalformedError
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError

OPEN_END = "no end mark, so the stream was cut or is still being written"
_LOSSES_NAMED = 8


@dataclass(frozen=True)
class Packet:
    record: ArchiveRecord
    scans: range  # counted from the archive's first


@dataclass(frozen=True)
class Loss:
    scans: range  # empty at the ends of a stream, where nothing tells how many there were
    cause: str

    def __str__(self) -> str:
        if not self.scans:
            return self.cause
        return f"scans {self.scans.start} to {self.scans.stop - 1} ({self.cause})"


def name_losses(losses: Iterable[Loss]) -> str:
    named = [str(loss) for loss in sorted(losses, key=lambda loss: loss.scans.start)]
    more = f"; and {len(named) - _LOSSES_NAMED} more" if len(named) > _LOSSES_NAMED else ""
    return "; ".join(named[:_LOSSES_NAMED]) + more


class Archive:
    """With `skim`, opening one reads its headers alone. Payloads are always checked when they are used."""

    def __init__(self, packed: bytes | memoryview, skim: bool = False) -> None:
        try:
            data = memoryview(packed).cast("B")
        except TypeError as error:
            raise SigedgeError(
                f"Expected the bytes of an archive, got {type(packed).__name__}. "
                "Pass what compress returned, or Path(name).read_bytes()."
            ) from error
        self.size_bytes = len(data)
        self.records = list(find_records(data, skim))
        heads = []
        for record in self.records:
            if record.kind == RecordKind.PACKET:
                with suppress(MalformedError):  # its scans then count as lost
                    heads.append((record, PacketHead.from_bytes(record.head)))
        if not heads:
            state = "holds no whole packet" if self.records or data[:4] == MAGIC else "is no sigedge archive"
            raise SigedgeError(f"This {state} ({len(data):,} bytes). Check its name, or copy it again.")

        self.source = heads[0][1].source
        self.first_scan = heads[0][1].scans.start if self.source.is_stream else 0
        self.packets: list[Packet] = []
        self.missing: list[Loss] = []
        for record, head in heads:
            self._add(record, head)
        self.scans = self.packets[-1].scans.stop if self.source.is_stream else self.source.scans
        self._note_missing(self.scans)
        if self.source.is_stream:
            self._note_loose_ends()

    @cached_property
    def decoders(self) -> dict[bytes, CarriedDecoder]:
        found = {}
        for payload in self.sound_payloads(RecordKind.DECODER):
            with suppress(MalformedError):
                decoder = CarriedDecoder(payload)
                found[decoder.name] = decoder
        return found

    def sound_payloads(self, kind: RecordKind) -> list[memoryview]:
        payloads = []
        for record in self.records:
            if record.kind == kind:
                with suppress(MalformedError):
                    payloads.append(record.payload())
        return payloads

    def decode(self, packet: Packet) -> Array | Loss:
        source = self.source
        try:
            payload = packet.record.payload()
            return decode_packet(payload, len(packet.scans), source.samples, source.dtype, self.decoders)
        except MalformedError as error:
            return self._loss(packet, error)

    def describe(self, packet: Packet) -> tuple[Quality, list[str]] | Loss:
        try:
            payload = packet.record.payload()
            return describe_packet(payload, len(packet.scans), self.source.samples, self.source.dtype)
        except MalformedError as error:
            return self._loss(packet, error)

    @property
    def has_open_end(self) -> bool:
        """Whether later scans may be missing unseen. Format 1 had no end marks."""
        last = self.packets[-1]
        return self.source.is_stream and bool(last.scans) and last.record.version > 1

    @property
    def filled_packets(self) -> list[Packet]:
        """Not a stream's end marks, nor the packet that holds only the shape of an empty array."""
        return [packet for packet in self.packets if packet.scans and self.source.samples]

    @staticmethod
    def _loss(packet: Packet, error: MalformedError) -> Loss:
        return Loss(packet.scans, f"the packet at byte {packet.record.span.start:,}: {error}")

    def _add(self, record: ArchiveRecord, head: PacketHead) -> None:
        scans = range(head.scans.start - self.first_scan, head.scans.stop - self.first_scan)
        if head.source != self.source or (self.packets and scans.start < self.packets[-1].scans.stop):
            raise SigedgeError(
                f"The packet at byte {record.span.start:,} does not follow from those before it: "
                "two archives are joined, or packets are out of order. Split the file there."
            )
        self._note_missing(scans.start)
        self.packets.append(Packet(record, scans))

    def _note_missing(self, next_scan: int) -> None:
        expected = self.packets[-1].scans.stop if self.packets else 0
        if next_scan > expected:
            self.missing.append(Loss(range(expected, next_scan), "their packets are missing or unreadable"))

    def _note_loose_ends(self) -> None:
        others = [record.span for record in self.records if record.kind != RecordKind.PACKET]
        start, stop = self.packets[0].record.span.start, self.packets[-1].record.span.stop
        before = start - sum(len(span) for span in others if span.start < start)
        after = self.size_bytes - stop - sum(len(span) for span in others if span.start >= stop)
        # A stream that starts at scan 0 can have lost none before it.
        if before and self.first_scan:
            self.missing.append(Loss(range(0), f"whatever the {before:,} bytes before its first packet held"))
        if after:
            end = range(self.scans, self.scans)
            self.missing.append(Loss(end, f"whatever the {after:,} bytes after its last packet held"))

"""The codec as the last stage of a pipeline."""

from dataclasses import replace

from sigedge.board.codec.companions import pack_companions
from sigedge.board.codec.container import ArrayLayout, PacketHead
from sigedge.board.codec.encoding import STREAM_PACKET_SAMPLES, Encoder, as_scans
from sigedge.board.pipeline.blocks import Block
from sigedge.board.pipeline.stage import Findings, PacketStage
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.progress import silent
from sigedge.core.recording import Recording
from sigedge.core.signal import Signal
from sigedge.io.named.layout import variables_of

_SERIES_FRAMES, _MOST_SERIES_VALUES = 8192, 1 << 22


class CodecStage(PacketStage):
    """Scans and spectra fill the packets of a stream.

    A block of a time series is an archive of its own, with a packet for each channel. So a promise holds for
    each channel, whatever the offsets between them.
    """

    def __init__(self, given: Signal, encoder: Encoder) -> None:
        options, self._is_series = encoder.options, given.kind == "time"
        if options.axis != -1:
            raise SigedgeError("In a pipeline the kind says where the samples lie. Leave out axis.")
        if self._is_series and (options.gate or options.packet_scans):
            raise SigedgeError("gate and packet_scans are for scans and spectra. Leave them out.")
        if self._is_series:
            frames = max(1, min(_SERIES_FRAMES, _MOST_SERIES_VALUES // given.width))
            encoder = replace(encoder, options=options.model_copy(update={"packet_scans": 1}))
        else:
            frames = encoder.packet_scans(given.width, STREAM_PACKET_SAMPLES)
        super().__init__(replace(given, preamble=2 * encoder.decoder_record), frames)
        self._encoder, self._sent_scans = encoder, 0
        self._raw_bytes, self._packed_bytes, self._promise = 0, 0, str(options.promise)
        self._layout: ArrayLayout | None = None  # of a stream, whose packets must be alike to be joined

    def findings(self) -> Findings:
        ratio = self._raw_bytes / self._packed_bytes if self._packed_bytes else None
        return Findings(figures={"compression": {"ratio": ratio, "promise": self._promise}})

    def archive(self, recording: Recording) -> bytes:
        return b"".join(
            self._encoder.archive(recording.values, pack_companions(variables_of(recording)), silent)
        )

    def _results(self, frames: Array, arrived_s: float) -> list[Block]:
        groups = [frames[at : at + self.group_frames] for at in range(0, len(frames), self.group_frames)]
        jobs = [self._jobs(group) for group in groups]
        packets = iter(self._encoder.packets([job for own in jobs for job in own]))
        blocks = [
            self._block(len(group), b"".join(next(packets) for _ in own), arrived_s)
            for group, own in zip(groups, jobs, strict=True)
        ]
        self._raw_bytes += frames.nbytes
        self._packed_bytes += sum(block.size_bytes for block in blocks)
        return blocks

    def _jobs(self, frames: Array) -> list[tuple[PacketHead, Array]]:
        scans, layout = as_scans(frames, 0 if self._is_series else -1)
        if self._is_series:
            return [(PacketHead(layout, range(at, at + 1)), scans[at : at + 1]) for at in range(len(scans))]
        first, self._sent_scans = self._sent_scans, self._sent_scans + len(scans)
        self._layout = self._layout or ArrayLayout(layout.dtype, (layout.samples,), 0, is_stream=True)
        if layout.dtype != self._layout.dtype:
            raise SigedgeError(
                f"Its input changed from {self._layout.dtype} to {layout.dtype}. Keep to one type."
            )
        return [(PacketHead(self._layout, range(first, self._sent_scans)), scans)]

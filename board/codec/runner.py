"""The runner of codec bundles."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sigedge.board.codec.container import RecordKind, make_record
from sigedge.board.codec.encoding import CodecStream, Encoder
from sigedge.board.codec.gan.decoder import MEMBER, CarriedDecoder
from sigedge.board.codec.gan.layer import Gan
from sigedge.board.codec.options import CodecOptions
from sigedge.board.codec.packets.payload import decode_packet, encode_packet
from sigedge.board.codec.packets.promise import Promise
from sigedge.board.codec.stage import CodecStage
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.progress import Progress, silent
from sigedge.core.signal import Signal
from sigedge.core.simulate.ultrasound import ultrasound_scans


class Codec(Model):
    """Compresses scans. Only `method="gan"` uses the bundle's networks."""

    Options = CodecOptions
    takes = ("scans", "spectrum", "time")
    gives_packets = True

    def compress(self, scans: ArrayLike, **options: Any) -> bytes:
        """An archive of an array of any rank, whose last axis holds the samples of a scan."""
        return b"".join(self.records(scans, CodecOptions.parse(options)))

    def stream(self, **options: Any) -> CodecStream:
        return CodecStream(self._encoder(CodecOptions.parse(options)))

    def records(
        self, scans: ArrayLike, options: CodecOptions, variables: bytes = b"", progress: Progress = silent
    ) -> Iterator[bytes]:
        """An archive piece by piece, so that a large one need not fit in memory."""
        return self._encoder(options).archive(scans, variables, progress)

    def stage(self, given: Signal, options: CodecOptions, reports_all: bool) -> CodecStage:
        return CodecStage(given, self._encoder(options))

    @property
    def usual_signal(self) -> Signal:
        return Signal("scans", 2048)

    def example(self) -> Array:
        return ultrasound_scans(np.random.default_rng(0), 256, 1024)

    def warm_up(self) -> None:
        """Which kernels a packet needs depends on its data, so this runs them all."""
        codes = ultrasound_scans(np.random.default_rng(0), 64, 768)
        for scans in (codes, np.sin(codes, dtype=np.float64) + codes):  # in 32-bit arithmetic, and in 64-bit
            for promise in (Promise(), Promise(snr_db=30), Promise(max_error=2)):
                decode_packet(memoryview(encode_packet(scans, promise, None)), 64, 768, scans.dtype, {})

    def usual_call(self) -> tuple[str, Callable[[], object]]:
        scan = ultrasound_scans(np.random.default_rng(0), 1, 1024)
        stream = self.stream(method="gan", snr_db=30, packet_scans=1)
        return "GAN encoding of one scan of 1,024 samples at 30 dB", lambda: stream.push(scan)

    @cached_property
    def _gan(self) -> Gan:
        backend = self.backend("encoder")
        return Gan(
            lambda scans: backend.run({"scans": scans})[0], CarriedDecoder(self.bundle.members[MEMBER])
        )

    def _encoder(self, options: CodecOptions) -> Encoder:
        if not options.promise.uses_gan:
            return Encoder(options, None, b"", self.map)
        return Encoder(
            options, self._gan, make_record(RecordKind.DECODER, self.bundle.members[MEMBER]), self.map
        )

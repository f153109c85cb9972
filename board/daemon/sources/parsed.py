"""What the sources that receive bytes share."""

from typing import Any

from sigedge.board.daemon.sources.base import Frames, Source, Width
from sigedge.board.daemon.sources.binary import BinaryFormat, BinaryParser
from sigedge.board.daemon.sources.text import TextFormat, TextParser
from sigedge.board.journal.blocks import SignalKind
from sigedge.core.errors import SigedgeError


class ParsedSource(Source):
    class Settings(Source.Settings):
        channels: Width
        text: TextFormat | None = None
        binary: BinaryFormat | None = None

    small_read_bytes = 1 << 15

    def __init__(self, settings: Any, kind: SignalKind | None = None) -> None:
        super().__init__(settings, kind)
        if settings.text and settings.binary:
            raise SigedgeError("The keys text and binary exclude each other. Keep one.")
        self.parser: BinaryParser | TextParser
        if settings.binary:
            self.parser = BinaryParser(settings.binary, settings.channels)
            self._remedy = "Check channels and the keys of binary."
        else:
            self.parser = TextParser(settings.text or TextFormat(), settings.channels)
            self._remedy = "Check channels and the keys of text."
        self.dtype, self.mark_bits = self.parser.dtype, self.parser.mark_bits
        self.mark_step, self.mark_tick_s = self.parser.mark_step, self.parser.mark_tick_s

    def rest(self) -> list[Frames]:
        return self.parser.pause()

    def counted(self, frames: list[Frames]) -> list[Frames]:
        """`frames`, after noting what the parser left out."""
        if self.parser.damaged != self.damaged:
            self.damaged = self.parser.damaged
            self.last_damage = f"Some input does not have the configured format. {self._remedy}"
        return frames

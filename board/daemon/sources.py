"""The two names that a vendor's driver imports. The sources themselves are in `sigedge.board.devices`."""

from sigedge.board.devices.base import Frames, Source

__all__ = ["Frames", "Source"]

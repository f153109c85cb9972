"""Moved; to be deleted once nothing imports it."""

from sigedge.board.journal.reading import measured_path

__all__ = ["measured_path"]

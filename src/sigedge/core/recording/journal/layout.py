"""Moved; to be deleted once nothing imports it."""

from sigedge.board.journal.layout import *  # noqa: F403

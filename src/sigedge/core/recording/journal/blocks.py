"""Moved; to be deleted once nothing imports it."""

from sigedge.board.journal.blocks import *  # noqa: F403

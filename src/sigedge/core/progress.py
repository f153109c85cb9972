"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with the share done, from 0 to 1, and a short status.
Progress = Callable[[float, str], None]


def silent(share_done: float, status: str) -> None:
    """The progress callback of callers that show none."""

"""The error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class SigedgeError(Exception):
    """Base of every error that a user can cause. Its message names the cause and the remedy."""


class OtherRunsWarning(UserWarning):
    """A daemon's folder holds more than the recording that was read. The recording's notes say so too."""


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Puts a place, such as a key of the configuration, before the message of an error."""
    try:
        yield
    except SigedgeError as error:
        raise SigedgeError(f"{where}: {error}") from error

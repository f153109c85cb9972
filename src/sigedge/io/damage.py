"""Turning a library's complaint about a file into ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from sigedge.core.errors import SigedgeError


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Around a format's library, which can raise nearly anything on a damaged file."""
    try:
        yield
    except (SigedgeError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a library written in Rust panics with one that is no Exception
        raise SigedgeError(
            f"It is cut short, damaged or not {format_name} ({error or type(error).__name__}). "
            "Copy or export it again."
        ) from error

"""Validated records, and the JSON files that store them with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file

MAX_FILE_BYTES = 32 << 20


class Record(BaseModel):
    """A frozen set of validated fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Stored = TypeVar("Stored", bound=Record)


def write_checked(path: PathLike, content: dict[str, Any], format_version: int) -> None:
    stored = {"format_version": format_version, "sha256": _checksum(content), **content}
    with whole_file(path) as scratch:
        scratch.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def read_checked(path: PathLike, kind: type[Stored], format_version: int, remedy: str) -> Stored:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ValueError("it is over 32 MiB")
        content = json.loads(Path(path).read_bytes())
        if (version := content.pop("format_version")) > format_version:
            raise SigedgeError(f"{path} has the newer format {version}. Upgrade sigedge.")
        if content.pop("sha256") != _checksum(content):
            raise ValueError("its checksum differs")
        return kind(**content)
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SigedgeError(f"{path} is damaged, edited or of another kind ({error}). {remedy}") from error


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

"""Tables of the configuration, and errors that name the wrong key."""

import difflib
import ipaddress
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import tomli
from pydantic import AfterValidator, BaseModel, Field, ValidationError, ValidationInfo

from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError

LOOPBACK = "127.0.0.1"
Section = TypeVar("Section", bound=Record)


def _beside_configuration(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def _socket_beside_configuration(address: str, info: ValidationInfo) -> str:
    scheme, _, place = address.partition("://")
    is_file = scheme == "ipc" and not place.startswith("@")  # @ names an abstract socket
    return f"ipc://{_beside_configuration(Path(place), info)}" if is_file else address


ConfiguredPath = Annotated[Path, AfterValidator(_beside_configuration)]
Port = Annotated[int, Field(ge=1, le=65535)]
QueueMegabytes = Annotated[float, Field(gt=0, le=4096)]
# No "@" or "/": a URL could carry a password into the logs.
HostName = Annotated[str, Field(pattern=r"^[\w.:%-]+$", max_length=253)]
ZmqAddress = Annotated[
    str, Field(pattern=r"^(tcp://[\w.:*\[\]-]+:\d+|ipc://.+)$"), AfterValidator(_socket_beside_configuration)
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address_family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. Check its name and rights.") from None
    except UnicodeDecodeError:
        raise SigedgeError(f"{path} is not UTF-8 text. Save it as that.") from None
    except tomli.TOMLDecodeError as error:
        raise SigedgeError(f"{path} is not valid TOML, at line {error.lineno}. Correct it there.") from None


def validated(table: type[Section], content: object, where: str, folder: Path) -> Section:
    """`content` as `table`, with relative paths from `folder`. Errors quote no value: it may be secret."""
    try:
        return table.model_validate(content, context=folder)
    except ValidationError as error:
        # A misspelt key is the cause of the missing one.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(filter(None, (where, *map(str, fault["loc"]))))
    if fault["type"] == "extra_forbidden":
        raise unknown_key(key, _keys_beside(table, fault["loc"]))
    if fault["type"] == "missing":
        raise SigedgeError(f"The key {key} is missing. Add it.")
    raise SigedgeError(f"The key {key} is wrong. {fault['msg'].removeprefix('Value error, ').rstrip('.')}.")


def unknown_key(key: str, known: Iterable[str]) -> SigedgeError:
    known = list(known)
    close = difflib.get_close_matches(key.rpartition(".")[2], known, 1)
    remedy = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
    return SigedgeError(f"There is no key {key}. {remedy}")


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Puts a place in the configuration before the message of an error."""
    try:
        yield
    except SigedgeError as error:
        raise SigedgeError(f"{where}: {error}") from error


def _keys_beside(table: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    for name in place[:-1]:
        annotation: Any = table.model_fields[str(name)].annotation
        table = (get_args(annotation) or (annotation,))[0]
    return list(table.model_fields)

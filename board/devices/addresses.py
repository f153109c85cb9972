"""Paths, hosts and ports, as settings of sources and sinks."""

import ipaddress
import socket
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

LOOPBACK = "127.0.0.1"


def _beside_configuration(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def _socket_beside_configuration(address: str, info: ValidationInfo) -> str:
    scheme, _, place = address.partition("://")
    is_file = scheme == "ipc" and not place.startswith("@")  # @ names an abstract socket
    return f"ipc://{_beside_configuration(Path(place), info)}" if is_file else address


ConfiguredPath = Annotated[Path, AfterValidator(_beside_configuration)]
Port = Annotated[int, Field(ge=1, le=65535)]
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

"""Paths, hosts and ports, as settings of sources and sinks."""

import ipaddress
import os
import socket
import stat
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

LOOPBACK = "127.0.0.1"


def _beside_configuration(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def service_state_folder() -> Path | None:
    """The folder that systemd gives a service to write into; None outside one."""
    named = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(named) if named else None


def socket_file(address: str) -> Path | None:
    """The file of a ZeroMQ address, if it has one."""
    scheme, _, place = address.partition("://")
    return Path(place) if scheme == "ipc" and not place.startswith("@") else None  # @ is an abstract socket


def share_socket(address: str) -> None:
    """Lets the group use a socket's file. Connecting takes the right to write, which umasks withhold."""
    if path := socket_file(address):
        path.chmod(path.stat().st_mode | stat.S_IRGRP | stat.S_IWGRP)


def _socket_beside_configuration(address: str, info: ValidationInfo) -> str:
    path = socket_file(address)
    return f"ipc://{_beside_configuration(path, info)}" if path else address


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

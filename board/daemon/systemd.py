"""Telling systemd how the daemon is doing. Outside a unit, nothing is sent."""

import logging
import os
import socket

_log = logging.getLogger("sigedge.daemon")


def notify(*lines: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto("\n".join(lines).encode(), "\0" + address[1:] if address[0] == "@" else address)
    except OSError as error:
        _log.warning("Cannot notify systemd: %s", error)


def watchdog_period_s() -> float | None:
    """How often systemd wants to hear from the daemon, with a margin."""
    microseconds = os.environ.get("WATCHDOG_USEC")
    return int(microseconds) / 3e6 if microseconds else None

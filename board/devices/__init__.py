"""Sources: where samples come from, for the daemon and for `sigedge.acquire`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sigedge.board.devices.base import Source
from sigedge.core.errors import SigedgeError, blaming
from sigedge.core.options import validated
from sigedge.core.signal import Kind

ENTRY_POINT_GROUP = "sigedge.sources"
_BUILT_IN = {
    "serial": "streams:SerialSource",
    "tcp": "streams:TcpSource",
    "stdin": "streams:StdinSource",
    "udp": "datagrams:UdpSource",
    "zmq": "datagrams:ZmqSource",
    "iio": "iio:IioSource",
    "seabreeze": "ocean:SeabreezeSource",
    "folder": "folder:FolderSource",
    "file": "replay:FileSource",
}


def source_class(name: object) -> type[Source]:
    if isinstance(name, str) and name in _BUILT_IN:
        return resolve_name(f"{__name__}.{_BUILT_IN[name]}")
    from importlib.metadata import entry_points  # slow to import, and few have a driver

    drivers = {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
    if not isinstance(name, str) or name not in drivers:
        raise SigedgeError(f"Give one of: {', '.join([*_BUILT_IN, *drivers])}.")
    try:
        return drivers[name].load()
    except (ImportError, AttributeError, OSError) as error:
        raise SigedgeError(f"The driver {name} does not load ({error}). Install it again.") from error


def source_settings(keys: dict[str, Any], where: str, folder: Path) -> Source.Settings:
    """The checked keys of a source, which errors place at `where`."""
    with blaming(f"{where}.type".lstrip(".")):
        settings = source_class(keys.get("type")).Settings
    return validated(settings, keys, where, folder)


def make_source(settings: Source.Settings, usual_kind: Kind | None = None) -> Source:
    source = source_class(settings.type)(settings, usual_kind)
    if source.mark_tick_s and not source.signal.rate_hz:
        raise SigedgeError("Finding losses by timestamps needs the rate. Give rate_hz.")
    return source

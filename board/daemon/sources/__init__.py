"""Where samples come from. A vendor's driver subclasses `Source`, and returns `Frames`."""

from importlib.metadata import entry_points
from pkgutil import resolve_name

from sigedge.board.daemon.sources.base import Frames, Source
from sigedge.core.errors import SigedgeError

__all__ = ["Frames", "Source", "source_class"]

ENTRY_POINT_GROUP = "sigedge.sources"
_BUILT_IN = {
    "serial": "streams:SerialSource",
    "tcp": "streams:TcpSource",
    "stdin": "streams:StdinSource",
    "udp": "datagrams:UdpSource",
    "zmq": "datagrams:ZmqSource",
    "folder": "folder:FolderSource",
    "file": "replay:FileSource",
}


def source_class(name: object) -> type[Source]:
    if isinstance(name, str) and name in _BUILT_IN:
        return resolve_name(f"{__name__}.{_BUILT_IN[name]}")
    drivers = {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
    if not isinstance(name, str) or name not in drivers:
        raise SigedgeError(f"Give one of: {', '.join([*_BUILT_IN, *drivers])}.")
    try:
        return drivers[name].load()
    except (ImportError, AttributeError, OSError) as error:
        raise SigedgeError(f"The driver {name} does not load ({error}). Install it again.") from error

"""Where results go."""

from pkgutil import resolve_name

from sigedge.board.daemon.sinks.base import Sink
from sigedge.core.errors import SigedgeError

_SINKS = {"file": "files:FileSink", "zmq": "zeromq:ZmqSink", "mqtt": "mqtt:MqttSink"}


def sink_class(name: object) -> type[Sink]:
    if not isinstance(name, str) or name not in _SINKS:
        raise SigedgeError(f"Give one of: {', '.join(_SINKS)}.")
    return resolve_name(f"{__name__}.{_SINKS[name]}")

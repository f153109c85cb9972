"""Sources that deliver a stream of bytes."""

import os
import select
import socket
from abc import abstractmethod
from contextlib import ExitStack
from typing import Annotated, Any, NoReturn

import serial
from pydantic import PositiveInt, StringConstraints

from sigedge.board.devices.addresses import LOOPBACK, ConfiguredPath, HostName, Port, address_family
from sigedge.board.devices.base import WAIT_S, Frames
from sigedge.board.devices.parsed import READ_BYTES, ParsedSource
from sigedge.core.signal import Kind

_CONNECT_S = 2.0
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}  # a pulled cable shows in 11 s


def _is_readable(file: Any, wait_s: float) -> bool:
    return bool(select.select([file], [], [], wait_s)[0])


class _StreamSource(ParsedSource):
    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._held = ExitStack()
        self._descriptor = -1

    def close(self) -> None:
        self._held.close()

    def _wait(self, wait_s: float) -> bool:
        return _is_readable(self._descriptor, wait_s)

    def _receive(self) -> list[bytes]:
        return [os.read(self._descriptor, READ_BYTES) or self._raise_ended()]

    def _parse(self, received: list[bytes]) -> list[Frames]:
        return self.parser.feed(b"".join(received))

    @abstractmethod
    def _raise_ended(self) -> NoReturn:
        """Called when the other side has closed."""


class SerialSource(_StreamSource):
    class Settings(ParsedSource.Settings):
        port: ConfiguredPath
        baud: PositiveInt = 115200
        framing: Annotated[str, StringConstraints(pattern=r"^[5-8][NEOMS][12]$")] = "8N1"
        rtscts: bool = False
        send: str = ""  # a command that starts the device, sent at each opening

        def claims(self) -> list[str]:
            return [f"the port {self.port}"]

    trickle_bytes = 1 << 10  # a terminal hands over 4 kB at most

    def open(self) -> None:
        settings, (bits, parity, stops) = self.settings, self.settings.framing
        line = (settings.baud, int(bits), parity, int(stops))
        port = serial.Serial(
            str(settings.port), *line, rtscts=settings.rtscts, write_timeout=1, exclusive=True
        )
        self._descriptor = self._held.enter_context(port).fileno()
        self.parser.reset(mid_stream=_is_readable(self._descriptor, WAIT_S))
        if settings.send:
            port.write(settings.send.encode())

    def _raise_ended(self) -> NoReturn:
        raise OSError("the device was unplugged")


class TcpSource(_StreamSource):
    class Settings(ParsedSource.Settings):
        host: HostName = LOOPBACK
        port: Port
        listen: bool = False  # the device connects to the daemon
        send: str = ""

        def claims(self) -> list[str]:
            return [f"the TCP port {self.host}:{self.port}"] if self.listen else []

    _listener: socket.socket | None = None

    def open(self) -> None:
        address = (self.settings.host, self.settings.port)
        if not self.settings.listen:
            self._adopt(socket.create_connection(address, _CONNECT_S))
            return
        self._descriptor, self.absence = -1, "no device has connected"
        if not self._listener:  # kept between connections, so that the device is never refused
            self._listener = socket.create_server(address, family=address_family(self.settings.host))

    def read(self) -> list[Frames]:
        if self._listener and self._descriptor < 0:
            if not _is_readable(self._listener, WAIT_S):
                return []
            self._adopt(self._listener.accept()[0])
        return super().read()

    def release(self) -> None:
        if self._listener:
            self._listener.close()

    def _adopt(self, connection: socket.socket) -> None:
        self._descriptor, self.absence = self._held.enter_context(connection).fileno(), ""
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        connection.sendall(self.settings.send.encode())
        self.parser.reset()

    def _raise_ended(self) -> NoReturn:
        raise OSError("the device closed the connection")


class StdinSource(_StreamSource):
    class Settings(ParsedSource.Settings):
        live: bool = False  # by default the writer of the pipe waits, as a file does

        def claims(self) -> list[str]:
            return ["standard input"]

    _ended = False

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        super().__init__(settings, kind)
        self._descriptor = 0
        self.live = self.timed = settings.live

    def rest(self) -> list[Frames]:
        frames = super().rest()
        if self._ended:
            frames += self.parser.feed_whole([])  # the last line needs no line end
            self.parser.reset()
        return self.counted(frames)

    def _raise_ended(self) -> NoReturn:
        self._ended = True
        raise EOFError

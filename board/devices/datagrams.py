"""Sources that deliver whole messages."""

import select
import socket
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Literal

import zmq

from sigedge.board.devices.addresses import (
    LOOPBACK,
    HostName,
    Port,
    ZmqAddress,
    address_family,
    share_socket,
    socket_file,
)
from sigedge.board.devices.base import Frames
from sigedge.board.devices.binary import MAX_PACKET_BYTES
from sigedge.board.devices.parsed import READ_BYTES, ParsedSource

_READ_MESSAGES = 1024
_ZMQ_OPTIONS = {
    zmq.MAXMSGSIZE: MAX_PACKET_BYTES,
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 5,
    zmq.TCP_KEEPALIVE_INTVL: 2,
}
_UDP_BUFFER_BYTES = 1 << 23  # Linux caps it at net.core.rmem_max


class _MessageSource(ParsedSource):
    def _receive(self) -> list[bytes]:
        messages: list[bytes] = []
        size_bytes = 0
        with suppress(BlockingIOError, zmq.Again):
            while size_bytes < READ_BYTES and len(messages) < _READ_MESSAGES:
                messages.append(self._next_message())
                size_bytes += len(messages[-1])
        return messages

    def _parse(self, received: list[bytes]) -> list[Frames]:
        return self.parser.feed_whole(received)

    @abstractmethod
    def _next_message(self) -> bytes:
        """Without waiting."""


class UdpSource(_MessageSource):
    class Settings(ParsedSource.Settings):
        host: HostName = LOOPBACK
        port: Port

        def claims(self) -> list[str]:
            return [f"the UDP port {self.host}:{self.port}"]

    ordered = False
    _socket: socket.socket

    def open(self) -> None:
        self._socket = socket.socket(address_family(self.settings.host), socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        self._socket.setblocking(False)
        self._socket.bind((self.settings.host, self.settings.port))

    def close(self) -> None:
        self._socket.close()

    def _wait(self, wait_s: float) -> bool:
        return bool(select.select([self._socket], [], [], wait_s)[0])

    def _next_message(self) -> bytes:
        return self._socket.recv(65535)


class ZmqSource(_MessageSource):
    """The last part of each message holds the data. ZeroMQ reconnects by itself."""

    class Settings(ParsedSource.Settings):
        address: ZmqAddress
        pattern: Literal["sub", "pull"] = "sub"
        topic: str = ""
        bind: bool = False

        def claims(self) -> list[str]:
            return [f"the address {self.address}"] if self.bind else []

        def written_folders(self) -> list[Path]:
            return [path.parent] if self.bind and (path := socket_file(self.address)) else []

    _socket: "zmq.Socket[bytes]"

    def open(self) -> None:
        settings = self.settings
        self._socket = zmq.Context.instance().socket(zmq.SUB if settings.pattern == "sub" else zmq.PULL)
        for option, value in _ZMQ_OPTIONS.items():
            self._socket.set(option, value)
        if settings.pattern == "sub":
            self._socket.subscribe(settings.topic)
        try:
            (self._socket.bind if settings.bind else self._socket.connect)(settings.address)
        except zmq.ZMQError as error:
            raise OSError(error.strerror) from error
        if settings.bind:
            share_socket(settings.address)

    def close(self) -> None:
        self._socket.close(linger=0)

    def _wait(self, wait_s: float) -> bool:
        return bool(self._socket.poll(int(1e3 * wait_s)))

    def _next_message(self) -> bytes:
        *topic, data = self._socket.recv_multipart(zmq.NOBLOCK)
        return data if topic else data[len(self.settings.topic.encode()) :]

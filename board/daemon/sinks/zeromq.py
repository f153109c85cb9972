"""Publishing on a ZeroMQ socket."""

from pathlib import Path
from typing import Annotated

import zmq
from pydantic import Field

from sigedge.board.daemon.sinks.base import Publisher
from sigedge.board.devices.addresses import ZmqAddress, share_socket, socket_file
from sigedge.board.pipeline.blocks import Block
from sigedge.core.errors import SigedgeError

_LINGER_MS = 1000
_LARGEST_SUBSCRIPTION_BYTES = 1024


class ZmqSink(Publisher):
    """Each subscriber has its own bounded queue. One that falls behind misses messages, and no other does."""

    class Settings(Publisher.Settings):
        address: ZmqAddress = "tcp://127.0.0.1:5556"
        queue_messages: Annotated[int, Field(ge=1, le=1_000_000)] = 250

        def claims(self) -> list[str]:
            return [f"the address {self.address}"]

        def written_folders(self) -> list[Path]:
            return [path.parent] if (path := socket_file(self.address)) else []

    def open(self) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.xpub_verbose = True
        self._socket.sndhwm = self.settings.queue_messages
        self._socket.maxmsgsize = _LARGEST_SUBSCRIPTION_BYTES
        try:
            self._socket.bind(self.settings.address)
        except zmq.ZMQError as error:
            self.close()
            raise SigedgeError(f"Cannot listen on its address: {error.strerror}. Pick another.") from error
        share_socket(self.settings.address)

    def send(self, block: Block) -> None:
        while self._socket.poll(0):  # each subscriber's coming and going waits as a message
            self._socket.recv()
            self.describe_again()
        self._socket.send_multipart([self.context.tally.name.encode(), self.message(block)])

    def close(self) -> None:
        self._context.destroy(_LINGER_MS)

"""Reading what a daemon publishes."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import zmq

from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.messages import Message, decode
from sigedge.core.errors import SigedgeError
from sigedge.core.options import validated

_QUEUE_MESSAGES = 1000
_CONNECT_S = 10.0
_ADDRESS_REMEDY = "Give an address like tcp://127.0.0.1:5556 or mqtt://host:1883/topic."


class _ZmqFeed:
    def __init__(self, address: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.subscribe(b"")
        try:
            self._socket.connect(address)
        except zmq.ZMQError as error:
            self.close()
            raise SigedgeError(_ADDRESS_REMEDY) from error

    def receive(self, timeout_s: float | None) -> bytes | None:
        is_ready = self._socket.poll(None if timeout_s is None else int(1e3 * timeout_s))
        return self._socket.recv_multipart()[-1] if is_ready else None

    def close(self) -> None:
        self._socket.close(linger=0)


class _MqttFeed:
    def __init__(self, address: str, options: dict[str, Any]) -> None:
        try:
            parts = urlsplit(address, allow_fragments=False)
            given = {"host": parts.hostname, "port": parts.port, "tls": parts.scheme == "mqtts" or None}
        except ValueError:
            raise SigedgeError(_ADDRESS_REMEDY) from None
        if "@" in parts.netloc:
            raise SigedgeError("Keep passwords out of addresses. Give credentials_file.")
        broker = validated(Broker, given | options, "", Path())
        self._payloads: queue.Queue[bytes] = queue.Queue(_QUEUE_MESSAGES)
        self._client, subscribed = broker.client(), threading.Event()
        self._client.on_connect = lambda client, *_: client.subscribe(parts.path[1:] or "sigedge/#", qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _client, _data, message: self._keep(bytes(message.payload))
        broker.start(self._client)
        if not subscribed.wait(_CONNECT_S):
            self.close()
            raise SigedgeError(f"Cannot subscribe at {address}. Check the broker, TLS and the credentials.")

    def receive(self, timeout_s: float | None) -> bytes | None:
        with suppress(queue.Empty):
            return self._payloads.get(timeout=timeout_s)
        return None

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _keep(self, payload: bytes) -> None:
        with suppress(queue.Full):  # the next message that fits says how many were missed
            self._payloads.put_nowait(payload)


class Subscription(Iterator[Message]):
    """The messages at an address, in order and each once. It is also a context manager."""

    def __init__(self, feed: _ZmqFeed | _MqttFeed, timeout_s: float | None) -> None:
        self._feed, self._timeout_s = feed, timeout_s
        self._last: dict[str, Message] = {}  # by run

    def __next__(self) -> Message:
        while (payload := self._feed.receive(self._timeout_s)) is not None:
            message = decode(payload)
            if last := self._last.get(message.run):
                if message.sequence <= last.sequence:  # a broker may deliver twice
                    continue
                missed = message.sequence - last.sequence - 1
                message = replace(message, missed=missed, preamble=message.preamble or last.preamble)
            self._last[message.run] = replace(message, data=b"")
            return message
        raise StopIteration

    def close(self) -> None:
        self._feed.close()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def subscribe(address: str, timeout_s: float | None = None, **broker: Any) -> Subscription:
    """The messages at tcp://HOST:PORT, ipc://PATH, or mqtt[s]://HOST[:PORT]/TOPIC.

    They end after `timeout_s` of silence. `broker` takes the TLS and credential keys of the MQTT sink.
    """
    if address.startswith(("mqtt://", "mqtts://")):
        return Subscription(_MqttFeed(address, broker), timeout_s)
    if broker:
        raise SigedgeError(f"{next(iter(broker))} is no option of a ZeroMQ subscription. Leave it out.")
    return Subscription(_ZmqFeed(address), timeout_s)

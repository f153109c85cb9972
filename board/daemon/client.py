"""Reading what a daemon publishes."""

import os
import queue
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import zmq
from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.messages import Message, decode
from sigedge.board.devices.addresses import socket_file
from sigedge.board.pipeline.blocks import End
from sigedge.core.errors import SigedgeError
from sigedge.core.options import validated

_QUEUE_BYTES = 1 << 28
_CONNECT_S, _LONGEST_RETRY_S = 10.0, 0.5
_SESSION_S = 3600
_ADDRESS_REMEDY = "Give an address like tcp://127.0.0.1:5556 or mqtt://host:1883/topic."

_Received = tuple[bytes, bytes]  # the topic and the payload


class _ZmqFeed:
    def __init__(self, address: str) -> None:
        if (path := socket_file(address)) and not _may_connect(path):  # ZeroMQ would try for ever, in silence
            raise SigedgeError(f"This user may not use {path}. Join the daemon's group, and log in again.")
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.subscribe(b"")
        try:
            self._socket.connect(address)
        except zmq.ZMQError as error:
            self.close()
            raise SigedgeError(_ADDRESS_REMEDY) from error

    def receive(self, timeout_s: float | None) -> _Received | None:
        if not self._socket.poll(None if timeout_s is None else int(1e3 * timeout_s)):
            return None
        parts = self._socket.recv_multipart()
        return parts[0], parts[-1]

    def close(self) -> None:
        self._socket.close(linger=0)


def _may_connect(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:  # one that is not there yet may come
        return not isinstance(error, PermissionError)
    return os.access(path, os.W_OK)


class _MqttFeed:
    def __init__(self, address: str, options: dict[str, Any]) -> None:
        try:
            parts = urlsplit(address, allow_fragments=False)
            given = {"host": parts.hostname, "port": parts.port, "tls": parts.scheme == "mqtts" or None}
        except ValueError:
            raise SigedgeError(_ADDRESS_REMEDY) from None
        if "@" in parts.netloc:
            raise SigedgeError("Keep passwords out of addresses. Give credentials_file.")
        self._broker = validated(Broker, given | options, "", Path())
        self._topic = parts.path[1:] or "sigedge/#"
        self._received: queue.SimpleQueue[_Received] = queue.SimpleQueue()
        self._kept_bytes = self._taken_bytes = 0
        self._subscribed = threading.Event()
        self._start(has_session=True)
        if not self._subscribed.wait(_CONNECT_S):
            self.close()
            raise SigedgeError(f"Cannot subscribe at {address}. Check the broker, TLS and the credentials.")

    def receive(self, timeout_s: float | None) -> _Received | None:
        with suppress(queue.Empty):
            topic, payload = self._received.get(timeout=timeout_s)
            self._taken_bytes += len(payload)
            return topic, payload
        return None

    def close(self) -> None:
        self._client.disconnect(properties=_session(PacketTypes.DISCONNECT, 0))
        self._client.loop_stop()

    def _start(self, has_session: bool) -> None:
        """In a session, which takes MQTT 5, the broker keeps the messages while the link is down."""
        name = f"sigedge{uuid.uuid4().hex[:16]}" if has_session else ""
        self._client = client = self._broker.client(_LONGEST_RETRY_S, name)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_subscribe = self._on_subscribe
        properties = _session(PacketTypes.CONNECT, _SESSION_S)
        properties.ReceiveMaximum = 65535  # or a backlog would pile up in the broker, which drops it
        self._broker.start(client, properties if has_session else None)

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason == "Unsupported protocol version" and client.protocol == MQTTv5:
            client.disconnect()
            self._start(has_session=False)
        elif not reason.is_failure:
            client.subscribe(self._topic, qos=1)

    def _on_subscribe(
        self, _client: Any, _data: Any, _number: int, reasons: list[ReasonCode], _: Any
    ) -> None:
        if not reasons[0].is_failure:
            self._subscribed.set()

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        if self._kept_bytes - self._taken_bytes < _QUEUE_BYTES:  # else a later one says how many were missed
            self._kept_bytes += len(message.payload)
            self._received.put((message.topic.encode(), bytes(message.payload)))


def _session(packet: int, seconds: int) -> Properties:
    properties = Properties(packet)
    properties.SessionExpiryInterval = seconds
    return properties


class Subscription(Iterator[Message]):
    """The messages at an address, in order and each once. It is also a context manager."""

    def __init__(self, feed: _ZmqFeed | _MqttFeed, timeout_s: float | None) -> None:
        self._feed, self._timeout_s = feed, timeout_s
        self._last: dict[str, Message] = {}  # by run
        self._ends: dict[str, End] = {}  # by numbering
        self._topics: set[bytes] = set()
        self._unreported: dict[str, int] = {}  # by run: what was missed before a message that was a repeat

    def __next__(self) -> Message:
        while received := self._feed.receive(self._timeout_s):
            topic, message = received[0], decode(received[1])
            if last := self._last.get(message.run):
                if message.sequence <= last.sequence:  # a broker may deliver twice
                    continue
                missed = message.sequence - last.sequence - 1
                message = replace(message, missed=missed + self._unreported.pop(message.run, 0))
                if message.numbering == last.numbering:
                    message = message.described_as(last)
            elif topic in self._topics:  # the daemon has restarted while this was listening
                message = replace(message, missed=message.sequence)
            self._topics.add(topic)
            self._last[message.run] = replace(message, data=b"")
            if new := message.after(self._ends.get(message.numbering)):
                self._ends[new.numbering] = new.end
                return new
            self._unreported[message.run] = message.missed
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

"""Publishing to an MQTT broker."""

import socket
import sys
import threading
from collections import deque
from typing import Annotated, Any

from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field

from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.settings import QueueMegabytes
from sigedge.board.daemon.sinks.base import Context, Publisher
from sigedge.board.daemon.tally import RECENT_S
from sigedge.board.pipeline.blocks import Block

_MOST_MESSAGES = 20_000  # MQTT has 65,535 numbers for the messages under way
_MESSAGES_IN_FLIGHT = 200
_CLOSE_S = 3.0


class MqttSink(Publisher):
    """Messages wait in a bounded queue until the broker acknowledges them, so they outlast its restart."""

    class Settings(Publisher.Settings, Broker):
        topic: Annotated[str, Field(pattern=r"^[^#+\x00]+$", max_length=1024)] | None = None
        queue_mb: QueueMegabytes = 16

    def __init__(self, settings: Any, context: Context) -> None:
        super().__init__(settings, context)
        self._topic = settings.topic or f"sigedge/{socket.gethostname()}/{context.tally.name}"
        self._name = "The MQTT broker at {}:{}".format(*settings.address)
        self._problem = f"mqtt {id(self)}"
        self._unacknowledged: deque[tuple[int, int]] = deque()  # the bytes and frames of each message
        self._queued_bytes = 0
        self._changed = threading.Condition()
        self._closing = self._refused = False
        self._client = settings.client()
        self._client.max_inflight_messages_set(_MESSAGES_IN_FLIGHT)
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = lambda *_: self._report(f"cannot be reached: {sys.exc_info()[1]}")
        self._client.on_disconnect = self._on_disconnect
        self._client.on_publish = self._on_publish

    def open(self) -> None:
        self.settings.start(self._client)

    def send(self, block: Block) -> None:
        payload, tally = self.message(block), self.context.tally
        with self._changed:
            while not self.context.live and self._client.is_connected() and self._is_full():
                self._changed.wait(0.1)
            if self._is_full():
                tally.count("undelivered_frames", block.frames)
                tally.report(
                    f"{self._problem} full", f"{self._name} is behind, so messages are lost.", RECENT_S
                )
                return
            self._unacknowledged.append((len(payload), block.frames))
            self._queued_bytes += len(payload)
        self._client.publish(self._topic, payload, qos=1)

    def close(self) -> None:
        with self._changed:
            while self._unacknowledged and self._changed.wait(_CLOSE_S):
                pass
            if frames := sum(frames for _, frames in self._unacknowledged):
                self.context.tally.count("undelivered_frames", frames)
                self._report(f"has not taken the last {frames:,} frames")
        self._closing = True
        self._client.disconnect()

    def _is_full(self) -> bool:
        return (
            self._queued_bytes >= 1e6 * self.settings.queue_mb or len(self._unacknowledged) >= _MOST_MESSAGES
        )

    def _on_connect(
        self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self._refused = reason.is_failure
        if self._refused:
            self._report(f"refuses the connection ({reason}). Check credentials_file")
        else:
            self.context.tally.clear(self._problem, f"{self._name} is back.")

    def _on_disconnect(self, *_: Any) -> None:
        if not self._refused:
            self._report("has closed the connection")

    def _on_publish(self, *_: Any) -> None:
        with self._changed:
            if self._unacknowledged:  # brokers acknowledge in order
                self._queued_bytes -= self._unacknowledged.popleft()[0]
            self._changed.notify_all()

    def _report(self, what: str) -> None:
        if not self._closing:
            self.context.tally.report(self._problem, f"{self._name} {what}.")
